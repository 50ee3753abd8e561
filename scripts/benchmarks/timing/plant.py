"""Buildings with air handlers, boxes, a chiller and a boiler, under the names that a controller gives their points.

The readings follow from the hour alone. One box in a hundred has a reheat valve that passes.
"""

import json
import math
import random
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache

from quadwatch.domain.rows import Message
from quadwatch.domain.times import DAY, HOUR

BOXES, AIR_HANDLERS = 44, 4  # in a building
PIECES = BOXES + AIR_HANDLERS + 2
FAULTY_EVERY = 100  # boxes
LARGE = 5_000  # pieces
BODIES = 50  # different ones for each kind at any moment

Points = dict[str, float]
Read = Callable[[float, bool, Callable[[float, float], float]], Points]  # the day's curve, whether in use, and noise


def air_handler(day, runs, near):
    mixed = near(23 + day, 0.1)
    air = {
        "DA-T": near(13, 0.1) if runs else mixed,
        "MA-T": mixed,
        "RA-T": near(22.5, 0.1),
        "OA-T": near(26 + 4 * day, 0.1),
    }
    coils = {"HTG-O": 0, "CLG-O": runs * near(55 + 10 * day, 1), "OAD-O": 20 * runs, "DAT-SP": 13}
    fan = {"SF-C": int(runs), "SF-S": int(runs), "SF-O": runs * near(65 + 10 * day, 1), "OCC-C": int(runs)}
    return air | coils | fan | {"DA-P": runs * near(250, 4), "DAP-SP": 250}


def box(day, runs, near):
    wanted = runs * round(300 + 100 * day)
    air = {"ZN-T": near(22.2 + 0.4 * day, 0.1), "ZN-SP": 22, "DA-T": near(13.5 if runs else 22, 0.1), "HTG-O": 0}
    return air | {"SA-F": runs * near(wanted, 6), "SAFLOW-SP": wanted, "DPR-O": runs * near(45 + 15 * day, 1)}


def faulty_box(day, runs, near):
    return box(day, runs, near) | {"DA-T": near(26 if runs else 22, 0.1)}


def chiller(day, runs, near):
    return {"CH-C": 1, "CH-S": 1, "CHWS-T": near(6.5, 0.15), "CHWR-T": near(11 + day, 0.15), "CHWS-SP": 6.5}


def boiler(day, runs, near):
    return {"BLR-C": 1, "BLR-S": 1, "HWS-T": near(50, 0.5), "HWR-T": near(45, 0.5), "HWS-SP": 50}


@cache
def _units(pieces: int) -> list[tuple[str, Read]]:
    kinds = [("plant/CH-1", chiller), ("plant/BLR-1", boiler)]
    kinds += [(f"roof/AHU-{n + 1}", air_handler) for n in range(AIR_HANDLERS)]
    kinds += [(f"{101 + n}/AHU-{n % AIR_HANDLERS + 1}_VAV-{101 + n}", box) for n in range(BOXES)]
    units = [(f"campus/hall{n // PIECES}/{kinds[n % PIECES][0]}", kinds[n % PIECES][1]) for n in range(pieces)]
    return [(name, faulty_box if n % FAULTY_EVERY == PIECES - 1 else read) for n, (name, read) in enumerate(units)]


def _points(read: Read, when: float, rng: random.Random) -> Points:
    day, runs = math.sin(2 * math.pi * (when / DAY - 0.375)), 6 <= when % DAY / HOUR < 19
    return read(day, runs, lambda value, noise: round(rng.gauss(value, noise), 1))


def series_of(pieces: int) -> int:
    counts = Counter(read for _, read in _units(pieces))
    return sum(count * len(_points(read, 0, random.Random(0))) for read, count in counts.items())


def as_devices(pieces: int, when: float) -> list[tuple[str, bytes]]:
    """A message of JSON from each piece."""
    rng, units = random.Random(when), _units(pieces)
    kinds = dict.fromkeys(read for _, read in units)
    bodies = {read: [json.dumps(_points(read, when, rng)).encode() for _ in range(BODIES)] for read in kinds}
    return [(name, rng.choice(bodies[read])) for name, read in units]


@cache
def _topics(pieces: int) -> list[tuple[str, Read, str]]:
    return [(f"{name}/{key}", read, key) for name, read in _units(pieces) for key in _points(read, 0, random.Random(0))]


def as_points(pieces: int, when: float) -> list[tuple[str, bytes]]:
    """The same readings, one to a topic."""
    sent = as_devices(pieces, when)
    return [(f"{name}/{key}", str(value).encode()) for name, body in sent for key, value in json.loads(body).items()]


def point(number: int, when: float, rng: random.Random) -> tuple[str, bytes]:
    """A `Voice` for the topics of the large site."""
    topic, read, key = _topics(LARGE)[number]
    return topic, str(_points(read, when, rng)[key]).encode()


Style = Callable[[int, float], list[tuple[str, bytes]]]


def past(style: Style, pieces: int, start: float, end: float, every: float) -> Iterator[Message]:
    """The pieces take turns, evenly spread over each round."""
    for number in range(int((end - start) / every)):
        sent = style(pieces, when := start + number * every)
        yield from (Message(when + every * n / len(sent), *each) for n, each in enumerate(sent))
