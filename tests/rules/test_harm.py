"""Cold storage, rooms and plant past the limits of the harm table."""

import json
import math

import pytest
from pydantic import ValidationError

from quadwatch.domain.times import DAY
from quadwatch.settings import Settings
from support.sensors import (
    HOURS,
    MINUTES,
    alerts,
    day_of,
    fahrenheit,
    hour_of,
    is_working,
    of_kind,
    pages,
    sensor,
    steady_alerts,
    told,
    wavy,
)
from support.traffic import MONDAY

FAILS, MENDED = 4.9, 5.5
STORES = [  # the topic, the attribute, the level in °C, how it is written, and the seconds between readings
    ("lab/bio/017/freezer", "temperature", -21, float, 300),
    ("lab/bio/017/ult-3", "temp", -79, float, 600),
    ("kitchen/main/0/walk_in", "TempF", -18, fahrenheit, 900),
    ("pharmacy/east/2/fridge", "temperature", 4, fahrenheit, 300),
    ("schule/mensa/1/kuehlschrank", "Temperatur", 5, float, 120),
    ("lab/bio/017/0x00158d", "temperature", -24, float, 600),
]


def cold_store(level, day, failure=(FAILS, MENDED)):
    """A compressor's cycle, three defrosts a day, a door at lunch, and a failure that warms it 3 K an hour."""
    cycle = 0.8 * math.sin(day * 2 * math.pi * 31)
    defrost = 9 * max(0, 1 - abs(hour_of(day) % 8 - 3.3) / 0.3)
    door = 7 * (is_working(day, 12.5, 12.8))
    thaw = min(3 * (day - failure[0]) / HOURS, 18 - level) if failure[0] < day < failure[1] else 0
    return round(level + cycle + max(defrost, door, thaw), 2)


@pytest.mark.sampled(2)
@pytest.mark.parametrize(("topic", "attribute", "level", "written", "every"), STORES)
def test_cold_storage_that_keeps_warming_pages_once_and_in_time(topic, attribute, level, written, every):
    traffic = sensor(topic, 6.2, lambda day: {attribute: written(cold_store(level, day))}, every)
    revisions = steady_alerts(traffic)
    first = pages(revisions)[0]
    assert (first.kind, first.category) == ("too_warm", "equipment") and "compressor" in first.summary
    assert FAILS < day_of(first.updated_at) < FAILS + 4 * HOURS
    assert {each.id for each in revisions} == {first.id}
    assert revisions[-1].status == "resolved" and MENDED <= day_of(revisions[-1].ends_at) < MENDED + 2 * HOURS


@pytest.mark.parametrize(("topic", "attribute", "level", "written", "every"), STORES)
def test_defrosts_and_doors_are_quiet(topic, attribute, level, written, every):
    assert alerts(sensor(topic, 9, lambda day: {attribute: written(cold_store(level, day, (0, 0)))}, every)) == []


def test_a_freezer_that_fails_on_its_first_day_pages():
    revisions = alerts(sensor(STORES[0][0], 1, lambda day: {"temperature": cold_store(-21, day, (0.3, 9))}))
    assert told(revisions) == [("high", "too_warm")] and day_of(revisions[0].updated_at) < 0.3 + 4 * HOURS


def test_time_does_not_mend_a_freezer():
    revisions = alerts(sensor(STORES[0][0], 30, lambda day: {"temperature": cold_store(-21, day, (3, 99))}, 1800))
    assert told(revisions) == [("high", "too_warm")] and revisions[-1].status == "firing"


@pytest.mark.parametrize(
    "clock",
    [
        lambda day: min(day, 2),
        lambda day: day - 2 * HOURS,
        lambda day: day - HOURS * (day > FAILS),
        lambda day: day + 1,
    ],
    ids=["stopped", "slow", "set back", "ahead"],
)
def test_a_wrong_clock_hides_no_failed_freezer(clock):
    def body(day):
        return {"temperature": cold_store(-21, day), "ts": round(MONDAY + clock(day) * DAY)}

    assert FAILS < day_of(pages(alerts(sensor(STORES[0][0], 5.4, body)))[0].updated_at) < FAILS + 4 * HOURS


