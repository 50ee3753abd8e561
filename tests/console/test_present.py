"""Every list shows the present state, while an incident stays open and its device is mended, corrected or retired."""

import re
import time
from datetime import datetime
from urllib.parse import parse_qs, unquote

import pytest
from playwright.sync_api import expect

from quadwatch.domain.commands import Split
from quadwatch.domain.events import Tick
from quadwatch.domain.findings import Cause, Evidence, Recovery, Suspect
from quadwatch.domain.kinds import Kind
from quadwatch.domain.times import DAY, HOUR, MINUTE, iso
from quadwatch.operations.inventory import stored
from quadwatch.operations.reports.build import build_report
from quadwatch.runtime.queries import Queries
from support.api import api_client
from support.browser import PHONE, enter, press, refresh, visit
from support.console import Site
from support.traffic import MONDAY, message
from support.troubles import raise_all, trouble

PROBE, OVEN = "campus/cedar/105/probe", "campus/alder/1/oven"
GONE = [f"campus/elm/1/box{n}" for n in range(4)]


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


def falling_silent():
    start, steady = time.time() - 60 * HOUR, [f"campus/oak/{n}/box" for n in range(3)]
    return [
        message(start + minute * MINUTE, name, {"level": 1})
        for minute in range(0, 3600, 10)
        for name in (*steady, *[*GONE, PROBE] * (minute < 3300))
    ]


def test_a_silence_says_since_when_and_an_outage_of_retired_devices_is_not_back_to_normal(tmp_path, broker):
    with Site(broker, tmp_path).learn(falling_silent()) as site:
        site.send(Tick(time.time()))
        assert "no message since" in site.get("/incidents", kind="silent")[0]["summary"]
        (outage,) = site.get("/incidents", kind="outage", status="firing")
        for name in GONE:
            site.post("/devices/retire", name=name)
        assert site.get(f"/incidents/{outage['id']}")["conditions"][0]["ending"] == "an operator retired the device"
        site.hear("$SYS/broker/clients/connected", 3)
        assert site.get("/report")["devices"] == 4


def test_a_reading_in_an_incident_that_paged_is_not_said_to_be_a_task(site):
    site.hear(OVEN, {"level": 30, "fan": 1})
    facts = ("too_warm", "high", "level"), ("drift", "medium", "level"), ("damp", "medium", "fan")
    found = [trouble(OVEN, kind, risk, attribute=key, groups=("oven",)) for kind, risk, key in facts]
    assert len(set(raise_all(site, *found))) == 1
    told = [
        each for key in ("level", "fan") for each in site.get("/devices/why", name=OVEN, attribute=key)["incidents"]
    ]
    assert [(each["kind"], each["risk"]) for each in told] == [("too_warm", "high"), ("damp", "high")]


def test_the_report_counts_a_trouble_that_goes_on_once(site):
    broken(site)
    for _ in range(3):
        site.send(Split(time.time(), "gateway", site.get("/incidents", status="firing")[0]["id"]))
    report = site.get("/report")
    assert (len(site.get("/incidents")), report["totals"]["tasks"], report["noisiest"]) == (4, 1, [])


def test_the_report_copies_the_live_inventory_and_is_the_same_from_the_folder_while_ingest_is_stuck(site, monkeypatch):
    def stuck(*_):
        raise TimeoutError

    broken(site)
    site.hear(OVEN, {"level": 1})
    site.post("/inventory/corrections", device=PROBE, building="Elm", room="7")
    asked = {"building": "elm", "until": iso(int(time.time()))}
    with monkeypatch.context() as patched:
        patched.delattr(stored, "read")
        live = site.get("/report", **asked)
    assert [each["examples"] for each in live["unwatched"]] == [["Elm 7 probe: temp_c"]] * 2
    monkeypatch.setattr(Queries, "read", stuck)
    assert site.get("/report", **asked) == live


def test_a_chart_in_the_report_has_the_corrected_unit(tmp_path, broker):
    readings = [message(time.time() - hours * HOUR, PROBE, {"temp_c": 19 + hours}) for hours in (3, 2, 1)]
    with Site(broker, tmp_path).learn(readings) as site:
        broken(site)
        site.post("/inventory/corrections", device=PROBE, attribute="temp_c", unit="°F")
        assert "temp_c (°F)" in site.api.get("/report", params={"format": "html"}).text


