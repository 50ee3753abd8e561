"""Every list shows the present state, while an incident stays open and its device is mended, corrected or retired."""

import time

import pytest
from playwright.sync_api import expect

from quadwatch.domain.commands import Split
from quadwatch.domain.events import Tick
from quadwatch.domain.findings import Cause, Evidence, Recovery
from quadwatch.domain.kinds import Kind
from quadwatch.domain.times import HOUR, MINUTE
from support.api import api_client
from support.browser import PHONE, enter, press, visit
from support.console import Site
from support.traffic import message
from support.troubles import raise_all, trouble

PROBE, OVEN = "campus/cedar/105/probe", "campus/alder/1/oven"


def broken(site):
    site.hear(PROBE, {"temp_c": 20})
    evidence = (Evidence("physical", PROBE, "temp_c", -127.0, unit="°C"),)
    said = {"summary": "cedar/105 probe: temp_c reads -127 °C", "evidence": evidence, "hold": 6 * HOUR}
    return raise_all(site, trouble(PROBE, "broken_sensor", attribute="temp_c", standing=True, **said))[0]


def mend(site):
    recovery = Recovery(Cause(Kind.BROKEN_SENSOR, PROBE, "temp_c"), 20.0)
    site.ask(lambda: site.pipeline.stages.record([recovery], time.time()))
    site.send()


def test_a_mended_probe_is_mended_at_once_in_every_list(site):
    def lists():
        paths = ("/incidents", "/work", "/work.csv", "/report", "/devices")
        answers = {path: site.api.get(path) for path in paths}
        return [answers.pop("/incidents").json()[0]["summary"], *(each.text for each in answers.values())]

    broken(site)
    assert all("reads -127" in text for text in lists())
    mend(site)
    for text in lists():
        assert "mended, being confirmed. temp_c came back to 20 °C" in text and "reads -127" not in text
    assert [(each["status"], each["mended"]) for each in site.get("/incidents")] == [("firing", True)]


def test_a_correction_moves_an_open_incident_and_undo_moves_it_back(site):
    def where():
        (building,), (incident,) = site.get("/work"), site.get("/incidents")
        return building["name"], incident["place"], incident["summary"][:9], site.get("/devices")["devices"][0]["room"]

    broken(site)
    site.post("/inventory/corrections", device=PROBE, building="Elm", room="7")
    assert where() == ("Elm", "Elm 7", "Elm 7 pro", "7")
    assert [len(site.get("/work", place=place)) for place in ("elm", "elm 7", "elm/7", "elm 8")] == [1, 1, 1, 0]
    site.api.delete("/inventory/corrections", params={"device": PROBE}).raise_for_status()
    assert where() == ("cedar", "cedar 105", "cedar/105", "105")


def test_a_silence_says_since_when_and_an_outage_of_retired_devices_is_not_back_to_normal(tmp_path, broker):
    start, gone = time.time() - 60 * HOUR, [f"campus/elm/1/box{n}" for n in range(4)]
    steady = [f"campus/oak/{n}/box" for n in range(3)]
    heard = [
        message(start + minute * MINUTE, name, {"level": 1})
        for minute in range(0, 3600, 10)
        for name in (*steady, *[*gone, PROBE] * (minute < 3300))
    ]
    with Site(broker, tmp_path).learn(heard) as site:
        site.send(Tick(time.time()))
        assert "no message since" in site.get("/incidents", kind="silent")[0]["summary"]
        (outage,) = site.get("/incidents", kind="outage", status="firing")
        for name in gone:
            site.post("/devices/retire", name=name)
        assert site.get(f"/incidents/{outage['id']}")["conditions"][0]["ending"] == "an operator retired the device"
        site.hear("$SYS/broker/clients/connected", 3)
        assert site.get("/report")["devices"] == 4


def test_the_report_counts_a_trouble_that_goes_on_once(site):
    broken(site)
    for _ in range(3):
        site.send(Split(time.time(), "gateway", site.get("/incidents", status="firing")[0]["id"]))
    report = site.get("/report")
    assert (len(site.get("/incidents")), report["totals"]["tasks"], report["noisiest"]) == (4, 1, [])


def test_a_chart_in_the_report_has_the_corrected_unit(tmp_path, broker):
    readings = [message(time.time() - hours * HOUR, PROBE, {"temp_c": 19 + hours}) for hours in (3, 2, 1)]
    with Site(broker, tmp_path).learn(readings) as site:
        broken(site)
        site.post("/inventory/corrections", device=PROBE, attribute="temp_c", unit="°F")
        assert "temp_c (°F)" in site.api.get("/report", params={"format": "html"}).text


def test_taking_over_leaves_the_first_acknowledgement_in_the_timeline(site):
    path = f"/incidents/{site.incident(OVEN)['id']}"
    site.post(f"{path}/acknowledge")
    with api_client(site, "grace") as other:
        assert other.post(f"{path}/acknowledge").status_code == 409
        other.post(f"{path}/acknowledge", json={"take_over": True})
    steps = [(each["author"], each["text"]) for each in site.get(f"{path}/timeline")["steps"] if each["author"]]
    assert steps == [("ada", "acknowledged it"), ("grace", "took it over from ada")]


