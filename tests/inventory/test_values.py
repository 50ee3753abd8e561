import math
import random

import pytest

from quadwatch.domain.times import DAY, HOUR
from support.inventory import Bench


def studied(attribute, value_at, days=3, device="campus/alder/101/probe"):
    bench, rng = Bench(), random.Random(1)
    bench.run(days, lambda t: [(device, {attribute: value_at(t, rng)})])
    return bench.inventory.meaning(device, attribute)


def daily(t):
    return math.sin(2 * math.pi * t / DAY)


@pytest.mark.parametrize(
    ("value_at", "unit", "context"),
    [
        (lambda t, rng: 21 + daily(t), "°C", "room"),
        (lambda t, rng: 70 + 2 * daily(t), "°F", "room"),
        (lambda t, rng: 85 if t < HOUR else -127 if t < 3 * HOUR else 21 + daily(t), "°C", "room"),
        (lambda t, rng: 21 + daily(t) if t < 1.5 * DAY else 45.0, "°C", "room"),
        (lambda t, rng: rng.gauss(4, 0.3), "°C", "cold_storage"),
        (lambda t, rng: rng.gauss(-20, 0.7) if t < 1.5 * DAY else 18.0, "°C", "cold_storage"),
        (lambda t, rng: 2 + 3 * daily(t), "°C", None),
        (lambda t, rng: 2 + 0.4 * daily(t), "°C", None),
        (lambda t, rng: 20 + 60 * max(0, daily(t) - 0.5), "°C", None),
        (lambda t, rng: 55 + daily(t), None, None),
        (lambda t, rng: -127, None, None),
    ],
    ids=["office", "fahrenheit", "glitches", "overheats", "store", "thaws", "winter", "fog", "sauna", "chip", "dead"],
)
def test_a_bare_temperature_is_known_by_its_behaviour(value_at, unit, context):
    found = studied("temperature", value_at)
    assert (found.unit, found.context) == (unit, context)


def test_values_alone_give_no_quantity():
    assert studied("x3", lambda t, rng: 21 + daily(t)).quantity is None


def test_fractions_percentages_and_volts_are_told_apart():
    assert studied("humidity", lambda t, rng: 0.4).unit == "fraction"
    assert studied("humidity", lambda t, rng: 40).unit == "%"
    assert studied("valve", lambda t, rng: 0.5 if t < 2 * DAY else 60).unit == "%"
    assert studied("battery", lambda t, rng: 3.01).quantity == "voltage"


def test_a_meter_total_is_a_counter_and_a_warming_room_is_not():
    assert studied("energy", lambda t, rng: t / 100).is_counter
    assert not studied("energy", lambda t, rng: 5 + daily(t)).is_counter
    assert not studied("temperature", lambda t, rng: 18 + t / DAY).is_counter


def test_values_tell_a_flag_from_a_level():
    assert studied("gas", lambda t, rng: rng.uniform(1e4, 2e4), 0.1).role == "measured"
    assert studied("smoke", lambda t, rng: 255 if t == 0 else 0, 0.1).role == "alarm"
    assert studied("smoke", lambda t, rng: 0 if t < HOUR else t, 1).role == "alarm"
    assert studied("light", lambda t, rng: max(0, -300 * daily(t)), 2).quantity == "illuminance"
    assert studied("light", lambda t, rng: int(daily(t) > 0), 2).quantity == "running"
    assert studied("moisture", lambda t, rng: False, 0.1).role == "alarm"
    assert studied("moisture", lambda t, rng: 31, 0.1).role == "measured"
    assert studied("POWER", lambda t, rng: "ON", 0.1).quantity == "running"


def test_a_dead_probe_takes_the_scale_of_its_device():
    bench = Bench()
    bench.run(0.1, lambda t: [("vav", {"da_t": -250, "zn_t": 72.5})])
    assert bench.inventory.meaning("vav", "da_t").unit == "°F"


def studied_together(body_at, days=3, device="campus/alder/101/probe"):
    bench = Bench()
    bench.run(days, lambda t: [(device, body_at(t))])
    return lambda attribute: bench.inventory.meaning(device, attribute)


@pytest.mark.parametrize(
    ("others", "context"),
    [
        (lambda t: {"power": 20, "voltage": 230}, "device"),
        (lambda t: {"power": 20, "voltage": 230, "humidity": 40}, "room"),
        (lambda t: {"target_temperature": 0}, None),
        (lambda t: {"target_temperature": 60 if t % DAY < HOUR and t > 1.5 * DAY else 0}, "plant"),
        (lambda t: {"target_temperature": 21 if t > 1.5 * DAY else 0}, "room"),
    ],
    ids=["plug", "air conditioner", "idle", "heated bed", "thermostat"],
)
def test_a_mild_temperature_is_a_rooms_unless_its_device_shows_a_machine(others, context):
    assert studied_together(lambda t: {"temperature": 21 + daily(t), **others(t)})("temperature").context == context


def test_a_mild_garage_is_no_room_but_a_freezer_in_it_is_one():
    assert studied("temperature", lambda t, rng: 18 + daily(t), device="home/garage").context is None
    assert studied("temperature", lambda t, rng: rng.gauss(-20, 0.7), device="home/garage/t").context == "cold_storage"


@pytest.mark.parametrize(
    ("value", "unit"),
    [(198, "tenths of °C"), (705, "tenths of °F"), (2_150, "hundredths of °C"), (198.5, None), (450, None)],
)
def test_a_rooms_register_is_not_in_degrees(value, unit):
    assert studied("room_temp", lambda t, rng: value + round(3 * daily(t))).unit == unit


def test_mixed_air_at_30_follows_its_neighbours():
    assert studied_together(lambda t: {"MA-T": 30, "DA-T": 55, "RA-T": 72})("MA-T").unit == "°F"
    assert studied_together(lambda t: {"MA-T": 30, "DA-T": 13, "RA-T": 24})("MA-T").unit == "°C"


@pytest.mark.parametrize(
    ("device", "attribute", "context", "part", "role"),
    [
        ("lab/incubator", "co2", "plant", "incubator", "measured"),
        ("lab/incubator room/probe", "co2", "room", None, "measured"),
        ("alder/server room/probe", "temperature", "room", "server_room", "measured"),
        ("alder/server room/probe", "cpu_temp", "device", None, "measured"),
        ("nut/ups", "ambient.temperature", "room", None, "measured"),
        ("ecobee/hall", "zoneHeatTemp", "room", "heating", "set_point"),
    ],
)
def test_spaces_and_surroundings(device, attribute, context, part, role):
    found = studied(attribute, lambda t, rng: 21 + daily(t), device=device)
    assert (found.context, found.part, found.role) == (context, part, role)


@pytest.mark.parametrize("attribute", ["room_temp_high", "ZN-T-LO", "room_temp_hi_lim", "fridge_alarm_high_temp"])
def test_a_devices_own_limit_is_no_reading(attribute):
    assert studied(attribute, lambda t, rng: 8).quantity is None


def test_a_topics_level_may_name_the_quantity():
    meaning = studied_together(lambda t: {"actual": 21 + daily(t), "target": 0}, device="printer/temperature/bed")
    assert (meaning("actual").quantity, meaning("actual").context, meaning("target").role) == (
        "temperature",
        None,
        "set_point",
    )
