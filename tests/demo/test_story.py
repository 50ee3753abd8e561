"""The demo may be started at any hour of any day."""

from collections import defaultdict
from contextlib import closing
from datetime import UTC, datetime
from itertools import takewhile
from zoneinfo import ZoneInfo

import pytest

from quadwatch.demo import story
from quadwatch.demo.equipment import LEAK_SENSOR, WEATHER
from quadwatch.demo.faults import VALVE_PASSES_KW, traffic
from quadwatch.demo.plant import AIR_HANDLER, BOXES, CHILLER
from quadwatch.demo.simulation import past
from quadwatch.domain.commands import EndReplay
from quadwatch.domain.findings import Suspect
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.runtime.engine import Engine
from quadwatch.runtime.replay import replay
from quadwatch.settings import Settings
from support.traffic import MONDAY, opened, run_online

STARTS = {
    "Monday morning": 9.1 * HOUR,
    "Wednesday afternoon": 2 * DAY + 15 * HOUR,
    "Friday night": 4 * DAY + 3.4 * HOUR,
    "Friday, as a meeting begins": 4 * DAY + 8.25 * HOUR,
    "Friday, as a meeting ends": 4 * DAY + 13.73 * HOUR,
    "Saturday noon": 5 * DAY + 11.5 * HOUR,
    "Sunday evening": 6 * DAY + 18 * HOUR,
}


@pytest.mark.slow
@pytest.mark.parametrize("when", STARTS)
def test_each_staged_fault_is_found_and_nothing_else(when, tmp_path):
    campus, now = story.campus(1, UTC), MONDAY + STARTS[when]
    with closing(Engine(Settings(timezone="UTC", data_dir=tmp_path / "data"))) as engine:
        earlier = [incident for step in replay(engine, past(campus, now)) for incident in step.output.incidents]
        engine.process([EndReplay(now, "gateway")])
        faults = [*story.earlier(campus, now), *story.live(campus, now)]
        live = engine.process(list(traffic(campus, faults, now, now + 10 * MINUTE))).output.incidents
    assert worst_by_zone(earlier) == {
        "birch/basement": {("alarm", "high"), ("waste", "medium")},
        "alder": {("stopped", "high")},
        "alder/roof": {("fault", "medium")},
        "alder/lab": {("too_warm", "high")},
        "birch/kitchen": {("broken_sensor", "medium")},
        "birch/103": {("outage", "high")},
    }, [incident.summary for incident in opened(earlier)]
    found, lied_about = worst_by_zone(live), next(fault.zone for fault in faults if "User66" in fault.story)
    assert found.pop("alder/101") in ({("spike", "medium")}, {("offset", "medium")})  # only time tells them apart
    assert found == {
        "birch/basement": {("alarm", "high")},
        lied_about.removeprefix("campus/"): {("poisoning", "high")},
        "alder/102": {("flood", "high")},
        "birch/102": {("new_command", "medium")},
        "birch/103": {("new_device", "medium")},
    }, [incident.summary for incident in opened(live)]
    by_zone = {incident.zone: incident for incident in live}
    assert by_zone[lied_about].principal == "User66"
    assert by_zone["campus/alder/101"].model.startswith("dart")


@pytest.mark.sampled(1)
@pytest.mark.parametrize(
    ("seed", "zone", "when"),
    [
        (1, "Europe/Stockholm", "2026-03-31T00:10"),  # the clocks change in its past
        (2, "America/Denver", "2026-07-16T23:50"),
        (3, "Australia/Sydney", "2026-10-11T13:00"),
        (4, "Asia/Kolkata", "2027-01-02T06:30"),
    ],
)
def test_the_trip_and_the_valve_are_one_incident_each(seed, zone, when):
    campus, now = story.campus(seed, tz := ZoneInfo(zone)), datetime.fromisoformat(when).replace(tzinfo=tz).timestamp()
    messages = [each for each in past(campus, now) if each.topic in (CHILLER, AIR_HANDLER, *BOXES, WEATHER)]
    output = run_online(messages, timezone=zone)
    trip, valve = {each.id: each for each in (*output.incidents, *output.refreshed)}.values()
    trip = next(each for each in output.incidents if (each.id, each.status) == (trip.id, "resolved"))
    assert (trip.suspects[0], set(trip.affected)) == (Suspect(CHILLER, "chiller"), {AIR_HANDLER, *BOXES})
    assert (valve.status, valve.suspects[0]) == ("firing", Suspect(AIR_HANDLER, "heating_valve"))
    assert 0.6 < valve.cost(None).kwh / (24 * VALVE_PASSES_KW) < 1.1


def worst_by_zone(revisions):
    """The kind and risk of each incident, as it was last announced."""
    found = defaultdict(set)
    for incident in {each.id: each for each in revisions if each.status == "firing"}.values():
        found[incident.zone.removeprefix("campus/")].add((incident.kind, incident.risk))
    return found


@pytest.mark.parametrize("minute", range(0, 15, 2))
def test_the_opening_leak_pages_once_whenever_its_sensor_next_reports(minute):
    now = MONDAY + minute * MINUTE
    opening = takewhile(lambda each: each.received < now - story.PAST + 2 * HOUR, past(story.campus(1, UTC), now))
    assert len(opened(run_online([each for each in opening if each.topic == LEAK_SENSOR]).incidents)) == 1