def test_rare_series_have_a_latest_value_and_words_have_a_history(site):
    now = time.time()
    site.send(*(message(now, OVEN, {"mode": mode, "lit": True, "rare": 7}) for mode in "aaabba"))
    site.send(*(message(now, OVEN, {"level": n}) for n in range(30)))
    latest = {each["attribute"]: each["latest"] for each in site.get("/devices/detail", name=OVEN)["attributes"]}
    assert latest == {"mode": "a", "lit": True, "rare": 7, "level": 29}
    chart = site.get("/devices/history", name=OVEN, attribute="mode")
    assert (chart["states"], chart["values"]) == (["a", "b"], [0, 0, 1, 1, 0])
    assert site.get("/devices/history", name=OVEN, attribute="lit")["states"] == ["on"]


def test_a_unit_or_a_limit_that_cannot_apply_is_refused_and_not_known_is_a_correction(site):
    site.hear(PROBE, {"temp_c": 20, "mode": "eco"})
    series = {"device": PROBE, "attribute": "temp_c"}
    assert "not measured in kg" in site.api.post("/inventory/corrections", json=series | {"unit": "kg"}).text
    assert "is text" in site.api.post("/tunings", json=series | {"attribute": "mode", "limit": {"max": 3}}).text
    found = {each["attribute"]: each for each in site.post("/inventory/corrections", **series, quantity="-")}["temp_c"]
    assert (found["quantity"], found["sources"]["quantity"]) == (None, "operator")


@pytest.mark.slow
def test_a_phone_shows_short_titles_with_the_danger_first_and_the_state_of_each(site, page):
    page.set_viewport_size(PHONE)
    site.hear("campus/elm/2/floor", {"water_leak": True})
    site.hear(OVEN, {"heat": 99, "damp": 99})
    raise_all(site, trouble(OVEN, "stuck", "high", attribute="heat"))
    site.post("/silences", kind="stuck", seconds=60, reason="works")
    broken(site)
    mend(site)
    enter(page, site)
    expect(page.locator(".incident strong").first).to_have_text("Water is leaking · elm 2")
    expect(page.locator(".incident").nth(1)).to_be_in_viewport(ratio=1)
    expect(page.locator(".incident", has_text="partly silenced")).to_have_count(1)
    visit(page, "Work list")
    expect(page.locator(".case .badge")).to_have_text("mended, being confirmed")
    assert "20\N{NO-BREAK SPACE}°C" in page.locator(".case").text_content()
    site.resolve_all()
    visit(page, "Incidents")
    expect(page.locator(".incident", has_text="Sensor was broken")).to_contain_text("At the time: ")


@pytest.mark.slow
def test_a_second_tap_does_not_end_the_next_silence_and_a_planned_one_is_called_so(site, page):
    for kind in ("stuck", "noise"):
        site.post("/silences", kind=kind, seconds=600, reason="works")
    enter(page, site, "silences")
    page.evaluate("performance.now = () => 1")  # however slow the machine, the second tap comes at once
    press(page, "End now")
    expect(page.locator("tbody tr")).to_have_count(1)
    press(page, "End now")
    press(page, "New silence…")
    page.get_by_label("Name").fill("cedar")
    page.get_by_label("From").fill(time.strftime("%Y-%m-%dT08:00", time.gmtime(time.time() + 72 * HOUR)))
    page.get_by_label("Reason").fill("works")
    press(page, "Silence")
    expect(page.locator("#toast")).to_contain_text("Planned, and not yet in force")
    assert [each["in_force"] for each in site.get("/silences")] == [True, False]


@pytest.mark.slow
def test_filters_notes_verdicts_states_and_the_dark_report(site, page):
    incident = broken(site)
    enter(page, site, "incidents?since=2030-01-02T00:00&until=2030-01-01T00:00&standing=false")
    expect(page.locator(".empty")).to_contain_text("“From” must come before “To”")
    expect(page.get_by_label("From")).to_be_visible()
    expect(page.get_by_role("button", name="Not on it")).to_have_attribute("aria-pressed", "true")
    visit(page, "Work list")
    press(page, "Note or owner…")
    press(page, "Save")
    expect(page.locator("dialog .error")).to_have_text("Write a note, or change the owner.")
    page.locator("textarea").fill("one\ntwo")
    press(page, "Save")
    expect(page.locator(".remark")).to_be_visible()
    assert page.locator(".remark").inner_text().startswith("one\ntwo")
    site.post(f"/incidents/{incident}/verdict", verdict=True)
    visit(page, "Review")
    expect(page.locator("tbody a")).to_have_text("Sensor is broken · cedar 105")
    for is_open in (True, False):
        site.hear(OVEN, {"lit": is_open})
    enter(page, site, f"devices?name={OVEN}")
    expect(page.locator(".plot text.value")).to_have_text(["off", "on"])
    page.emulate_media(color_scheme="dark")
    visit(page, "Report")
    expect(page.frame_locator("iframe").locator("body")).to_have_css("background-color", "rgb(16, 20, 26)")
