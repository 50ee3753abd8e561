"""Sorts records by time in bounded memory: sorted runs wait in a nameless temporary file, and are then merged."""

import heapq
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from operator import attrgetter
from typing import IO

from msgspec import msgpack

from quadwatch.domain.times import DAY
from quadwatch.ingest.recordings.record import Record

RUN_BYTES = 16 << 20
BLOCK_BYTES = 32 << 10  # what a merge holds of each run
_time = attrgetter("time")
_encode, _decode = msgpack.Encoder().encode, msgpack.Decoder(list[Record]).decode


class Sorter:
    """Records of equal time keep their order."""

    def __init__(self, spool: IO[bytes]) -> None:
        self.days: Counter[int] = Counter()  # how many records each day has, once `sorted` is called
        self._spool = spool
        self._held: list[Record] = []
        self._held_bytes = 0
        self._runs: list[list[tuple[int, int]]] = []  # each block's offset and length
        self._run_end = 0.0

    def add(self, records: list[Record]) -> None:
        self._held += records
        self._held_bytes += sum(
            [len(record.payload) + len(record.topic) + 120 * len(record.rows or "1") for record in records]
        )
        if self._held_bytes >= RUN_BYTES:
            self._spill()

    def sorted(self) -> Iterator[Record]:
        if not self._runs:
            self._sort()
            return iter(self._held)
        self._spill()
        runs = [chain.from_iterable(map(self._block, run)) for run in self._runs]
        return runs[0] if len(runs) == 1 else heapq.merge(*runs, key=_time)

    def _sort(self) -> None:
        held, start = self._held, 0
        held.sort(key=_time)
        while start < len(held):
            day = int(held[start].time // DAY)
            end = bisect_left(held, (day + 1) * DAY, start, key=_time)
            self.days[day] += end - start
            start = end

    def _spill(self) -> None:
        if not (held := self._held):
            return
        self._sort()
        if not self._runs or held[0].time < self._run_end:
            self._runs.append([])
        step = max(1, len(held) * BLOCK_BYTES // self._held_bytes)
        for start in range(0, len(held), step):
            self._runs[-1].append((self._spool.tell(), self._spool.write(_encode(held[start : start + step]))))
        self._run_end, self._held, self._held_bytes = held[-1].time, [], 0

    def _block(self, place: tuple[int, int]) -> list[Record]:
        self._spool.seek(place[0])
        return _decode(self._spool.read(place[1]))