@pytest.mark.slow
def test_the_chart_follows_a_typed_time_and_a_long_name_does_not_repeat_its_unit(tmp_path, broker, page):
    now, attribute = time.time(), "supply_air_temperature_c"
    readings = [message(now - hours * HOUR, PROBE, {attribute: 20}) for hours in range(72, 0, -1)]
    with Site(broker, tmp_path).learn(readings) as site:
        enter(page, site)
        page.evaluate("address => location.hash = address", f"#/devices?name={PROBE}&attribute={attribute}")
        expect(page.locator("figcaption")).to_have_text("supply air temperature (°C)")
        then = iso(int(now - 50 * HOUR))
        with page.expect_request(lambda sent: "/history" in sent.url and unquote(sent.url).split("since=")[1] < then):
            page.get_by_label("Time").fill(then[:16])


@pytest.mark.slow
def test_evidence_says_on_and_off_and_a_flag_has_no_worst_reading(site, page):
    status = Evidence("rules", OVEN, "status", 0.0, quantity="running")
    fault = trouble(OVEN, "fault", evidence=(status,), suspects=(Suspect(OVEN, "fan"),))
    leak = trouble(PROBE, evidence=(Evidence("physical", PROBE, "wet", True, first=True, worst=True, latest=True),))
    ids = raise_all(site, fault, leak)
    enter(page, site)
    page.evaluate("id => location.hash = `#/incidents/${id}`", ids[0])
    expect(page.locator(".proof dd")).to_have_text("off")
    page.evaluate("id => location.hash = `#/incidents/${id}`", ids[1])
    expect(page.locator(".evidence")).to_contain_text("wet was on")
    expect(page.locator(".course")).to_have_count(0)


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


def test_a_room_or_a_building_from_the_topic_can_be_emptied(site):
    def where():
        site.hear(PROBE, {"temp_c": 20})
        (device,), (incident,) = site.get("/devices")["devices"], site.get("/incidents")
        return device["building"], device["room"], device["title"], incident["place"]

    broken(site)
    site.post("/inventory/corrections", device=PROBE, room="-")
    assert where() == ("cedar", None, "cedar probe", "cedar")
    site.post("/inventory/corrections", device=PROBE, building="-")
    assert where()[:3] == (None, None, "probe")
    site.post("/inventory/corrections", device=PROBE, building=None, room="7")
    assert where() == ("cedar", "7", "cedar 7 probe", "cedar 7")


@pytest.mark.slow
def test_an_open_incident_follows_its_device_as_that_is_corrected_mended_and_retired(site, page):
    def correct(button, **facts):
        page.goto(f"{site.url}/#/devices?name={PROBE}")
        press(page, "Correct name or place…")
        for label, text in facts.items():
            page.get_by_role("textbox", name=label).fill(text)
        press(page, button)
        expect(page.locator("dialog")).to_have_count(0)
        visit(page, "Work list")

    incident, title = broken(site), page.locator(".case a")
    enter(page, site)
    correct("Correct", Building="Elm")
    page.get_by_label("Place").fill("elm 105")
    expect(page).to_have_url(re.compile("place=elm"))
    expect(title).to_have_text("Sensor is broken · Elm 105")
    correct("Correct", Room="")
    expect(title).to_have_text("Sensor is broken · Elm")
    correct("Undo the corrections")
    expect(title).to_have_text("Sensor is broken · cedar 105")

    mend(site)
    refresh(page)
    expect(page.locator(".case")).to_contain_text("mended, being confirmed")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert "reads -127" not in (text := download.value.path().read_text()) and "being confirmed" in text
    for name, shown in (("Incidents", page), ("Devices", page), ("Report", page.frame_locator("iframe"))):
        visit(page, name)
        expect(shown.locator("body")).to_contain_text("mended, being confirmed")
        expect(shown.locator("body")).not_to_contain_text("reads -127")

    page.goto(f"{site.url}/#/devices?name={PROBE}")
    press(page, "Retire…")
    press(page, "Retire")
    expect(page.locator("h1")).to_have_text("Devices")
    visit(page, "Work list")
    expect(page.locator("main")).to_contain_text("Nothing needs mending")
    page.goto(f"{site.url}/#/incidents/{incident}")
    expect(page.locator(".alarm.resolved h1")).to_have_text("Sensor was broken · cedar 105")


