"""Readings that no working sensor gives: impossible values, and makers' error codes. They teach nothing."""

from collections.abc import Iterator
from functools import lru_cache
from math import inf, isnan

from quadwatch.detect.contract import Result
from quadwatch.detect.physical.subject import Subject, in_unit
from quadwatch.domain.kinds import Kind
from quadwatch.domain.meanings import Meaning
from quadwatch.domain.times import HOUR, MINUTE

BROKEN_AFTER, BROKEN_READINGS = 10 * MINUTE, 2  # one glitch is no incident
HOLD = 6 * HOUR  # a loose wire comes and goes
JUMP, JUMP_SHARE = 10.0, 0.2  # a code is this far from the last good reading, and this share of its own size
# By quantity, or by quantity and context. A fire makes a room hot, and liquid nitrogen is stored at -196.
POSSIBLE = {
    "temperature": (-110, 1800, "°C"),
    "temperature room": (-50, 300, "°C"),
    "temperature outdoor": (-80, 70, "°C"),
    "temperature cold_storage": (-273, 300, "°C"),
    "humidity": (-1, 110, "%"),
    "carbon_dioxide": (150, 100_000, "ppm"),
    "pm25": (-5, 20_000, "µg/m³"),
    "illuminance": (-10, 300_000, "lx"),
    "atmospheric_pressure": (300, 1200, "hPa"),
}
# A DS18B20's power-on value and its missing wire, in °C and °F.
PROBE_CODES = frozenset((85.0, -127.0, 185.0, -196.6))
# "No value" as loggers write it, and the ends of whole-number registers at their usual scales.
_REGISTERS = (-(2**15), 2**15 - 1, 2**16 - 1, -(2**31), 2**31 - 1, 2**32 - 1, 2**48 - 1)
CODES = frozenset((-999.0, -999.9, -9999.0, -99999.0, *(end / scale for end in _REGISTERS for scale in (1, 10, 100))))
CODES |= {end / 1000 for end in _REGISTERS if abs(end) > 2**16}


@lru_cache(1024)
def possible(meaning: Meaning) -> tuple[float, float]:
    row = POSSIBLE.get(f"{meaning.quantity} {meaning.context}") or POSSIBLE.get(meaning.quantity or "")
    if row is None or meaning.role != "measured":
        return -inf, inf
    low, high = (in_unit(bound, row[2], meaning.unit) for bound in row[:2])
    if meaning.quantity == "temperature" and meaning.unit is None:  # what is impossible in both °C and °F
        low = in_unit(row[0], "°C", "°F")
    return -inf if low is None else low, inf if high is None else high


def is_broken(meaning: Meaning, value: float, last_good: float) -> bool:
    low, high = possible(meaning)
    if not low <= value <= high:
        return True
    is_temperature = meaning.quantity == "temperature" and meaning.role == "measured"
    is_saturated = meaning.quantity == "illuminance" and value > 0
    if not ((value in CODES and not is_saturated) or (is_temperature and value in PROBE_CODES)):
        return False
    if isnan(last_good):  # a boiler may really start at 85, but then it soon says something else
        return is_temperature or value < 0
    return abs(value - last_good) > max(JUMP, JUMP_SHARE * abs(value))


def follow(subject: Subject, value: float, time: float, broken: bool) -> Iterator[Result]:
    numbers, since = subject.notes.numbers, subject.spell("broken", broken, time)
    if since is None:
        numbers.pop("broken readings", None)
        yield from subject.well(Kind.BROKEN_SENSOR, value)
        return
    numbers["broken readings"] = count = numbers.get("broken readings", 0) + 1
    if count >= BROKEN_READINGS and time - since >= BROKEN_AFTER:
        what = "an error code" if value in CODES or value in PROBE_CODES else "impossible"
        text = f": {subject.attribute} reads {subject.say(value)} {subject.since(since, time)}, which is {what}"
        text += ". Check the sensor and its wiring"
        yield from subject.finding(Kind.BROKEN_SENSOR, text, value, since=since, hold=HOLD)
