"""Splits a site's events into shares that can be judged apart.

A building is never split. Each share learns and trains by itself, which has a fixed cost, so small buildings are put
together. The shares depend on the events alone: any number of workers gives the same incidents.
"""

import pickle
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from heapq import merge
from math import inf
from operator import itemgetter
from typing import IO

from msgspec import msgpack

from quadwatch.domain.events import Entry, Event
from quadwatch.domain.names import parent
from quadwatch.inventory.aliases import WHOLE
from quadwatch.operations.inventory.snapshot import Snapshot
from quadwatch.settings import Settings
from quadwatch.store.packing import pack, unpack

SMALLEST_SHARE = 1_000_000  # rows
HELD_ROWS = 300_000  # wait in memory, to be written as one block for each building
NO_BUILDING = ""

_encode_into = msgpack.Encoder().encode_into
_decode = msgpack.Decoder(list[tuple[int, Entry]]).decode  # with each one's place among all events
_LIST = b"\xdd"  # MessagePack's mark for a list, before four bytes of its length


@dataclass(slots=True)
class _Block:
    """Entries are encoded as they come. Many that waited as objects would have left the processor's cache."""

    data: bytearray = field(default_factory=bytearray)
    entries: int = 0
    rows: int = 0
    last: float = 0.0  # the time of the last


@dataclass(frozen=True)
class Share:
    """It holds its own data, since a cluster's workers may have no disk in common with us."""

    buildings: tuple[str, ...]
    rounds: list[list[bytes]]  # stretches of time, each with a block for each building that spoke
    general: bytes  # the events that every share gets

    def events(self) -> Iterator[Event]:
        entries = (
            numbered
            for blocks in self.rounds
            for numbered in sorted([each for block in blocks for each in _decode(unpack(block))], key=itemgetter(0))
        )
        return map(itemgetter(1), merge(entries, pickle.loads(self.general), key=itemgetter(0)))


class Splitter:
    def __init__(self, settings: Settings, spool: IO[bytes]) -> None:
        self.first, self.last = inf, -inf
        self._snapshot, self._spool = Snapshot(settings), spool
        self._homes: dict[str, str] = {}  # a device stays in the building that it was first heard in
        self._rows: Counter[str] = Counter()
        self._general: list[tuple[int, Event]] = []
        self._rounds: list[dict[str, tuple[int, int]]] = []  # by building: its block's offset and length

    def take(self, events: Iterable[Event]) -> None:
        held: defaultdict[str, _Block] = defaultdict(_Block)
        homes, rows = self._homes, 0
        for numbered in enumerate(events):
            event = numbered[1]
            if type(event) is not Entry:
                self._snapshot.add([event])
                self._general.append(numbered)
                continue
            if (home := homes.get(event.device)) is None:
                home = homes[event.device] = self._building_of(event)
            block = held[home]
            if not block.entries:
                self.first = min(self.first, event.time)
            _encode_into(numbered, block.data, -1)
            block.entries, block.rows, block.last = block.entries + 1, block.rows + len(event.rows), event.time
            if (rows := rows + 1 + len(event.rows)) >= HELD_ROWS:
                self._write(held)
                held, rows = defaultdict(_Block), 0
        self._write(held)

    def groups(self) -> list[tuple[str, ...]]:
        """The buildings of each share, the largest share first."""
        groups: list[list[str]] = [[]]
        rows = 0
        for building in sorted(self._rows):
            if rows >= SMALLEST_SHARE:
                groups, rows = [*groups, []], 0
            groups[-1].append(building)
            rows += self._rows[building]
        if groups[1:] and 2 * rows < SMALLEST_SHARE:
            groups[-2:] = [groups[-2] + groups[-1]]
        return sorted((tuple(group) for group in groups if group), key=lambda g: -sum(self._rows[name] for name in g))

    def share(self, buildings: tuple[str, ...]) -> Share:
        rounds = [[self._block(*places[name]) for name in buildings if name in places] for places in self._rounds]
        return Share(buildings, rounds, pickle.dumps(self._general))

    def _building_of(self, entry: Entry) -> str:
        """A device's former name goes with its present one."""
        inventory, name = self._snapshot.inventory, self._snapshot.aliases.present(entry.device, WHOLE)[0]
        zone = inventory.zone(name, entry.zone if name == entry.device else parent(name))
        return self._homes.get(name) or inventory.place(name, zone).building or NO_BUILDING

    def _write(self, held: dict[str, _Block]) -> None:
        self._rounds.append({})
        for building, block in held.items():
            packed = pack(_LIST + block.entries.to_bytes(4) + block.data)
            self._rounds[-1][building] = self._spool.tell(), self._spool.write(packed)
            self._rows[building] += block.rows
            self.last = max(self.last, block.last)

    def _block(self, offset: int, length: int) -> bytes:
        self._spool.seek(offset)
        return self._spool.read(length)