@pytest.mark.slow
def test_a_long_silence_an_outage_of_retired_devices_and_a_take_over_are_told_as_they_are(tmp_path, broker, page):
    with Site(broker, tmp_path).learn(falling_silent()) as site:
        site.send(Tick(time.time()))
        (outage,) = site.get("/incidents", kind="outage", status="firing")
        site.post(f"/incidents/{outage['id']}/acknowledge")
        enter(page, site, "incidents?status=firing&place=cedar 105", "bea")
        expect(page.locator("a.incident")).to_contain_text("no message since")
        page.goto(f"{site.url}/#/incidents/{outage['id']}")
        press(page, "Take over")
        expect(page.locator(".timeline")).to_contain_text(re.compile("bea took it over from ada.*ada acknowledged it"))
        for name in GONE:
            site.post("/devices/retire", name=name)
        refresh(page)
        expect(page.locator(".evidence")).to_contain_text("an operator retired the device")
        expect(page.locator("main")).not_to_contain_text("back to normal")


@pytest.mark.slow
def test_dialogs_refuse_what_cannot_apply_and_the_report_follows_a_correction(tmp_path, broker, page):
    def open_dialog(attribute, way):
        press(page.locator("tr", has=page.get_by_role("link", name=attribute)), "Tune or correct…")
        press(page, way)

    readings = [message(time.time() - hours * HOUR, PROBE, {"temp_c": 19 + hours, "mode": "eco"}) for hours in (3, 2)]
    with Site(broker, tmp_path).learn(readings) as site:
        broken(site)
        site.send(*(message(time.time(), PROBE, {"level": n}) for n in range(25)))
        for _ in range(2):
            site.send(Split(time.time(), "gateway", site.get("/incidents", kind="broken_sensor")[0]["id"]))
        enter(page, site, f"devices?name={PROBE}")
        expect(page.locator("td[data-label=Latest]", has_text="eco")).to_be_visible()
        open_dialog("mode", "Set a limit")
        page.get_by_label("At most").fill("3")
        press(page, "Apply")
        expect(page.locator("dialog .error")).to_contain_text("Give a reason")
        expect(page.locator(".preview")).to_contain_text("mode is text")
        press(page, "Cancel")
        open_dialog("temp_c", "Correct its meaning")
        page.get_by_label("Unit").fill("kg")
        press(page, "Correct")
        expect(page.locator("dialog .error")).to_contain_text("not measured in kg")
        page.get_by_label("Unit").fill("°F")
        press(page, "Correct")
        expect(page.locator("dialog")).to_have_count(0)
        visit(page, "Report")
        report = page.frame_locator("iframe").locator("body")
        expect(report).to_contain_text("temp_c (°F)")
        expect(report).not_to_contain_text(re.compile("noisiest", re.IGNORECASE))
        page.go_back()
        open_dialog("temp_c", "Correct its meaning")
        page.get_by_label("Quantity").select_option("")
        press(page, "Correct")
        expect(page.locator("dialog")).to_have_count(0)
        open_dialog("temp_c", "Correct its meaning")
        expect(page.locator("dialog")).to_contain_text(re.compile("Quantity from an operator.*Undo the corrections"))


