"""A small room whose activity is known, and labels for it."""

import random

from quadwatch.domain.times import DAY, HOUR, MINUTE
from support.traffic import MONDAY, message

ZONE = "site/elm/7"
LEVELS = {"empty": (430, 32), "study": (700, 45), "party": (1300, 70)}  # co2 and noise
USERS = ("ann", "bo")


def activity(time, zone=ZONE):
    """It changes every two hours from 08:00 to 18:00, UTC."""
    if not 8 <= time % DAY / HOUR < 18:
        return "empty"
    return random.Random(f"{zone} {time // (2 * HOUR)}").choice(list(LEVELS))


def reading(time, doing=None, zone=ZONE):
    rng, (co2, noise) = random.Random(time), LEVELS[doing or activity(time, zone)]
    return message(time, f"{zone}/air", {"co2": round(rng.gauss(co2, 25)), "noise": round(rng.gauss(noise, 2), 1)})


def label(time, principal, said, zone=ZONE, phone="phone"):
    return message(time, f"{zone}/{phone}/feedback", {"principal": principal, "activity": said})


def honest_days(days, start=MONDAY, zone=ZONE, words=None):
    """Readings every ten minutes; a label every twenty in working hours, and a few at night."""
    messages = []
    for step in range(int(days * DAY / (10 * MINUTE))):
        time = start + step * 10 * MINUTE
        messages.append(reading(time, zone=zone))
        if step % (2 if 8 <= time % DAY / HOUR < 18 else 30) == 0:
            said = activity(time, zone)
            messages.append(label(time + 30, random.Random(time).choice(USERS), (words or {}).get(said, said), zone))
    return messages
