"""The console must not show what is not so: each test is a way in which it could."""

import re
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from quadwatch.console.login import login_link
from quadwatch.domain.accounts import Account
from quadwatch.domain.commands import RollBack
from quadwatch.domain.times import DAY
from quadwatch.operations.models.trainer import Trainer
from quadwatch.runtime import gateway
from support.api import api_client, http_client
from support.browser import enter, press, refresh, visit
from support.console import Hook, Site
from support.processes import wait_for
from support.rooms import ZONE, honest_days, label, reading
from support.traffic import message
from support.troubles import raise_all, trouble

pytestmark = pytest.mark.slow
OVEN, PUMP = "campus/cedar/105/oven", "campus/alder/1/pump"


def bar(page):
    return page.locator("#problems")


@contextmanager
def proxy(target, prefix):
    """Serves the target below a path, and nothing anywhere else."""

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(f"{prefix}/"):
                strays.append(self.path)
                return self.send_error(404)
            body, headers = self.rfile.read(int(self.headers.get("Content-Length", 0))), self.headers.items()
            with http_client(target) as client:
                answer = client.request(self.command, self.path[len(prefix) :], content=body, headers=headers)
            self.send_response(answer.status_code)
            for name, value in answer.headers.multi_items():
                if name not in ("content-length", "content-encoding"):
                    self.send_header(name, value)
            self.end_headers()
            return self.wfile.write(answer.content)

        do_GET = do_POST = do_DELETE = forward

        def log_message(self, *_):
            pass

    strays = []
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{prefix}"
        finally:
            server.shutdown()
    assert set(strays) <= {"/favicon.ico"}


def test_a_chart_has_every_quick_reading_and_a_devices_page_follows_its_messages(site, page):
    now = time.time()
    site.send(*(message(now, OVEN, {"level": value}) for value in (21, 80, 21, -5, 21, 22)))
    enter(page, site, f"devices?name={OVEN}")
    expect(page.locator(".plot .dots")).to_have_attribute("d", re.compile(r"^(M[^M]+){6}$"))
    assert site.get("/devices/history", name=OVEN, attribute="level")["values"] == [21, 80, 21, -5, 21, 22]
    site.hear(OVEN, {"level": 12345.678, "fresh": 1})
    for title in ("Latest rows", "Series"):
        section = page.locator("section", has=page.get_by_role("heading", name=title))
        expect(section).to_contain_text("12,345.678")
        expect(section).to_contain_text("fresh")
    expect(page.locator("figure")).to_have_count(2)


def test_a_selection_or_a_dialog_stops_neither_the_refresh_nor_the_red_bar(site, broker, page):
    raise_all(site, *(trouble(f"campus/elm/{room}/air") for room in range(20)))
    enter(page, site, "incidents")
    page.locator("h1").select_text()
    site.incident(OVEN)
    expect(page.locator("a.incident")).to_have_count(21)
    assert page.evaluate("getSelection().toString()") == "Incidents"
    page.locator("a.incident").last.click()
    press(page, "Silence…")
    broker.stop()
    expect(bar(page)).to_contain_text(re.compile("no connection", re.IGNORECASE))
    press(page, "Cancel")
    visit(page, "Incidents")
    page.locator("a.incident").last.scroll_into_view_if_needed()
    assert page.evaluate("scrollY") > 500
    expect(bar(page)).to_be_in_viewport(ratio=1)


def test_the_red_bar_for_a_full_disk(site, page, peer):
    enter(page, site)
    site.ask(lambda: site.db.execute("PRAGMA max_page_count = 1").fetchall())
    for number in range(300):
        peer.publish(OVEN, {f"level{n}": number for n in range(20)}, wait=False)
    wait_for(lambda: site.gateway.problem)
    refresh(page)
    expect(bar(page)).to_contain_text("disk is full")
    expect(page.locator("h1")).to_have_text("Nothing is being watched")
    assert "disk is full" in str(site.stop())


def test_the_red_bar_for_stalled_ingest_comes_and_goes(site, page, monkeypatch):
    monkeypatch.setattr("quadwatch.runtime.queries.PATIENCE", 0.5)
    enter(page, site, "incidents")
    monkeypatch.setattr(gateway, "STALLED_AFTER", 2.0)
    freed = threading.Event()
    threading.Thread(target=site.ask, args=(lambda: freed.wait(100),)).start()
    try:
        expect(bar(page)).to_contain_text("ingest has stalled")
    finally:
        freed.set()
    expect(bar(page)).to_be_empty()


def test_the_red_bar_for_a_failing_receiver(tmp_path, broker, page):
    with Hook(500) as hook, Site(broker, tmp_path / "data", webhook=[hook.url]) as site:
        site.incident(OVEN)
        enter(page, site)
        expect(bar(page)).to_contain_text("is not taking alerts")