@pytest.mark.slow
@pytest.mark.parametrize(("on", "most", "unit"), [("rate", "20", "kWh per hour"), ("total", "5384", "kWh")])
def test_a_limit_on_a_counter_is_set_and_shown_on_what_it_applies_to(tmp_path, broker, page, on, most, unit):
    meter, start = "campus/elm/1/meter", time.time() - 48 * HOUR
    counts = [message(start + HOUR * n / 4, meter, {"energy_total_kwh": 5000 + 2 * n + n % 2}) for n in range(192)]
    with Site(broker, tmp_path).learn(counts) as site:
        enter(page, site, f"devices?name={meter}&attribute=energy_total_kwh")
        expect(page.locator("figcaption")).to_have_text([re.compile(r"\(kWh per hour\)"), re.compile(r"\(kWh\)")])
        press(page, "Tune or correct…")
        page.get_by_label("At most (kWh per hour)").fill("20")  # as the first chart shows it
        expect(page.locator(".preview")).to_contain_text("That would not have changed")
        page.get_by_label("A limit on").select_option("total")
        expect(page.locator(".preview")).to_contain_text("has not been below 5,000")
        page.get_by_label("A limit on").select_option(on)
        page.get_by_label(f"At most ({unit})").fill(most)
        page.get_by_label("Reason").fill("the budget")
        press(page, "Apply")
        expect(page.locator(".tunings")).to_contain_text(f"most {most}{' an hour' * (on == 'rate')},")
        for n in range(4):  # the first after a start may have been queued, so they give no rate
            site.send(message(time.time() + HOUR * n / 4, meter, {"energy_total_kwh": 5395 + 12 * n}))
        page.goto(f"{site.url}/#/incidents/{site.get('/incidents', kind='limit')[0]['id']}")
        expect(page.locator(".plot line.limit")).to_be_attached()
        expect(page.locator("figcaption").first).to_contain_text(f"({unit})")
        expect(page.locator(".evidence")).to_contain_text(re.compile(rf"Its limit is at most [\d,]+\s{unit}\."))
        press(page, "Tune this…")
        expect(page.get_by_label(f"At most ({unit})")).to_have_value(most)
        (chart,) = site.ask(lambda: build_report(site.db, site.settings, start, start + 50 * HOUR)).charts.values()
        assert (chart.caption, chart.limits) == (f"energy_total_kwh ({unit})", (float(most),))


@pytest.mark.slow
def test_only_an_admin_silences_a_danger_and_every_page_then_says_so(site, page):
    site.hear("campus/elm/2/floor", {"water_leak": True})
    address, bar = f"incidents/{site.get('/incidents')[0]['id']}", page.locator("#dangers")
    enter(page, site, address, "bea", "operator")
    press(page, "Silence…")
    expect(page.get_by_label("Reason")).to_be_visible()
    expect(page.get_by_role("checkbox")).to_have_count(0)
    enter(page, site, address)
    press(page, "Silence…")
    page.get_by_role("checkbox").check()
    page.get_by_label("Reason").fill("the floor is being washed")
    press(page, "Silence")
    for name in ("Overview", "Equipment", "Silences"):
        expect(bar).to_contain_text(re.compile("Dangers are silenced by ada until .*the floor is being washed"))
        visit(page, name)
    site.api.delete(f"/silences/{site.get('/silences')[0]['id']}").raise_for_status()
    refresh(page)
    expect(bar).to_be_empty()


def test_no_list_tells_the_age_that_a_trouble_had_when_its_sentence_was_written(site):
    said = "cedar/105 probe: it is shut, since Thu 21:00 (38 h). Check it"
    site.hear(PROBE, {"level": 1})
    raise_all(site, trouble(PROBE, summary=said, standing=True, since=time.time() - 46 * HOUR))
    site.send(Split(time.time(), "gateway", site.get("/incidents")[0]["id"]))
    assert ["(38 h)" in each.summary for each in site.alerts if each.status == "firing"] == [True, False]
    raise_all(site, trouble(PROBE, summary=said, standing=True))
    why = f"/devices/why?name={PROBE}&attribute=level"
    for path in ("/incidents", "/work", "/work.csv", "/report", "/devices", why):
        assert "since Thu 21:00. Check it" in (text := site.api.get(path).text) and "(38 h)" not in text, path


@pytest.mark.slow
@pytest.mark.parametrize(("hours", "shown"), [(0.1, 6.1), (72, 144)])
def test_an_incidents_chart_fits_it_and_each_other_range_is_as_long_as_it_says(site, page, hours, shown):
    def hours_drawn(act):
        with page.expect_request(re.compile("/history")) as sent:
            act()
        since, until = (datetime.fromisoformat(parse_qs(sent.value.url)[key][0]) for key in ("since", "until"))
        return (until - since).total_seconds() / HOUR

    site.hear(OVEN, {"level": 30})
    (incident,) = raise_all(site, trouble(OVEN, since=time.time() - hours * HOUR))
    assert hours_drawn(lambda: enter(page, site, f"incidents/{incident}")) == pytest.approx(shown, abs=0.1)
    expect(page.locator("[aria-pressed=true]")).to_have_text("Incident")
    press(page, "24 h")
    assert hours_drawn(lambda: press(page, "24 h")) == pytest.approx(24)


