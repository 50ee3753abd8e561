"""Numeric faults are caught, and ordinary things stay quiet: by the online detectors alone, and with DART."""

import math
import random
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from quadwatch.domain.events import Link, Start
from quadwatch.domain.times import DAY, HOUR
from support.models import office_model
from support.traffic import MONDAY, climate, merged, message, opened, run_online, times

ROOM = "campus/alder/101/climate"
FAULT = MONDAY + 15 * DAY + 10 * HOUR  # a Tuesday morning
NIGHT = MONDAY + 16 * DAY + HOUR


@pytest.fixture(params=["online", "dart"])
def judge(request):
    model = office_model() if request.param == "dart" else None
    return lambda items, **settings: run_online(items, model, **settings).incidents


def during(start, hours, attribute, change):
    """A change to one attribute, given the hours since the start and the true value."""

    def changed(time, body):
        into = (time - start) / HOUR
        return body | {attribute: round(change(into, body[attribute]), 2)} if 0 <= into < hours else body

    return changed


def series(attribute, value, days=21, every=600, start=MONDAY):
    return [message(time, "campus/alder/101/thing", {attribute: value(time)}) for time in times(days, every, start)]


FAULTS = {
    "spike": (FAULT, 0.1, "temperature", lambda _, value: value + 9),
    "offset": (FAULT, 6, "temperature", lambda _, value: value - 7),
    "drift": (FAULT, 30, "temperature", lambda hours, value: value + hours / 3),
    "noise": (FAULT, 4, "co2", lambda hours, value: value + random.Random(hours).uniform(-280, 280)),
    "stuck": (FAULT, 30, "co2", lambda *_: 611),
    "odd_hour": (NIGHT, 3, "co2", lambda hours, value: value + 420 * min(1, hours)),
}
LOOKS_AT_FIRST = {"offset": "spike", "drift": "odd_hour"}  # until it has lasted, or has broken the record


@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_is_one_incident_that_opens_in_time_and_resolves(judge, kind):
    start, hours, attribute, _ = FAULTS[kind]
    revisions = judge(climate(ROOM, 18, change=during(*FAULTS[kind])))

    assert len(opened(revisions)) == 1
    first, last = revisions[0], revisions[-1]
    assert start <= first.updated_at < start + hours * HOUR
    assert attribute in first.summary and "expected" in first.summary
    assert last.status == "resolved" and last.ends_at < start + (hours + 6) * HOUR
    assert (last.kind, last.risk) == (kind, "medium") and first.kind in (kind, LOOKS_AT_FIRST.get(kind))


def test_a_spike_that_stays_is_announced_again_as_an_offset(judge):
    spike, offset, _ = judge(climate(ROOM, 16, change=during(*FAULTS["offset"])))
    assert (spike.kind, offset.kind, offset.id) == ("spike", "offset", spike.id) and offset.updated_at < FAULT + HOUR


@pytest.mark.parametrize("every", [60, 3600])
def test_fast_and_slow_reporters_are_judged_alike(judge, every):
    start = MONDAY + 8 * DAY + 10 * HOUR
    (incident,) = opened(judge(climate(ROOM, 9, every, change=during(start, 3, "co2", lambda *_: 4000))))
    assert (incident.risk, incident.starts_at) == ("high", start)


@pytest.mark.sampled(2)
@pytest.mark.parametrize("first_day", range(7))
def test_weekends_are_quiet_whatever_day_the_gateway_starts(judge, first_day):
    assert judge(climate(ROOM, 17, start=MONDAY + first_day * DAY + 9 * HOUR)) == []


@pytest.mark.sampled(2)
@pytest.mark.parametrize("first_day", [date(2026, 3, 9), date(2026, 10, 5)])
def test_clock_changes_are_quiet(judge, first_day):
    def lamp(time):
        is_on = 7 <= datetime.fromtimestamp(time, ZoneInfo("Europe/Stockholm")).hour < 18
        return round(400 * is_on + random.Random(time).uniform(0, 5), 1)

    start = datetime(first_day.year, first_day.month, first_day.day, tzinfo=UTC).timestamp()
    assert judge(series("lux", lamp, 28, start=start), timezone="Europe/Stockholm") == []


@pytest.mark.slow
def test_slow_seasonal_change_is_quiet(judge):
    spring = during(MONDAY, 120 * 24, "temperature", lambda hours, value: value + hours / 24 / 15)
    assert judge(climate(ROOM, 120, every=1800, change=spring)) == []


def meter(resets_every, boost=lambda time: 1):
    total = 0.0

    def reading(time):
        nonlocal total
        use = (1.2 + math.sin(time / DAY * 2 * math.pi)) * random.Random(time).uniform(0.9, 1.1) * boost(time)
        total = 0.0 if (time - MONDAY) % resets_every == 0 else total + use
        return round(total, 2)

    return reading