def test_a_limit_that_matches_nothing_is_a_warning(tmp_path, broker, page):
    past = [message(time.time() - 2 * DAY + 3600 * hour, OVEN, {"heat": 1, "damp": 1}) for hour in range(48)]
    limits = [{"attribute": "temprature", "max": 5}]
    with Site(broker, tmp_path / "data", hard_limits=limits).learn(past) as site:
        enter(page, site)
        expect(page.locator("#warnings")).to_contain_text("temprature")
        expect(bar(page)).to_be_empty()
        assert re.search("PROBLEM.*temprature", site.run("status").stdout)


def test_a_mistaken_false_alarm_is_taken_back_by_keyboard(site, page):
    [first] = raise_all(site, trouble(PUMP, "stopped", "high"))
    enter(page, site, f"incidents/{first}")
    press(page, "Acknowledge")
    expect(page.locator(".alarm")).to_contain_text("acknowledged by ada")
    page.get_by_role("button", name="False alarm").press("Enter")
    expect(page.locator(".alarm")).to_contain_text("false alarm is the verdict of ada")
    expect(page.get_by_role("button", name="False alarm")).to_be_focused()
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    page.locator(".alarm p", has_text="reopened as").get_by_role("link").click()
    expect(page.locator(".alarm.high")).to_be_visible()
    assert [alert.status for alert in site.alerts] == ["firing", "resolved", "firing"]
    visit(page, "Incidents")
    resolved = page.locator("a.incident", has_text="Resolved")
    expect(resolved).to_contain_text("real problem")
    expect(resolved).not_to_contain_text(re.compile("is on it|ago"))


def test_an_operator_is_told_that_another_was_quicker(site, page):
    [name] = raise_all(site, trouble(PUMP))
    page.clock.install()
    enter(page, site, f"incidents/{name}", "bea")
    page.clock.pause_at(time.time() + 600)  # so that the page does not learn of it first
    page.wait_for_load_state("networkidle")
    site.post(f"/incidents/{name}/acknowledge")
    page.get_by_role("button", name="Acknowledge").dispatch_event("click")
    expect(page.locator("#toast")).to_have_text("ada has already acknowledged it.")
    site.post(f"/incidents/{name}/verdict", verdict=True)
    page.get_by_role("button", name="False alarm").dispatch_event("click")
    expect(page.locator("#toast")).to_have_text("ada has just judged it a real problem.")
    expect(page.locator(".alarm")).to_contain_text("real problem is the verdict of ada")
    page.get_by_role("button", name="Take over").dispatch_event("click")
    expect(page.locator(".alarm")).to_contain_text("acknowledged by bea")


def test_an_empty_review_page_refills_and_keeps_the_focus(site, page):
    enter(page, site, "review")
    expect(page.locator("main")).to_contain_text("Nothing to review")
    raise_all(site, trouble(PUMP), trouble(OVEN, attribute="lux"))
    refresh(page)
    expect(page.locator(".case")).to_have_count(2)
    page.get_by_role("button", name="Real problem").last.press("Enter")
    expect(page.locator(".case")).to_have_count(1)
    expect(page.get_by_role("button", name="Real problem")).to_be_focused()


def test_a_silence_is_picked_or_spelled_as_in_a_headline_and_says_what_its_end_means(site, page):
    incident = site.incident(OVEN)
    enter(page, site, "silences")
    press(page, "New silence…")
    page.get_by_label("Name").fill("cedar/105")
    expect(page.locator("dialog datalist option")).to_have_attribute("value", "campus/cedar/105")
    page.get_by_label("Reason").fill("works")
    press(page, "Silence")
    expect(page.locator("tbody")).to_contain_text("campus/cedar/105")
    assert site.get(f"/incidents/{incident['id']}")["silence"]
    site.post("/silences", zone="campus/rowan", seconds=600, reason="a slip")
    page.reload()
    expect(page.locator("tr", has_text="a slip")).to_contain_text("no device")
    page.goto(f"{site.url}/#/incidents/{incident['id']}")
    press(page, "End the silence…")
    expect(page.locator("dialog")).to_contain_text(re.compile("campus/cedar/105.*not only for this incident"))
    press(page, "End the silence")
    expect(page.get_by_role("button", name="Silence…", exact=True)).to_be_visible()


