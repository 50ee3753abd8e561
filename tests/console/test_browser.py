"""The console in a real browser."""

import re
import time
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import expect

from quadwatch import console
from quadwatch.console.login import login_link
from quadwatch.domain.accounts import Account
from quadwatch.domain.models import RISK_JOB, TrainingRequest, TrainingResult
from quadwatch.domain.times import HOUR
from quadwatch.store import models
from quadwatch.store.database import open_for_writing
from support.api import new_token
from support.browser import DESKTOP, PHONE, press, visit
from support.console import Site
from support.demo import Demo
from support.processes import wait_for
from support.traffic import message

MARKUP = "<img src=x onerror=alert(1)><b>bold"
ODD_DEVICE = f"campus/{MARKUP}/1 & 2?/{MARKUP}{'x' * 80}"
PAGES = (
    "Overview",
    "Incidents",
    "Work list",
    "Equipment",
    "Devices",
    "Set-up",
    "Report",
    "Review",
    "Labels",
    "Silences",
    "Models",
    "Rejected",
)


def another_model(data_dir):
    """Whether the demo's week promotes a second model depends on the weekday."""
    with closing(open_for_writing(data_dir)) as db:
        first = next(run for run in models.runs(db) if run.job == RISK_JOB and run.outcome == "promoted")
        result = TrainingResult("promoted", "a copy", models.artifact(db, first.name))
        return models.add(db, "dart", TrainingRequest(RISK_JOB, time.time(), "a test"), result)


def test_no_script_parses_text_as_html():
    scripts = list(Path(console.__file__).with_name("web").glob("*.js"))
    assert scripts
    assert [
        path.name for path in scripts if re.search(r"(inner|outer|Adjacent|set)HTML|\.write\(", path.read_text())
    ] == []


@pytest.mark.slow
def test_an_operator_opens_the_demo_sees_an_incident_and_gives_a_verdict(tmp_path, page):
    with Demo(tmp_path, "--timezone", "UTC", "--data-dir", tmp_path / "data") as demo:
        page.goto(demo.link)
        page.locator("a.incident", has_text="alder/101 climate: temperature").click()
        reading, band, outside = (
            page.locator("figure").first.locator(f"path{part}") for part in (".reading", ".band", ".outside")
        )
        for part in (reading.last, band.first, outside.last):
            expect(part).to_have_attribute("d", re.compile(r"^M"))
        expect(page.locator(".evidence")).to_contain_text("temperature was")

        press(page, "Acknowledge")
        expect(page.locator(".alarm")).to_contain_text("acknowledged by demo")
        press(page, "Real problem")
        expect(page.locator(".alarm")).to_contain_text("real problem is the verdict of demo")
        [verdict] = page.request.get(f"{demo.url}/api/v1/verdicts").json()
        assert (verdict["verdict"], verdict["author"], verdict["incident"]) == (True, "demo", page.url.split("/")[-1])

        visit(page, "Labels")
        expect(page.locator("tbody tr").first).to_be_visible()
        visit(page, "Review")
        press(page.locator(".case"), "False alarm")
        expect(page.locator("tbody tr")).to_have_count(2)

        name = another_model(tmp_path / "data")
        visit(page, "Models")
        press(page.locator("tr", has=page.get_by_text(name, exact=True)), "Roll back…")
        page.get_by_label("Reason").fill("too eager")
        press(page, "Roll back")
        expect(page.locator("tr", has_text="in use").locator("strong", has_text="dart")).to_have_text(name)


@pytest.mark.slow
@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_markup_in_names_stays_text_and_every_page_fits(tmp_path, broker, page, size):
    def check(shows_markup=True):
        if shows_markup:
            expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("main img, main b").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]

    past = [message(time.time() - HOUR + 60 * n, ODD_DEVICE, {"heat": 20, MARKUP: n % 3}) for n in range(50)]
    with Site(broker, tmp_path / "data").learn(past) as site:
        site.incident(ODD_DEVICE)
        site.hear(ODD_DEVICE, "{" + MARKUP)
        site.post("/silences", device=ODD_DEVICE, seconds=3600, reason=MARKUP)
        page.set_viewport_size(size)
        page.goto(login_link(site.settings, site.url, Account("ada", "admin")))
        for name in PAGES:
            visit(page, name)
            check(shows_markup=name not in ("Work list", "Equipment", "Report", "Review", "Labels", "Models"))
        visit(page, "Incidents")
        page.locator("a.incident").first.click()
        expect(page.locator(".plot .outside").last).to_be_attached()
        check()
        page.locator(".evidence a").first.click()
        expect(page.locator("dd").first).to_have_text(ODD_DEVICE)
        expect(page.locator(".plot svg")).to_have_count(2)
        expect(page.get_by_role("heading", name="Latest rows")).to_be_visible()
        check()
        page.locator(".alarm .facts a").click()
        expect(page.get_by_role("link", name="Its incidents")).to_be_visible()
        expect(page.locator(".plot svg")).to_have_count(2)
        check()


@pytest.mark.slow
def test_a_notifications_link_leads_through_the_login_to_a_silence_and_a_retirement(site, page):
    oven = "campus/alder/101/oven"
    incident = site.incident(oven)
    site.hear("campus/birch/1/door", {"level": 1})
    page.goto(f"{site.url}/#/incidents/{incident['id']}")
    page.get_by_label("Your token").fill("qw_wrong")
    press(page, "Log in")
    expect(page.get_by_role("alert")).to_contain_text("not valid")
    page.get_by_label("Your token").fill(new_token(site.data_dir, "grace"))
    press(page, "Log in")
    expect(page.locator(".sentence")).to_have_text(incident["summary"])

    press(page, "Silence…")
    page.get_by_label("What").select_option(label="Everything in campus/alder/101")
    page.get_by_label("Reason").fill("new element")
    press(page, "Silence")
    expect(page.locator(".alarm")).to_contain_text("silenced by grace")
    assert [each["zone"] for each in site.get("/silences")] == ["campus/alder/101"]
    visit(page, "Silences")
    press(page, "End now")
    wait_for(lambda: site.get("/silences") == [])

    visit(page, "Devices")
    page.get_by_role("searchbox").fill("OVEN")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name="alder/101 oven", exact=True).click()
    press(page, "Retire…")
    press(page, "Retire")
    expect(page.locator("tbody tr")).to_have_text([re.compile("campus/birch/1/door")])

    press(page, "Log out")
    expect(page.get_by_label("Your token")).to_be_visible()


@pytest.mark.slow
def test_the_overview_says_why_all_is_quiet_and_when_the_gateway_is_gone(site, page):
    page.goto(login_link(site.settings, site.url, Account("ada", "admin")))
    expect(page.locator("h1")).to_have_text("Waiting for messages")
    site.hear("campus/alder/101/climate", {"co2": 500})
    expect(page.locator("h1")).to_have_text("Still learning what is normal")
    site.__exit__()
    expect(page.get_by_role("alert")).to_contain_text("The gateway does not answer")