@pytest.mark.sampled(2)
@pytest.mark.parametrize("resets_every", [DAY, 12 * DAY])
def test_counters_and_their_resets_are_quiet(judge, resets_every):
    assert judge(series("total", meter(resets_every))) == []


def test_a_slow_counter_is_quiet(judge):
    assert judge(series("total", lambda time: int((time - MONDAY) / DAY * 1.5), days=40, every=1800)) == []


def test_a_leak_shows_in_a_counters_rate(judge):
    (incident,) = opened(judge(series("total", meter(99 * DAY, lambda time: 6 if 0 <= time - FAULT < 3 * HOUR else 1))))
    assert "total rises by" in incident.summary


@pytest.mark.sampled(2)
@pytest.mark.parametrize("name", ["battery", "reserve"])
def test_a_battery_runs_down_and_is_replaced_quietly(judge, name):
    assert judge(series(name, lambda time: 100 - int((time - MONDAY) / DAY * 2.2) % 80, days=45, every=1800)) == []


@pytest.mark.sampled(2)
@pytest.mark.parametrize("name", ["rssi", "linkquality", "Wifi.Signal"])
def test_radio_signal_strength_is_quiet(judge, name):
    assert judge(series(name, lambda time: random.Random(time).randint(-62, -58) - 30 * (time > FAULT))) == []


def test_a_set_point_may_change_but_not_to_anything(judge):
    def chosen(after):
        return lambda time: after if time > FAULT else 21 if 6 < time % DAY / HOUR < 18 else 17

    assert judge(series("heating_setpoint", chosen(24))) == []
    assert len(opened(judge(series("heating_setpoint", chosen(95))))) == 1


def test_an_unused_room_is_not_stuck(judge):
    def people(time):
        is_used = time < FAULT and (time - MONDAY) // DAY % 7 < 5 and 9 <= time % DAY / HOUR < 17
        return random.Random(time).randint(0, 6) * is_used

    assert judge(series("people", people, days=25)) == []


def test_darkness_at_night_is_quiet_and_dart_finds_days_of_it(judge):
    def lux(dies):
        sun = lambda time: max(0, math.sin((time % DAY / HOUR - 6) / 12 * math.pi))  # noqa: E731
        return lambda time: round(500 * sun(time) * random.Random(time).uniform(0.9, 1.1), 1) * (time < dies)

    assert judge(series("lux", lux(math.inf), days=19)) == []
    assert opened(run_online(series("lux", lux(NIGHT), days=19), office_model()).incidents)


@pytest.mark.sampled(4)
@pytest.mark.parametrize(
    ("name", "hours", "risks"),
    [("power", 0.1, []), ("power", 6, ["medium"]), ("ch2", 0.1, ["medium"]), ("ch2", 6, ["high"])],
)
def test_only_an_unknown_series_pages_for_staying_far_out_and_a_meter_may_burst(judge, name, hours, risks):
    def load(time):
        return 900 if 0 <= time - FAULT < hours * HOUR else random.Random(time).choice([2, 3, 40, 45])

    assert [incident.risk for incident in opened(judge(series(name, load, days=16)))] == risks


def test_retained_messages_are_stored_but_not_judged():
    output = run_online(merged(climate(ROOM, 17), [message(FAULT + 1, ROOM, {"co2": 9000}, retain=True)]))
    assert output.incidents == []
    assert [row.value for event in output.events if event.retain for row in event.rows] == [9000]


def test_a_restart_with_a_backlog_is_quiet(judge):
    back = FAULT + 2 * HOUR
    traffic = merged(*(climate(f"campus/alder/{room}/climate", 4, 60, start=FAULT - 3.5 * DAY) for room in range(3)))
    for late in (item for item in traffic if FAULT < item.received < back):
        late.received = back + 1 + (late.received - FAULT) / HOUR
    assert judge(merged([Start(back - 1), Link(back - 0.5, up=True)], traffic)) == []


@pytest.mark.sampled(1)
def test_a_holiday_has_its_own_baseline_and_still_detects(judge):
    def closed(time, body):
        return body | {"co2": 430 + int(time) % 11} if time >= MONDAY + 14 * DAY else body

    term_break = {"holidays": ["2026-01-19..2026-02-06"]}
    assert judge(climate(ROOM, 30, change=closed), **term_break) == []
    leak = during(MONDAY + 22.5 * DAY, 2, "co2", lambda *_: 2500)
    (incident,) = opened(judge(climate(ROOM, 30, change=lambda t, body: leak(t, closed(t, body))), **term_break))
    assert incident.starts_at == MONDAY + 22.5 * DAY