def test_labels_show_what_became_of_them_and_a_relearn_warns_of_their_loss(tmp_path, broker, page, monkeypatch):
    monkeypatch.setattr("quadwatch.operations.labels.held_labels.MAX_KEPT", 12)
    monkeypatch.setattr("quadwatch.operations.labels.held_labels.KEPT_PER_PRINCIPAL", 8)
    # The room has the same past whenever this runs: no days off, and it is now the middle of its night.
    days = honest_days(3.1)
    shift = time.time() - 600 - days[-1].received
    past = [message(each.received + shift, each.topic, each.payload.decode()) for each in days]
    with Site(broker, tmp_path / "data", weekend=[]).learn(past) as site:
        site.hear(f"{ZONE}/air", reading(0, "empty").payload.decode())
        for principal in ("ann", *["eve"] * 30):
            site.send(label(time.time(), principal, "party"))
        enter(page, site, "labels")
        held = page.locator(".labels-held tbody tr")
        expect(held).to_have_text([re.compile("eve"), re.compile("ann")])
        learned = site.get("/labels/learned", principal="ann")["learned"]
        press(held.last, "Revoke…")
        expect(page.locator("dialog")).to_contain_text(f"learned {learned} labels from ann")
        press(page, "Revoke")
        expect(page.locator(".labels-revoked")).to_contain_text("ann")
        campaign = site.get("/incidents", kind="poisoning", search="eve")[0]["id"]
        site.post(f"/incidents/{campaign}/verdict", verdict=False)
        refresh(page)
        expect(page.locator(".labels-released")).to_contain_text("eve")
        expect(held).to_have_count(0)
        site.post("/verdicts/revoke", author="ada")
        assert {each["principal"] for each in site.get("/labels/held")} == {"eve"}

        page.goto(f"{site.url}/#/devices?name={ZONE}/air")
        press(page, "Relearn…")
        expect(page.locator("dialog")).to_contain_text(re.compile(r"the \d+ labels .* will be erased"))
        press(page, "Relearn")
        expect(page.locator(".alarm")).to_contain_text("Waiting for its first message")


def test_rejections_are_counted_by_topic(site, page):
    site.send(*(message(time.time(), topic, '{"broken') for topic in (PUMP, *[OVEN] * 55)))
    enter(page, site, "rejected")
    expect(page.locator("td[data-label=Topic]")).to_have_text([OVEN, PUMP])
    expect(page.locator("td[data-label=Count]")).to_have_text(["55", "1"])


def test_a_device_is_found_without_accents_by_its_topic_and_from_a_retained_message(site, page):
    site.hear("campus/elm/café/air", {"level": 1})
    site.hear("tele/plug7/SENSOR", {"ENERGY": {"Power": 5}})
    site.send(message(time.time(), "campus/elm/2/valve", {"level": 1}, retain=True))
    enter(page, site, "devices")
    searches = {"CAFE": "café", "tele/plug7/SENSOR": "plug7", "campus/elm/café/air/x": "café", "valve": "retained"}
    for text, found in searches.items():
        page.get_by_role("searchbox").fill(text)
        expect(page.locator("tbody tr")).to_have_text([re.compile(found)])
    page.locator("tbody a").click()
    expect(page.locator("main")).to_contain_text("campus/elm/2/valve")


def test_models_shows_training_and_rollbacks_and_log_out_tells_of_its_failure(site, page, monkeypatch):
    monkeypatch.setattr(Trainer, "poll", lambda *_: None)
    site.send(RollBack(time.time(), "bea", "test", "test-1", "too eager"))
    enter(page, site, "models")
    expect(page.locator("tr", has_text="test-1")).to_contain_text(re.compile("bea.*too eager"))
    press(page, "Train now")
    expect(page.locator(".training")).to_contain_text("asked for by an operator")
    site.__exit__()
    press(page, "Log out")
    expect(page.locator("#toast")).to_have_text("The gateway does not answer. You are still logged in.")


def test_an_error_is_told_in_plain_words(site, page):
    enter(page, site, f"incidents/{site.incident(OVEN)['id']}")
    press(page, "Silence…")
    page.get_by_label("Reason").fill("  ")
    press(page, "Silence")
    expect(page.locator("dialog .error")).to_have_text("reason must not be empty.")


def test_the_console_works_below_a_proxys_path(site, page):
    site.incident(OVEN)
    with proxy(site.url, "/tools/watch") as url, api_client(site, "bea") as api:
        page.goto(login_link(site.settings, url, Account("ada", "admin")))
        page.locator("a.incident").click()
        expect(page.locator(".plot svg")).to_be_visible()
        press(page, "Acknowledge")
        wait_for(lambda: api.get("/incidents").json()[0]["acknowledged"])
        visit(page, "Report")
        expect(page.frame_locator("iframe").locator("body")).to_contain_text("oven")
        visit(page, "Work list")
        with page.expect_download() as download:
            page.get_by_role("link", name="Export CSV").click()
        assert "Building" in download.value.path().read_text()
        press(page, "Log out")
        expect(page.get_by_label("Your token")).to_be_visible()
        assert page.url.startswith(url)
