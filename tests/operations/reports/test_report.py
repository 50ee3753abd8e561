import io
import json
import re
import tomllib
from contextlib import closing
from datetime import UTC
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from PIL import Image

from quadwatch.domain.adjustments import Adjustment
from quadwatch.domain.arrays import HISTORY
from quadwatch.domain.commands import Acknowledge, Adjust
from quadwatch.domain.findings import Cause, Waste
from quadwatch.domain.incidents import Condition, Incident
from quadwatch.domain.kinds import Ending, Kind
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.operations.notify import acknowledgements
from quadwatch.operations.reports import drawing, page
from quadwatch.operations.reports.build import build_report
from quadwatch.operations.reports.charts import Chart, incident_chart
from quadwatch.operations.reports.report import Counts
from quadwatch.operations.reports.report_data import Case, ReportData
from quadwatch.operations.reports.summary import Period
from quadwatch.operations.reports.text import as_text
from quadwatch.pipeline.output import Output
from quadwatch.settings import Settings
from quadwatch.store import incidents
from quadwatch.store.database import open_for_reading, open_for_writing
from support.console import run
from support.engines import feed, learn, opened_engine
from support.freezers import DOORS, FAILURE, LIMIT, campus, freezer
from support.traffic import MONDAY, merged, message

END = MONDAY + 1.4 * DAY


def report_on(folder, since=MONDAY, until=END, building=None, **settings):
    with closing(open_for_reading(folder)) as db:
        return build_report(
            db, Settings(**{"timezone": "UTC", "hard_limits": [LIMIT]} | settings), since, until, building
        )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    learn(made := tmp_path_factory.mktemp("data"), campus(), hard_limits=[LIMIT])
    return made


def test_pages_are_counted_by_night_building_category_and_day(folder):
    report = report_on(folder)
    assert report.totals == Counts(pages=6, night_pages=3) == report.by_category["equipment"]
    assert report.by_building == {"alder": Counts(5, 2), "birch": Counts(1, 1)}
    assert [counts.pages for counts in report.by_day.values()] == [5, 1]
    assert (report.devices, report.series) == (3, 3)
    assert "raised 6 pages, 3 of them at night, and no tasks" in as_text(report)
    assert report_on(folder, timezone="Asia/Tokyo").totals.night_pages == 2
    assert report_on(folder, weekend=["mon"]).totals.day_off_pages == 3


def test_the_period_and_the_building_narrow_it(folder):
    assert report_on(folder, building="Birch").totals.pages == 1
    during = report_on(folder, MONDAY + DAY + HOUR, FAILURE[0] + HOUR)
    assert [(each.ends_at, each.seconds) for each in during.incidents] == [(None, HOUR)]
    assert "Nothing was heard in this period" in page.as_html(report_on(folder, END + DAY, END + 2 * DAY))


def test_the_worst_come_once_for_each_series_with_a_chart(folder):
    report = report_on(folder)
    assert [(each.building, each.seconds) for each in report.worst] == [("alder", FAILURE[1]), ("birch", HOUR)]
    chart = report.charts[report.worst[0].id]
    assert chart.limits == (50,) and chart.marked == (FAILURE[0], sum(FAILURE))
    assert max(part["value"].max() for part in chart.stretches) == 90


def test_the_setting_offered_for_a_noisy_series_calms_it_and_keeps_the_failure(folder, tmp_path):
    (noisy,) = report_on(folder).noisiest
    assert (noisy.device, noisy.attribute, noisy.pages) == ("campus/alder/1/probe", "x", 5)
    told = learn(tmp_path, campus(), **tomllib.loads(noisy.setting))
    assert {each.starts_at for each in told} == {FAILURE[0]}
    # A delayed limit pages later than its trouble began.
    assert report_on(tmp_path).incidents[0].announced_at.timestamp() == FAILURE[0] + 15 * MINUTE


def test_time_to_acknowledge(tmp_path):
    first, second, *_ = {each.id: each for each in learn(tmp_path, freezer("alder", DOORS), hard_limits=[LIMIT])}
    with closing(open_for_writing(tmp_path)) as db:
        night = Acknowledge(DOORS[0][0] + 60, "night-shift", first, "high")
        day = Acknowledge(DOORS[1][0] + 300, "day-shift", second, "high")
        acknowledgements.record_acknowledgements(db, Output(commands=[night, day]))
    response = report_on(tmp_path).response
    assert (response.acknowledged, response.unacknowledged, response.median_seconds, response.longest_seconds) == (
        2,
        2,
        180,
        300,
    )