ROOM = "city/school/4b/wall"


def room(attribute, usual, swing, odd, hours, written=float, every=600):
    def body(day):
        return {attribute: written(wavy(odd if 3 < day < 3 + hours * HOURS else usual, swing, day))}

    return sensor(ROOM, 4 + hours * HOURS, body, every)


@pytest.mark.sampled(4)
@pytest.mark.parametrize(
    ("traffic", "risk", "kind", "within_hours"),
    [
        (("temperature", 21, 1, 41, 4), "high", "too_warm", 1),
        (("ZN-T", 21, 1, 41, 4, fahrenheit, 900), "high", "too_warm", 1),
        (("temperature", 21, 1, 41, 4, fahrenheit, 60), "high", "too_warm", 1),
        (("innetemperatur", 21, 1, 4, 6, float, 3600), "high", "too_cold", 2),
        (("room_temp", 27, 0.3, 32.5, 20), "medium", "too_warm", 12),
        (("indoor_humidity", 60, 2, 95, 60), "medium", "damp", 36),
        (("co2", 600, 100, 4500, 3), "high", "bad_air", 1),
        (("co2_ppm", 600, 100, 2350, 8), "medium", "bad_air", 4),
        (("pm2_5", 8, 3, 400, 5), "medium", "bad_air", 3),
        (("co_ppm", 2, 1, 200, 2), "high", "alarm", 1),
    ],
    ids=lambda each: each[0] if isinstance(each, tuple) else None,
)
def test_a_room_past_a_limit_is_told_in_time_and_resolves(traffic, risk, kind, within_hours):
    revisions = steady_alerts(room(*traffic))
    assert [each[0] for each in told(revisions)] == [risk]
    first = next(each for each in revisions if any(condition.kind == kind for condition in each.conditions))
    assert first.risk == risk and day_of(first.updated_at) < 3 + within_hours * HOURS
    assert first.kind == kind, "the harm heads the alert, and not the oddity that came with it"
    assert revisions[-1].status == "resolved"


@pytest.mark.parametrize(
    "traffic",
    [
        ("temperature", 21, 1, 41, 0.1),
        ("temperature", 21, 1, 27, 8),
        ("temperature", 21, 1, 27, 8, fahrenheit),
        ("co2", 600, 100, 1500, 4),
        ("pm25", 2, 1, 14, 8),
        ("outdoor_temperature", 18, 4, 37, 8),
        ("cpu_temperature", 28, 1, 55, 8),
        ("sauna_temp", 22, 1, 80, 4),
    ],
)
def test_what_harms_no_room_does_not_page(traffic):
    assert pages(alerts(room(*traffic))) == []


def test_a_probe_that_has_always_been_hot_is_no_room():
    assert alerts(sensor(ROOM, 5, lambda day: {"temperature": wavy(44, 2, day)})) == []


def test_the_harm_setting_moves_a_limit_in_any_unit_and_changes_its_time_and_risk():
    def first(written, **change):
        revisions = of_kind("too_warm", alerts(room("room_temp", 21, 0.2, 28, 5, written), harm={"room_hot": change}))
        return [
            (each.risk, round((day_of(each.updated_at) - 3) / HOURS))
            for each in revisions[-2:]
            if each.status == "firing"
        ]

    for written in (float, fahrenheit):
        assert first(written) == []
        assert first(written, limit=26)[-1] == ("high", 0)
        assert first(written, limit=26, minutes=180, risk="medium")[-1] == ("medium", 3)


def test_the_harm_setting_switches_a_limit_off():
    assert pages(alerts(room("room_temp", 21, 1, 41, 4), harm={"room_hot": {"risk": "low"}})) == []


@pytest.mark.parametrize(
    "harm", [{"room_hott": {}}, {"room_hot": {"minutes": -1}}, {"room_hot": {"max": 3}}], ids=json.dumps
)
def test_a_wrong_harm_setting_is_refused(harm):
    with pytest.raises(ValidationError, match="harm"):
        Settings(harm=harm)