@pytest.mark.sampled(2)
@pytest.mark.parametrize("size", [-8, 4.5, 6])
def test_a_lasting_change_is_one_incident_and_then_normal(judge, size):
    revisions = judge(climate(ROOM, 32, change=during(FAULT, 1000, "temperature", lambda _, value: value + size)))
    assert len(opened(revisions)) == 1
    assert revisions[-1].status == "resolved" and revisions[-1].ends_at < FAULT + 5 * DAY


def test_a_lasting_change_that_does_harm_never_becomes_normal(judge):
    revisions = judge(climate(ROOM, 25, change=during(FAULT, 1000, "temperature", lambda _, value: value + 40)))
    (incident,) = opened(revisions)
    assert (incident.risk, incident.kind, revisions[-1].status) == ("high", "too_warm", "firing")


def test_a_fault_does_not_teach_the_baseline(judge):
    first, second = (
        during(start, 30, "temperature", lambda _, value: value + 12) for start in (FAULT, FAULT + 3 * DAY)
    )
    revisions = judge(climate(ROOM, 22, change=lambda time, body: first(time, second(time, body))))
    one, other = opened(revisions)
    assert other.starts_at == FAULT + 3 * DAY
    assert other.evidence[0].high == pytest.approx(one.evidence[0].high, abs=1)


@pytest.mark.sampled(1)
def test_a_harmless_habit_is_accepted(judge):
    def dropouts(time, body):
        return body | {"co2": 1900} if time > FAULT and time % (36 * HOUR) == 0 else body

    starts = [incident.starts_at for incident in opened(judge(climate(ROOM, 45, change=dropouts)))]
    assert starts and max(starts) < FAULT + 12 * DAY


@pytest.mark.parametrize(("every", "ready_after"), [(1, 500), (1800, 2 * DAY)])
def test_a_gross_deviation_alerts_after_500_readings_or_two_days(every, ready_after):
    def run(at):
        fault = during(MONDAY + at, 1, "co2", lambda *_: 1900)
        return run_online(climate(ROOM, (at + 3 * every) / DAY, every, change=fault))

    early = run(ready_after / 2)
    assert early.incidents == [] and early.events[-1].rows[1].score is None
    assert [incident.risk for incident in opened(run(ready_after + every).incidents)] == ["medium"]


def test_a_constant_that_jumps_is_caught():
    assert len(opened(run_online(series("level", lambda time: 21.0 if time < FAULT else 90.0, days=16)).incidents)) == 1


def test_forty_attributes_with_one_fault_are_one_incident(judge):
    def body(time):
        rng = random.Random(time)
        return {f"a{n}": round(rng.gauss(50 + 40 * (0 <= time - FAULT < 3 * HOUR), 1), 2) for n in range(40)}

    incidents = opened(judge([message(time, ROOM, body(time)) for time in times(18, 1800)]))
    assert [incident.starts_at for incident in incidents if incident.starts_at > MONDAY + 7 * DAY] == [FAULT]


def test_a_change_shared_by_a_room_is_one_incident(judge):
    hot = during(FAULT, 3, "temperature", lambda _, value: value + 10)
    (incident,) = opened(judge(merged(*(climate(f"campus/alder/101/s{n}", 17, change=hot) for n in range(4)))))
    assert (incident.zone, len(incident.devices)) == ("campus/alder/101", 4)


@pytest.mark.sampled(1)
def test_weather_in_every_room_is_at_most_one_incident(judge):
    wave = during(FAULT, 60, "temperature", lambda hours, value: value + 7 * math.sin(math.pi * hours / 60))
    rooms = merged(*(climate(f"campus/alder/{room}/climate", 20, 900, change=wave) for room in range(8)))
    assert len(opened(judge(rooms))) <= 1


def test_a_flapping_signal_does_not_reopen_again_and_again(judge):
    flap = during(FAULT, 48, "co2", lambda hours, value: 9000 if hours % 1.5 < 0.1 else value)
    assert 1 <= len(opened(judge(climate(ROOM, 19, change=flap)))) <= 2


@pytest.mark.slow
def test_higher_sensitivity_never_finds_less():
    bumps = {  # on different days, or each would explain the others
        size: during(FAULT + 7 * DAY - size * DAY, 3, "temperature", lambda _, value, by=size / 5: value + by)
        for size in range(1, 12)
    }
    rooms = merged(*(climate(f"campus/b{size}/1/climate", 23, 900, change=bump) for size, bump in bumps.items()))
    found = [
        len(opened(run_online(rooms, office_model(), sensitivity=level).incidents))
        for level in ("low", "normal", "high")
    ]
    assert found == sorted(found) and found[0] < found[-1]
