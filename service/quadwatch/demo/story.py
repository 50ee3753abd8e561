"""What the demo stages, and when."""

from datetime import datetime, time, timedelta, tzinfo

from quadwatch.demo import faults
from quadwatch.demo.campus import Campus
from quadwatch.demo.equipment import Equipment
from quadwatch.demo.faults import Fault
from quadwatch.demo.plant import Plant
from quadwatch.demo.room import Room
from quadwatch.domain.times import DAY, HOUR, MINUTE

PAST = 7 * DAY + 6 * HOUR  # a new device is news only after a week without one
OPENING = MINUTE  # the past begins with the leak sensor alone, whose alarm needs no history and no compiled code
SETTLES_MINUTES = 45


def campus(seed: int, tz: tzinfo) -> Campus:
    return Campus(seed, tz, instruments=[*Equipment(seed, tz).instruments(), *_plant(seed, tz).instruments()])


def earlier(campus: Campus, now: float) -> list[Fault]:
    """In order of time. Most of these take hours to show, which is too long to watch."""
    plant, hot_day = _plant(campus.seed, campus.tz), datetime.fromtimestamp(now, campus.tz).date() - timedelta(days=4)
    staged = [
        faults.leak(now - PAST, "water is on the floor as the gateway first starts", lasts=40 * MINUTE),
        faults.running_toilet(now - 4.5 * DAY, lasts=34 * HOUR),
        *faults.chiller_trip(plant, datetime.combine(hot_day, time(10), campus.tz).timestamp(), lasts=7 * HOUR),
        faults.storm(plant, now - 2.8 * DAY),
        faults.passing_valve(plant, now - 2.3 * DAY),
        faults.failing_freezer(now - 2 * DAY, lasts=4 * HOUR),
        faults.dead_probe(now - 20 * HOUR),
        faults.power_cut(campus.rooms[5], now - 9 * HOUR, lasts=2 * HOUR),
    ]
    return sorted(staged, key=lambda fault: fault.start)


def live(campus: Campus, start: float) -> list[Fault]:
    rooms = campus.rooms
    return [
        faults.leak(start + 1, "the leak is back", lasts=30 * MINUTE),
        faults.offset(rooms[0], start + 5, "temperature", 6, "the thermometer begins to read 6 degrees too high"),
        faults.poisoning(min((rooms[1], rooms[4], *rooms), key=lambda room: _is_changing(room, start)), start + 10),
        faults.flood(rooms[2], start + 19),
        faults.intrusion(rooms[3], start + 26),
        faults.rogue_device(rooms[5], start + 30),
    ]


def _plant(seed: int, tz: tzinfo) -> Plant:
    return Plant(seed, tz, Equipment(seed, tz).outdoor)


def _is_changing(room: Room, now: float) -> bool:
    """The readings lag behind the people, so around a meeting's start or end almost any label fits them."""
    return len({room.activity(now + minutes * MINUTE) for minutes in range(-SETTLES_MINUTES, 2)}) > 1
