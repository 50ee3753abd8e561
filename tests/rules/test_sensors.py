"""Sensors that speak, and measure nothing."""

import pytest

from quadwatch.domain.times import DAY, HOUR
from quadwatch.incidents.conditions import STANDING_FROM
from support.sensors import (
    HOURS,
    alerts,
    day_of,
    hour_of,
    is_working,
    pages,
    sensor,
    steady_alerts,
    told,
    wavy,
)
from support.traffic import MONDAY, message, opened, run_online

PROBE = "uni/physics/214/node"


@pytest.mark.sampled(2)
@pytest.mark.parametrize(
    ("attribute", "level", "code", "every"),
    [
        ("temperature", 21, 85, 120),
        ("temperature", 21, -127, 600),
        ("Raumtemperatur", 21, 655.35, 3600),
        ("zone_temp_f", 70, 185, 300),
        ("zone_temp_f", 70, -250, 900),
        ("freezer_temp", -20, 85, 300),
        ("humidity", 45, 255, 600),
        ("co2", 520, 0, 600),
        ("co2", 520, 65535, 600),
        ("ch3", 12, -9999, 600),
    ],
)
def test_an_error_code_is_one_task_that_never_pages_and_teaches_nothing(attribute, level, code, every):
    def body(day):
        return {attribute: code if 3 < day < 6 else wavy(level, abs(level) / 30, day)}

    revisions = steady_alerts(sensor(PROBE, 7, body, every))
    assert told(revisions) == [("medium", "broken_sensor")]
    assert day_of(revisions[0].updated_at) < 3 + 2 * HOURS and revisions[0].standing
    assert revisions[-1].status == "resolved" and 6 <= day_of(revisions[-1].ends_at) < 6 + HOURS


@pytest.mark.parametrize("code", [85, -127, -999])
def test_a_probe_that_is_broken_from_its_first_message_is_found(code):
    assert told(alerts(sensor(PROBE, 5, lambda _: {"temp": code}))) == [("medium", "broken_sensor")]


@pytest.mark.parametrize("code", [85, -127, 327.67])
def test_one_glitch_a_day_is_no_incident(code):
    def body(day):
        return {"temperature": code if 5 <= hour_of(day) < 5.1 else wavy(21, 1, day)}

    assert alerts(sensor(PROBE, 6, body)) == []


@pytest.mark.parametrize(
    "body",
    [
        lambda day: {"boiler_flow_temp": round(wavy(83, 4, day))},
        lambda day: {"outdoor_temp_f": round(wavy(80, 9, day))},
        lambda day: {"sauna_temperature": 85 if 16 < hour_of(day) < 21 else round(wavy(78, 2, day))},
        lambda day: {"ult_freezer_temp": wavy(-80, 1, day)},
        lambda day: {"lux": 65535 if 11 < hour_of(day) < 14 else wavy(9000, 4000, day, 0)},
    ],
    ids=["boiler", "summer in °F", "sauna", "deep freezer", "full sun"],
)
def test_a_true_reading_that_equals_a_code_is_quiet(body):
    assert alerts(sensor(PROBE, 4, body)) == []


def test_a_loose_wire_is_one_standing_incident_until_it_is_mended():
    def body(day):
        return {"temperature": -127 if 2 < day < 12 and 6 < hour_of(day) < 8 else wavy(21, 1, day)}

    revisions = steady_alerts(sensor(PROBE, 17, body))
    last = [each for each in revisions if each.id == revisions[-1].id]
    assert len(told(revisions)) <= STANDING_FROM and not pages(revisions)
    assert last[-1].status == "resolved" and last[-1].conditions[0].count == 10 and day_of(last[-1].ends_at) > 11