def test_what_is_not_watched_is_named_with_its_reason(tmp_path):
    settings = {"tuning": [{"device": "*birch*", "alerts": "never"}], "ignore_topics": ["lab/#"]}
    learn(
        tmp_path,
        merged(freezer("alder", days=0.1), freezer("birch", days=0.1), [message(MONDAY, "a/b", "{x")]),
        **settings,
    )
    found = {group.reason: (group.count, group.examples[0]) for group in report_on(tmp_path, **settings).unwatched}
    assert found.pop("rejected")[1].startswith("a/b: ")
    assert found == {
        "learning": (1, "alder/1 probe: x"),
        "never_alerts": (1, "birch/1 probe: x"),
        "unrecognised": (2, "alder/1 probe: x"),
        "ignored": (1, "lab/#"),
    }


def test_an_operators_adjustment_counts_and_a_coded_name_is_explained(tmp_path):
    traffic = [message(MONDAY + 600 * n, "ahu", {"da_t": 55 + 40 * (n > 5), "y": 1}) for n in range(9)]
    learn(tmp_path, traffic, hard_limits=[{"attribute": "da_t", "max": 80}])
    with opened_engine(tmp_path) as engine:
        feed(
            engine, [Adjust(MONDAY + 6000, "operator", Adjustment(id="1", device="ahu", attribute="y", alerts="never"))]
        )
    report = report_on(tmp_path)
    assert [group.examples for group in report.unwatched if group.reason == "never_alerts"] == [["ahu: y"]]
    assert [chart.caption[:28] for chart in report.charts.values()] == ["Supply air temperature: da_t"]


def test_what_came_after_the_last_checkpoint_is_covered(tmp_path):
    learn(tmp_path, freezer("alder", days=0.1))
    with opened_engine(tmp_path) as engine:
        feed(engine, [message(MONDAY + 5 * HOUR, f"campus/{name}/1/probe", {"x": 1}) for name in ("alder", "birch")])
        settings = Settings(timezone="UTC")
        for building in ("alder", "birch"):
            report = build_report(engine.db, settings, MONDAY + 4 * HOUR, MONDAY + 6 * HOUR, building)
            assert (report.series, report.data_until.hour, report.unwatched[0].reason) == (1, 5, "learning")


def standing(name, start, waste=None, end=None, ending=Ending.RECOVERED):
    facts = {
        "kind": Kind.WASTE,
        "risk": "medium",
        "starts_at": MONDAY + start * DAY,
        "ends_at": end and MONDAY + end * DAY,
    }
    rest = {
        "score": 0.7,
        "summary": name,
        "zone": "",
        "devices": (name,),
        "evidence": (),
        "ending": end and ending,
        "seen_at": facts["starts_at"],
    }
    condition = Condition(cause=Cause(Kind.WASTE, name), standing=True, waste=waste, is_over=bool(end), **facts, **rest)
    incident = Incident(id=name, revision=1, status="resolved" if end else "firing", updated_at=MONDAY, **facts)
    return Case(incident.of([condition]), facts["starts_at"])


def test_standing_problems_are_ranked_with_their_age_and_the_periods_waste():
    cases = [
        standing("probe", -30),
        standing("lights", 5, Waste(12, "kWh")),
        standing("fan", -3, Waste(40, "kWh")),
        standing("tap", 1, Waste(500, "L"), end=3),
    ]
    cases.append(replace_id(cases[2], "fan, told again"))
    report = Period(Settings(timezone="UTC"), MONDAY, MONDAY + 7 * DAY).report(ReportData(cases))
    expected = [("fan", 10, 280), ("lights", 2, 24), ("probe", 37, None), ("tap", 2, 1000)]
    assert [(each.summary, each.age_days, each.wasted) for each in report.standing] == expected
    assert report.wasted == {"L": 1000, "kWh": 304} and report.totals.tasks == 2
    assert "40 kWh a day" in page.as_html(report)


def test_what_was_mended_saves_until_the_period_ends_or_it_comes_back():
    heat = Waste(100, "kWh", (("heating", 100),), "Only dry air counts")
    cases = [
        standing("valve", -9, heat, end=2),
        standing("tap", 0.5, Waste(500, "L"), end=1),
        replace_id(standing("tap", 3, Waste(500, "L")), "tap again"),
        standing("meter", -28, heat, end=1, ending=Ending.ACCEPTED),
        standing("probe", 1, end=4),
    ]
    settings = Settings(timezone="UTC", prices={"currency": "<€>", "heating": 0.1, "water": 4})
    report = Period(settings, MONDAY, MONDAY + 7 * DAY).report(ReportData(cases))
    mended = {each.summary: each.saved and each.saved.money for each in report.standing if each.is_mended}
    assert mended == {"valve": 50, "tap": 4, "probe": None}
    assert (report.saved.kwh, report.saved.litres, report.cost.money) == (500, 1000, 39)
    assert "3 problems mended, which has saved about 1,000 L of water and 500 kWh of heating, or 54 <€>" in as_text(
        report
    )
    html = page.as_html(report)
    assert "gone on wasting" in html and "Only dry air counts." in html and "54 &lt;€&gt;" in html and "<€>" not in html


