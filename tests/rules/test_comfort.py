"""What is wrong although it is usual: a set point never reached, a command ignored, a room unlike its peers."""

import pytest

from support.sensors import (
    HOURS,
    alerts,
    day_of,
    fahrenheit,
    hour_of,
    is_working,
    of_kind,
    on_change,
    pages,
    sensor,
    steady_alerts,
    told,
    wavy,
)

STAT, AHU = "hq/north/310/thermostat", "hq/north/roof/ahu2"


def thermostat(names, wanted, actual, written=float):
    def body(day):
        return {names[0]: written(wavy(actual(day), 0.3, day)), names[1]: written(wanted(day))}

    return sensor(STAT, 10, body, 900)


def schedule(day):
    return 21 if is_working(day, 6, 19) else 16


@pytest.mark.sampled(1)
@pytest.mark.parametrize(
    ("names", "wanted", "stays", "written"),
    [
        (("local_temperature", "occupied_heating_setpoint"), lambda _: 22, 17, float),
        (("room_temp", "heating_setpoint"), schedule, 16.5, float),
        (("ZoneTemp", "ZoneCoolingSetpoint"), lambda _: 22, 27, fahrenheit),
        (("temperature", "target_temperature"), lambda _: 22, 17, float),
    ],
    ids=["valve", "with a set-back", "cooling in °F", "either way"],
)
def test_a_set_point_never_reached_is_one_task_until_it_is(names, wanted, stays, written):
    revisions = steady_alerts(thermostat(names, wanted, lambda day: stays if day < 8.4 else wanted(day), written))
    assert (revisions[0].risk, revisions[0].kind) == ("medium", "set_point_missed") and not pages(revisions)
    assert day_of(revisions[0].updated_at) < 5
    assert len(told(of_kind("set_point_missed", revisions))) == 1


@pytest.mark.parametrize(
    ("wanted", "actual"),
    [(schedule, lambda day: schedule(day - 2 * HOURS)), (lambda _: 18, lambda _: 25), (lambda _: 21, lambda _: 20.6)],
    ids=["slow to warm up", "summer", "nearly"],
)
def test_a_room_that_does_as_it_is_told_is_quiet(wanted, actual):
    assert of_kind("set_point_missed", alerts(thermostat(("room_temp", "heating_setpoint"), wanted, actual))) == []


def fan(names, words, runs):
    def body(day):
        return {names[0]: words[is_working(day, 6, 18)], names[1]: words[runs(day)]}

    return sensor(AHU, 5, body, 300)


SIGNALS = [
    (("supply_fan_cmd", "supply_fan_status"), (False, True)),
    (("SF-C", "SF-S"), (0, 1)),
    (("Pump1Command", "Pump1Status"), ("inactive", "active")),
]


@pytest.mark.sampled(2)
@pytest.mark.parametrize("sent", [list, on_change])
@pytest.mark.parametrize(("names", "words"), SIGNALS)
def test_a_fan_that_stops_against_its_command_pages_and_the_night_does_not_mend_it(names, words, sent):
    revisions = steady_alerts(sent(fan(names, words, lambda day: is_working(day, 6, 18) and not 2.4 < day < 4)))
    revisions = of_kind("command_ignored", revisions)
    assert told(revisions) == [("high", "command_ignored")] and day_of(pages(revisions)[0].updated_at) < 2.4 + 2 * HOURS
    assert revisions[-1].status == "resolved" and day_of(revisions[-1].ends_at) > 4


@pytest.mark.parametrize(("names", "words"), SIGNALS)
def test_a_fan_left_in_hand_is_a_task_and_one_that_is_slow_to_start_is_not(names, words):
    assert told(alerts(fan(names, words, lambda _: True))) == [("medium", "command_ignored")]
    assert alerts(fan(names, words, lambda day: is_working(day, 6.15, 18.15))) == []


def test_a_slow_poll_that_catches_a_fan_starting_is_no_fault():
    def body(day):
        return {"fan_cmd": is_working(day, 6, 18), "fan_status": is_working(day, 6.05, 18.05)}

    assert alerts(sensor(AHU, 4, body, 3600)) == []


@pytest.mark.parametrize("whole", [100, 1])
def test_a_damper_that_stays_shut_is_one_incident_until_its_repair_which_is_no_new_fault(whole):
    def body(day):
        asked = wavy(70, 8, day, 0) if 6 < hour_of(day) < 18 else 0
        return {"oa_damper_cmd": whole * asked / 100, "oa_damper_position": 0 if 6 < day < 15 else whole * asked / 100}

    revisions = steady_alerts(sensor(AHU, 19, body, 900))
    assert len(told(revisions)) == 1 and of_kind("command_ignored", revisions) and not pages(revisions)
    assert revisions[-1].status == "resolved" and 15 < day_of(revisions[-1].ends_at) < 16


def floor(odd, count=7):
    def room(number):
        written = fahrenheit if number % 2 else float
        level = odd if number == 1 else lambda _: 20.5 + number / 5
        return sensor(f"hq/north/{number}/wall", 9, lambda day: {"room_temp": written(wavy(level(day), 1, day))}, 1800)

    return [room(number) for number in range(count)]


@pytest.mark.parametrize(("level", "word"), [(28, "warmer"), (14, "colder")])
def test_a_room_unlike_its_peers_is_a_task_whatever_their_units(level, word):
    (incident,) = steady_alerts(*floor(lambda _: level))
    assert (incident.risk, incident.kind, incident.devices) == ("medium", "unlike_peers", ("hq/north/1/wall",))
    assert word in incident.summary and "°F" in incident.summary


@pytest.mark.parametrize(
    ("odd", "count"),
    [(lambda _: 23, 7), (lambda day: 28 if 4 < day < 5 else 21, 7), (lambda _: 28, 3)],
    ids=["a little", "for a day", "too few peers"],
)
def test_a_room_may_differ(odd, count):
    assert of_kind("unlike_peers", alerts(*floor(odd, count))) == []