@pytest.mark.sampled(2)
@pytest.mark.parametrize("gone", [{"humidity": None}, {}, {"humidity": "nan"}])
@pytest.mark.parametrize("every", [300, 7200])
def test_a_field_that_goes_missing_is_a_task_until_it_is_back(gone, every):
    def body(day):
        return {"temperature": wavy(21, 1, day)} | (gone if 6 < day < 8 else {"humidity": wavy(40, 4, day)})

    revisions = steady_alerts(sensor(PROBE, 9, body, every))
    assert told(revisions) == [("medium", "missing")] and "humidity" in revisions[0].summary
    assert day_of(revisions[0].updated_at) < 7
    assert revisions[-1].status == "resolved" and 8 <= day_of(revisions[-1].ends_at) < 8.2


def test_a_field_that_comes_only_now_and_then_is_not_missing():
    def body(day):
        return {"temperature": wavy(21, 1, day)} | ({"pressure": wavy(990, 3, day)} if is_working(day) else {})

    assert alerts(sensor(PROBE, 15, body, 1200)) == []


def test_the_fields_of_a_dead_device_are_not_missing_one_by_one():
    dead = sensor(PROBE, 4, lambda day: {"temperature": wavy(21, 1, day), "humidity": wavy(40, 4, day)})
    other = sensor("uni/physics/215/node", 6, lambda day: {"level": wavy(3, 1, day)})
    assert {each.kind for incident in alerts(dead, other) for each in incident.conditions} == {"silent"}


@pytest.mark.sampled(1)
@pytest.mark.parametrize(("attribute", "value", "true"), [("temperature", 0, 21), ("rh", 50, 44), ("eCO2", 400, 520)])
def test_a_value_that_has_never_moved_is_a_task_until_it_does(attribute, value, true):
    first, last = steady_alerts(sensor(PROBE, 10, lambda day: {attribute: value if day < 6 else wavy(true, 1, day)}))
    assert (first.risk, first.kind) == ("medium", "stuck") and 2 < day_of(first.updated_at) < 5
    assert last.status == "resolved" and 6 < day_of(last.ends_at) < 6.1, "its repair is no new fault"
    assert (last.kind, last.resolution) == ("stuck", "back to normal")


@pytest.mark.parametrize("attribute", ["temperature_setpoint", "max_temp", "voltage", "valve_position", "rain"])
def test_what_may_stand_still_is_quiet(attribute):
    assert alerts(sensor(PROBE, 6, lambda _: {attribute: 20}, 1800)) == []


def co2(floor):
    return lambda day: {"CO2": floor(day) + 450 * is_working(day) + round(wavy(20, 10, day))}


@pytest.mark.parametrize("floor", [1050, 170])
def test_a_co2_floor_far_from_outdoor_air_is_a_task(floor):
    revisions = steady_alerts(sensor(PROBE, 10, co2(lambda _: floor), 900))
    assert told(revisions) == [("medium", "offset")] and "Calibrate" in revisions[0].summary


def test_calibration_ends_it_and_is_no_new_fault():
    first, last = steady_alerts(sensor(PROBE, 14, co2(lambda day: 1050 if day < 9.4 else 410), 900))
    assert (last.id, last.status) == (first.id, "resolved") and day_of(last.ends_at) <= 10


def test_a_room_that_is_aired_only_at_weekends_has_a_sound_sensor():
    revisions = alerts(sensor(PROBE, 16, co2(lambda day: 900 if day % 7 < 5 else 420), 900))
    assert not any("Calibrate" in each.summary for each in revisions)


def test_a_field_that_came_back_by_itself_is_given_as_long_again():
    def told(second_gap_hours):
        gaps = (3 * DAY, 12 * HOUR), (10 * DAY, second_gap_hours * HOUR)
        items = [
            message(MONDAY + t, "plant/loop", {"x1": 1} | ({} if any(0 <= t - a < n for a, n in gaps) else {"x2": 2}))
            for t in range(0, int(11 * DAY), int(HOUR))
        ]
        return len([each for each in opened(run_online(items).incidents) if each.kind == "missing"])

    assert (told(8), told(16)) == (1, 2)