PLANT = "town/pool/basement/controller"


@pytest.mark.parametrize(
    ("attribute", "usual", "idle", "written"),
    [("boiler_supply_temp", 68, 22, float), ("HWST", 72, 22, fahrenheit), ("chw_supply_temp", 6.5, 21, float)],
)
def test_plant_that_has_stopped_pages(attribute, usual, idle, written):
    def body(day):
        lost = 1 - math.exp((9.2 - day) / HOURS) if 9.2 < day < 9.7 else 0
        return {attribute: written(wavy(usual + (idle - usual) * lost, 1.5, day))}

    revisions = steady_alerts(sensor(PLANT, 10.5, body))
    assert told(revisions) == [("high", "stopped")] and day_of(pages(revisions)[0].updated_at) < 9.2 + 3 * HOURS
    assert revisions[-1].status == "resolved"


@pytest.mark.parametrize("first_day", [0, 3])
def test_a_boiler_that_rests_at_night_and_at_weekends_has_not_stopped(first_day):
    def body(day):
        return {"boiler_supply_temp": wavy(70 if is_working(day, 5, 19) else 30, 1, day)} if day > first_day else None

    assert pages(alerts(sensor(PLANT, 22, body, 900))) == []


def standby(attribute, on, off, long_run):
    def body(day):
        is_running = 2.4 < day % 7 < 2.4 + 30 * MINUTES or long_run[0] < day < long_run[1]
        return {attribute: on if is_running else off}

    return sensor(PLANT, 20, body)


@pytest.mark.sampled(1)
@pytest.mark.parametrize("signal", [("generator_power_kw", 140, 0), ("sump_pump_running", True, False)])
def test_standby_plant_that_does_not_stop_is_a_task_and_its_weekly_test_is_not(signal):
    assert of_kind("running_on", alerts(standby(*signal, (0, 0)))) == []
    revisions = of_kind("running_on", steady_alerts(standby(*signal, (17.5, 19))))
    assert len(told(revisions)) == 1 and not pages(revisions) and revisions[-1].status == "resolved"


def test_a_room_that_is_too_hot_each_afternoon_pages_twice_and_then_stands():
    def room(day):
        is_hot = day > 8 and 13 <= hour_of(day) < 16
        return {"temperature": wavy(36 if is_hot else 22, 0.5, day)}

    paged = pages(steady_alerts(sensor("campus/alder/101/room_sensor", 14, room)))
    assert len({each.id for each in paged}) == 2 and any(each.standing for each in paged)


def test_a_room_that_cools_slowly_after_its_page_opens_no_task():
    def room(day):
        hours = (day - 15.3) / HOURS
        return {"temperature": wavy(22, 0.5, day) + (max(min(4 * hours, 16, 32 - 4 * hours), 0))}

    assert told(steady_alerts(sensor("campus/alder/101/room_sensor", 17, room))) == [("high", "too_warm")]


@pytest.mark.parametrize(
    ("topic", "attribute", "well", "ill", "kind"),
    [("mb/x/freezer", "temperature", -200, -50, "too_warm"), ("lab/y/incubator2", "co2", 5.0, 0.1, "bad_air")],
    ids=["a freezer in tenths", "an incubator's gas in per cent"],
)
def test_a_store_with_no_stated_unit_pages(topic, attribute, well, ill, kind):
    assert told(alerts(sensor(topic, 2.2, lambda day: {attribute: well if day < 2 else ill}))) == [("high", kind)]


@pytest.mark.parametrize(("name", "limit", "celsius"), [("room_hot", 95, 35), ("room_cold", 50, 10)])
def test_a_harm_limit_that_was_meant_in_fahrenheit_is_refused(name, limit, celsius):
    with pytest.raises(ValidationError, match=f"{name}.limit: it is in °C.*{limit} °F is {celsius}"):
        Settings(harm={name: {"limit": limit}})
    assert Settings(harm={name: {"limit": celsius}}).all_rules()[name].written.limit == celsius