@pytest.mark.slow
def test_the_overview_shows_what_is_mended_and_its_link_to_all_sets_filters_that_show(site, page):
    raise_all(site, *(trouble(f"campus/elm/{room}/air", since=time.time() - HOUR) for room in range(6)))
    raise_all(site, trouble(PROBE, "broken_sensor", attribute="temp_c", summary="it reads -127 °C"))
    enter(page, site)
    daily = ["Overview", "Incidents", "Work list", "Equipment", "Devices", "Silences", "Report", "More"]
    expect(page.locator("nav a:visible")).to_have_text(daily)
    expect(page.locator("a.incident").first).to_contain_text("reads -127")
    mend(site)
    refresh(page)
    expect(page.locator("a.incident").first).to_contain_text("mended, being confirmed")
    expect(page.locator("main")).not_to_contain_text("reads -127")
    page.get_by_role("link", name="All 7").click()
    expect(page.locator("[aria-pressed=true]")).to_have_text(["Open", "Medium", "Not on it"])
    expect(page.locator("a.incident")).to_have_count(7)


@pytest.mark.slow
def test_the_report_counts_a_trouble_once_and_no_point_of_the_broker_or_of_a_retired_device(site, page):
    broken(site)
    site.send(Split(time.time(), "gateway", site.get("/incidents")[0]["id"]))
    site.hear("$SYS/broker/clients/connected", 3)
    site.hear(OVEN, {"level": 1, "lux": 2})
    enter(page, site, "report")
    report = page.frame_locator("iframe").locator("body")
    expect(report).to_contain_text(re.compile(r"no pages and 1 task.*3 measuring points on 2 devices", re.DOTALL))
    expect(report.locator("article h3").first).to_have_text("Sensor is broken · cedar 105")
    site.post("/devices/retire", name=OVEN)
    page.reload()
    expect(report).to_contain_text("1 measuring point on 1 device")


@pytest.mark.slow
def test_the_words_of_several_series_share_one_axis_and_a_leak_is_charted(site, page):
    for room, modes in ((1, ("eco", "night")), (2, ("boost", "eco"))):
        for mode in modes:
            site.hear(f"campus/elm/{room}/box", {"x7": mode})
    for is_wet in (False, True):
        site.hear("campus/elm/2/floor", {"water_leak": is_wet})
    enter(page, site, "setup")
    expect(page.locator(".question text.value")).to_have_text(["boost", "eco", "night"])
    page.goto(f"{site.url}/#/incidents/{site.get('/incidents')[0]['id']}")
    expect(page.locator(".plot text.value")).to_have_text(["off", "on"])


@pytest.mark.slow
def test_an_incident_from_an_old_export_has_its_chart_its_year_and_a_rounded_bound(tmp_path, broker, page):
    readings = [message(MONDAY - 400 * DAY + n * HOUR, PROBE, {"temp_c": 20 if n < 9 else -127}) for n in range(20)]
    with Site(broker, tmp_path).learn(readings) as site:
        incident = site.get("/incidents", kind="broken_sensor", status="firing")[0]
        enter(page, site, f"incidents/{incident['id']}")
        expect(page.locator(".plot .reading")).to_have_attribute("d", re.compile(r"^M([^L]+L){10}"))
        expect(page.locator(".alarm .facts")).to_contain_text(incident["starts_at"][:4])
        assert "<svg" in site.api.get("/report", params={"format": "html"}).text
        (learned,) = raise_all(site, trouble(OVEN, evidence=(Evidence("physical", OVEN, "x", -9, high=-15.7038194),)))
        page.goto(f"{site.url}/#/incidents/{learned}")
        expect(page.locator(".evidence")).to_contain_text("at most -15.7 was expected")


def test_a_resolved_incident_tells_its_worst_reading_beside_its_last(site):
    for heat in (60, 99, 51):
        site.hear(OVEN, {"heat": heat})
    site.resolve_all()
    for (incident,) in (site.get("/incidents"), site.get("/report")["worst"]):
        assert incident["summary"].endswith("heat 51, expected at most 50. At its worst it read 99.")
