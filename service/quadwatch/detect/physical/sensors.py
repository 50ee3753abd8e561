"""Sensors that speak, and measure nothing."""

from collections.abc import Iterator

from quadwatch.detect.contract import Result
from quadwatch.detect.physical.checks import Check, Review
from quadwatch.detect.physical.periods import Period
from quadwatch.detect.physical.subject import Subject
from quadwatch.domain.kinds import Kind
from quadwatch.domain.meanings import Meaning
from quadwatch.domain.times import DAY, HOUR, duration

NEVER_STILL = ("temperature", "humidity", "carbon_dioxide", "atmospheric_pressure")  # quantities
STILL_FOR_HOURS = 72
STEADY_AFTER_HOURS, MISSING_AFTER_HOURS = 48, 6  # of those in which its device spoke
OUTDOOR_CO2 = 420
LOWEST_FLOOR, HIGHEST_FLOOR, FLOOR_DAYS = 250, 800, 7  # ppm: a week's lowest reading should be near outdoor air's


def moves_by_nature(meaning: Meaning) -> bool:
    return meaning.quantity in NEVER_STILL and meaning.role == "measured"


def never_moved(subject: Subject, value: float, hours: float) -> Iterator[Result]:
    text = f": {subject.attribute} has only ever read {subject.say(value)}, for {duration(hours * HOUR)}"
    yield from subject.finding(
        Kind.STUCK, f"{text}. Check that a sensor is connected", value, since=subject.device.first_seen
    )


def missing(subject: Subject, hours: float, now: float) -> Iterator[Result]:
    since = subject.notes.numbers.setdefault("missing", now - hours * HOUR)
    text = f": {subject.attribute} has had no value {subject.since(since, now)}, though the device speaks on"
    yield from subject.finding(Kind.MISSING, f"{text}. Check that sensor and its wiring", None, since=since)


def _co2_floor(subject: Subject, day: Period, review: Review) -> Iterator[Result]:
    lows = subject.notes.days["floor"] = [*subject.notes.days.get("floor", ()), (day.low,)][-FLOOR_DAYS:]
    floor = min(lows)[0]
    if LOWEST_FLOOR <= floor <= HIGHEST_FLOOR:
        yield from subject.well(Kind.OFFSET, floor)
    elif len(lows) == FLOOR_DAYS and (floor > HIGHEST_FLOOR or max(lows)[0] < LOWEST_FLOOR):
        text = f": the lowest {subject.attribute} of a week is {subject.say(floor)}, and outdoor air has {OUTDOOR_CO2}"
        text += ". Calibrate the sensor, unless the room is never aired"
        band, since = (LOWEST_FLOOR, HIGHEST_FLOOR), review.now - FLOOR_DAYS * DAY
        yield from subject.finding(Kind.OFFSET, text, floor, band, since=since)


def _is_co2(meaning: Meaning) -> bool:
    return (meaning.quantity, meaning.unit, meaning.role) == ("carbon_dioxide", "ppm", "measured")


CO2_FLOOR = Check(_is_co2, _co2_floor)
