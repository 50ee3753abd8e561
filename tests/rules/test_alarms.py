"""Alarms, batteries and devices that say they are offline. None of these needs a history."""

import pytest

from quadwatch.domain.events import Tick
from quadwatch.domain.times import DAY, HOUR, MINUTE
from support.sensors import HOURS, alerts, day_of, hour_of, on_change, pages, sensor, steady_alerts, told, wavy
from support.traffic import MONDAY, message

UNIT = "site/library/b12/unit"
OTHER = sensor("site/library/b14/probe", 16, lambda day: {"level": wavy(5, 1, day)}, 1800)


@pytest.mark.parametrize(
    ("attribute", "on", "off", "category"),
    [
        ("smoke", True, False, "safety"),
        ("fireAlarm", 1, 0, "safety"),
        ("Rauch", "ON", "OFF", "safety"),
        ("gas_detected", "true", "false", "safety"),
        ("carbon_monoxide", True, False, "safety"),
        ("co_alarm", "alarm", "normal", "safety"),
        ("water_leak", True, False, "safety"),
        ("WATER_LEAK_STATUS", 1, 0, "safety"),
        ("leakage_status", "leak", "normal", "safety"),
        ("flood", "wet", "dry", "safety"),
        ("smoke_alarm", 255, 0, "safety"),
        ("tamper", True, False, "security"),
        ("door_state", "FORCED_OPEN", "closed", "security"),
        ("status", "Smoke detected", "ok", "safety"),
    ],
)
def test_an_alarm_pages_at_its_first_message_and_ends_when_it_clears(attribute, on, off, category):
    sent = [message(MONDAY + 5, UNIT, {attribute: on}), message(MONDAY + HOUR, UNIT, {attribute: off})]
    first, last = alerts(sent, [Tick(MONDAY + 2 * HOUR)])
    assert (first.risk, first.kind, first.category, first.updated_at) == ("high", "alarm", category, MONDAY + 5)
    assert (last.status, last.ends_at) == ("resolved", MONDAY + HOUR)


@pytest.mark.parametrize(("topic", "payload"), [("site/library/b12/smoke", "ON"), ("shellies/a1/sensor/flood", "true")])
def test_an_alarm_may_be_named_by_its_topic(topic, payload):
    assert told(alerts([message(MONDAY, topic, payload)])) == [("high", "alarm")]


@pytest.mark.parametrize(
    "body",
    [
        {"smoke": False, "tamper": 0, "water_leak": "dry"},
        {"smoke_density": 3},
        {"gas": 118.42},
        {"gas": 48213},
        {"smoke": 312},
        {"carbon_monoxide": 3},
        {"fire_damper": True},
        {"flood_light": "ON"},
        {"smoke_alarm_enabled": True},
        {"leak_count": 2},
        {"scene": "fire"},
    ],
)
def test_what_only_sounds_like_an_alarm_is_quiet(body):
    assert alerts(sensor(UNIT, 0.2, lambda _: body)) == []


def test_a_command_to_test_the_siren_is_no_fire():
    assert (
        alerts(sensor(UNIT, 0.1, lambda _: {"smoke": False}), [message(MONDAY + 99, f"{UNIT}/set", {"smoke": 1})]) == []
    )


def test_a_leak_is_one_page_while_it_lasts_and_every_new_leak_pages_again():
    revisions = steady_alerts(sensor(UNIT, 5, lambda day: {"water_leak": 9 <= hour_of(day) < 13}))
    assert [round(day_of(page.updated_at), 2) for page in pages(revisions)] == [day + 0.38 for day in range(5)]


def test_a_devices_own_fault_flag_is_a_task():
    assert told(alerts([message(MONDAY, UNIT, {"filter_alarm": True})])) == [("medium", "alarm")]


@pytest.mark.sampled(2)
@pytest.mark.parametrize(
    ("attribute", "good", "low", "every"),
    [
        ("battery", 64, 4, 3600),
        ("battery", 64, 4, 12 * 3600),
        ("batteryLevel", 0.8, 0.03, 3600),
        ("battery_low", False, True, 3600),
        ("battery_ok", 1, 0, 3600),
        ("battery_state", "high", "low", 3600),
        ("battery", "OK", "LOW", 3600),
        ("Batterie", "full", "empty", 3600),
    ],
)
def test_a_low_battery_is_one_task_until_it_is_changed(attribute, good, low, every):
    revisions = steady_alerts(sensor(UNIT, 9, lambda day: {attribute: low if 3 < day < 7 else good}, every))
    assert told(revisions) == [("medium", "low_battery")] and revisions[0].standing
    assert day_of(revisions[0].updated_at) < 4.1
    assert revisions[-1].status == "resolved" and 7 <= day_of(revisions[-1].ends_at) < 7.6


@pytest.mark.parametrize(
    "battery",
    [
        lambda day: 5 if 3 < hour_of(day) < 6 else 45,
        lambda day: wavy(3.05, 0.02, day),
        lambda day: wavy(2990, 9, day, 0),
    ],
    ids=["sags in the cold", "volts", "millivolts"],
)
def test_a_sound_battery_is_quiet(battery):
    assert alerts(sensor(UNIT, 5, lambda day: {"battery": battery(day)}, 3600)) == []


def presence(is_away, days=16):
    said = on_change(sensor(f"{UNIT}/availability", days, lambda day: "offline" if is_away(day) else "online"))
    return [*said, *sensor(UNIT, days, lambda day: None if is_away(day) else {"level": wavy(5, 1, day)}, 1200)]


def is_night(day):
    return not 7 <= hour_of(day) < 19


def test_a_device_that_stays_offline_is_one_task():
    revisions = steady_alerts(OTHER, presence(lambda day: 4.4 < day < 6))
    assert told(revisions) == [("medium", "offline")] and day_of(revisions[0].updated_at) < 4.4 + 2 * HOURS
    assert revisions[-1].status == "resolved" and revisions[-1].ends_at < MONDAY + 6 * DAY + 30 * MINUTE


@pytest.mark.parametrize("is_away", [is_night, lambda day: 4.4 < day < 4.41], ids=["every night", "for a reboot"])
def test_going_offline_may_be_harmless(is_away):
    assert alerts(OTHER, presence(is_away)) == []


def test_a_device_that_sleeps_every_night_is_missed_when_it_does_not_wake():
    revisions = alerts(OTHER, presence(lambda day: is_night(day) or day > 9))
    assert told(revisions) == [("medium", "offline")] and 9.3 < day_of(revisions[0].updated_at) < 10
