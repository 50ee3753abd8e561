"""Seeded traffic whose readings go together."""

import random

from quadwatch.domain.times import DAY, HOUR
from support.traffic import MONDAY, message, times

ROOM = "campus/alder/101"
INTRUSION = MONDAY + 9 * DAY + 9 * HOUR, MONDAY + 9 * DAY + 12.5 * HOUR  # a Wednesday morning
NEVER = 0, 0


def room(days, name=ROOM, unseen=NEVER, empty=NEVER):
    """An office in use on workdays, but for the span `empty`. In the span `unseen` its motion sensor sees nobody."""
    rng, co2, messages = random.Random(name), 430.0, []
    for time in times(days):
        is_used = (time - MONDAY) // DAY % 7 < 5 and 9 <= time % DAY / HOUR < 17 and not empty[0] <= time < empty[1]
        co2 += 0.6 * (430 + 450 * is_used - co2)
        messages += [
            message(time, f"{name}/climate", {"co2": round(co2 + rng.gauss(0, 8))}),
            message(time + 1, f"{name}/lamp", {"illuminance": round(20 + 400 * is_used + rng.gauss(0, 4))}),
            message(time + 2, f"{name}/motion", {"occupancy": is_used and not unseen[0] <= time < unseen[1]}),
        ]
    return messages


def machine(days, jammed=NEVER):
    """A pump that runs only with its valve open, but for the span `jammed`."""
    messages = []
    for time in times(days):
        pump, valve = [(False, "closed"), (False, "open"), (True, "open")][int(time // HOUR % 3)]
        if jammed[0] <= time < jammed[1]:
            pump, valve = True, "closed"
        messages.append(message(time, "campus/alder/plant/unit", {"pump": pump, "valve": valve}))
    return messages