def test_standing_problems_are_counted_as_the_work_list_counts_them():
    valve, box, tap, probe = (standing(name, 1).incident for name in ("valve", "box", "tap", "probe"))
    acute = replace(standing("freezer", 1).incident.conditions[0], standing=False, risk="high")
    found = [valve.of([*valve.conditions, *box.conditions]), tap, probe.of([acute, *probe.conditions])]
    cases = [Case(each, MONDAY + DAY) for each in found]
    report = Period(Settings(timezone="UTC"), MONDAY, MONDAY + 7 * DAY).report(ReportData(cases))
    html = page.as_html(report)
    assert "2 standing problems" in as_text(report) and "<b>2</b>Standing problems" in html
    assert "Also: valve" in html and "Part of other open incidents (1)" in html and len(report.standing) == 4


def test_a_number_stays_with_its_unit_and_a_length_is_counted_from_the_time_beside_it():
    case = Case(standing("it is -15.7 °C (20 h)", 1, Waste(500, "L")).incident, MONDAY + 3 * DAY)
    report = Period(Settings(timezone="UTC"), MONDAY, MONDAY + 7 * DAY).report(ReportData([case]))
    html = page.as_html(report)
    assert html.count("-15.7\xa0°C (20\xa0h)") == 4 and "-15.7 °C" not in html and "about 3,000\xa0L" in html
    assert re.search(r"began Tue [^·]+· still open after 6\sdays", html) and "3,000 L</b>Water wasted" in html


def replace_id(case, name):
    return Case(replace(case.incident, id=name), case.announced_at)


def test_names_from_traffic_stay_text_and_the_page_needs_nothing_else(tmp_path):
    name = '<script src="x">\'&*\\'
    learn(tmp_path, freezer("<b>", DOORS, name=name), hard_limits=[LIMIT])
    report = report_on(tmp_path)
    html = page.as_html(report)
    assert "&lt;script" in html and "<svg" in html and html.startswith("<!doctype")
    assert not re.search(r"<(script|link|img|iframe)|<b>/|href=|url\(", html)
    (limit,) = Settings(**tomllib.loads(report.noisiest[0].setting)).hard_limits
    assert limit.covers(f"campus/<b>/1/{name}", "x") and not limit.covers(
        f"campus/<b>/1/{name}".replace("*", "ab"), "x"
    )


def test_a_chart_reaches_past_the_last_checkpoint_and_is_drawn_both_ways(tmp_path):
    traffic = freezer("alder", [(MONDAY + 20 * HOUR, DAY)], days=0.9)
    learn(tmp_path, traffic[:100], hard_limits=[LIMIT])
    with opened_engine(tmp_path, hard_limits=[LIMIT]) as engine:
        feed(engine, traffic[100:])
        (incident,) = incidents.since(engine.db, 0)
        chart = incident_chart(engine.db, incident, UTC)
        assert incident_chart(engine.db, replace(incident, conditions=(), evidence=()), UTC) is None
    (points,) = chart.stretches
    assert points["time"].tolist() == [each.received for each in traffic] and points["value"][-1] == 90
    image = Image.open(io.BytesIO(drawing.as_png(chart)))
    assert image.size == (1280, 380) and (0x1F, 0x66, 0xB8) in {colour for _, colour in image.getcolors(1 << 16)}


@given(st.lists(st.floats(-1e30, 1e30), min_size=1, max_size=6), st.floats(1, 90 * DAY))
def test_any_readings_are_drawn_inside_the_frame(values, length):
    points = np.zeros(len(values), HISTORY)
    points["time"], points["value"], points["low"] = MONDAY + np.linspace(0, length, len(values)), values, np.nan
    svg = ElementTree.fromstring(
        drawing.as_svg(Chart('"<', UTC, (MONDAY, MONDAY + length), (MONDAY, MONDAY), [points]))
    )
    places = [place.split(",") for shape in svg for place in shape.get("points", "").split()]
    assert places and all(0 <= float(x) <= drawing.WIDTH and 0 <= float(y) <= drawing.HEIGHT for x, y in places)


def test_the_command_writes_the_last_stored_week_as_json_or_a_page(folder, tmp_path):
    command = ["report", "--data-dir", folder, "--timezone", "UTC"]
    found = json.loads(run(*command, "--json").stdout)
    assert found["totals"]["pages"] == 6 and found["incidents"][0]["announced_at"] == "2026-01-05T03:00:00Z"
    run(*command, "--since", "2026-01-06", "--output", tmp_path / "week.html")
    assert "raised 1 page at night and no tasks" in (tmp_path / "week.html").read_text()
    assert "no folder" in run(*command, "--output", tmp_path / "no" / "week.html", expect=2).stderr
