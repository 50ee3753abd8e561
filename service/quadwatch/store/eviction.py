"""Chooses what the history loses when it has to shrink.

The oldest readings go, unless one device holds an outsize share. Then its own oldest readings go first. Shares are
estimated from a sample of the chunks, so keeping count costs nothing while there is room.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from heapq import nsmallest
from math import inf
from random import Random

import numpy as np
from msgspec import json

from quadwatch.store import history, series
from quadwatch.store.database import Database

OUTSIZE_SHARE, TIMES_THE_OTHERS = 0.15, 4  # of the history's bytes, and of the other devices' mean: it must pass both
LOOK_AGAIN_AFTER = 0.02  # of the history's bytes have gone
MEASURED, OPENED = 1_000, 128  # chunks; the second sample is drawn from the first by size
QUEUED = 50  # chunks
NAMELESS = ""  # the series of forgotten devices count as one device's

Place = tuple[float, int]  # a chunk's last time and its id


@dataclass(frozen=True)
class Hog:
    device: str
    numbers: list[int]


class Evictor:
    def __init__(self) -> None:
        self._hog: Hog | None = None
        self._may_free = 0.0  # bytes, before the next look
        self._queue: list[Place] = []  # the hog's next chunks, the oldest last
        self._reached: dict[str, Place] = {}  # by device

    def evict(self, db: Database) -> None:
        """Free a little. Not with an empty history."""
        size = history.size(db)
        if self._may_free <= 0:
            self._hog, self._may_free, self._queue = _find_hog(db), LOOK_AGAIN_AFTER * size, []
        if self._hog and not self._queue:
            self._queue = _next_chunks(db, self._hog, self._reached.get(self._hog.device, (-inf, 0)))
            if not self._queue:
                self._reached.pop(self._hog.device, None)
                self._hog = None
        if self._hog:
            place = self._reached[self._hog.device] = self._queue.pop()
            history.remove(db, place[1], self._hog.numbers)
        else:
            db.execute("DELETE FROM history WHERE id = (SELECT min(id) FROM history)")
        self._may_free -= size - history.size(db)


def _find_hog(db: Database) -> Hog | None:
    shares = _shares_of_series(db)
    query = "SELECT number, device FROM known_attributes WHERE number IN (SELECT value FROM json_each(?))"
    owners = dict(db.execute(query, (json.encode(list(shares)).decode(),)))
    by_device: defaultdict[str, float] = defaultdict(float)
    for number, share in shares.items():
        by_device[owners.get(number, NAMELESS)] += share
    device, share = max(by_device.items(), key=lambda item: item[1], default=(NAMELESS, 0.0))
    if share <= OUTSIZE_SHARE:
        return None
    if device == NAMELESS:
        return Hog(device, [number for number in shares if number not in owners])
    others = db.execute("SELECT count(DISTINCT device) FROM known_attributes WHERE number >= 0").fetchone()[0] - 1
    if share * others <= TIMES_THE_OTHERS * (1 - share):
        return None
    return Hog(device, [each.number for each in series.find(db, device) if each.number is not None])


def _shares_of_series(db: Database) -> dict[int, float]:
    first, last = db.execute("SELECT (SELECT min(id) FROM history), (SELECT max(id) FROM history)").fetchone()
    chance, ids = Random(first + last), range(first, last + 1)
    query = "SELECT id, length(readings) FROM history WHERE id IN (SELECT value FROM json_each(?))"
    sizes = dict(db.execute(query, (json.encode([first, *chance.sample(ids, min(MEASURED, len(ids)))]).decode(),)))
    shares: defaultdict[int, float] = defaultdict(float)
    for chunk, draws in Counter(chance.choices(list(sizes), list(sizes.values()), k=OPENED)).items():
        numbers, counts = np.unique(history.numbers_in(db, chunk), return_counts=True)
        for number, part in zip(numbers.tolist(), (counts / counts.sum()).tolist(), strict=True):
            shares[number] += part * draws / OPENED
    return shares


def _next_chunks(db: Database, hog: Hog, after: Place) -> list[Place]:
    query = "SELECT last, id FROM history WHERE shard = ? AND (last, id) > (?, ?) ORDER BY last, id LIMIT ?"
    shards = {number // history.SERIES_PER_SHARD for number in hog.numbers}
    places = (place for shard in shards for place in db.execute(query, (shard, *after, QUEUED)))
    return nsmallest(QUEUED, places)[::-1]
