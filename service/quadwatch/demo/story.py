"""What the demo stages, and when."""

from quadwatch.demo import faults
from quadwatch.demo.campus import Campus
from quadwatch.demo.faults import Fault
from quadwatch.domain.times import DAY, HOUR

PAST = 7 * DAY + 6 * HOUR  # a new device is news only after a week without one


def earlier(campus: Campus, now: float) -> list[Fault]:
    """Faults that take too long to watch."""
    return [faults.power_cut(campus.rooms[5], now - 9 * HOUR, lasts=2 * HOUR)]


def live(campus: Campus, start: float) -> list[Fault]:
    rooms = campus.rooms
    return [
        faults.offset(rooms[0], start + 1, "temperature", 11, "the room overheats"),
        faults.poisoning(rooms[1], start + 6),
        faults.flood(rooms[2], start + 15),
        faults.intrusion(rooms[3], start + 22),
        faults.rogue_device(rooms[5], start + 26),
        faults.offset(rooms[4], start + 30, "co2", 4000, "a gas cylinder leaks carbon dioxide"),
    ]
