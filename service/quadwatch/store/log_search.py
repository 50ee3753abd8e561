"""Finds some of the log's events without reading all of them."""

from collections.abc import Collection, Iterator
from heapq import merge
from itertools import chain, islice
from math import inf
from operator import attrgetter
from typing import cast

from msgspec import json

from quadwatch.domain.events import Entry, Event
from quadwatch.store import claims, log, log_index
from quadwatch.store.database import Database, fact

FEW_DEVICES = 20  # their names are looked for in a chunk's bytes, which is quicker than decoding it


def entries(
    db: Database,
    devices: Collection[str] | None = None,
    since: float = -inf,
    until: float = inf,
    backwards: bool = False,
    containing: str = "",
) -> Iterator[tuple[int, list[Entry]]]:
    """The entries of those devices up to the log's present end, a chunk at a time, each with the chunk's position.

    The rest only saves work, and other entries may come too: `since` and `until` are the wanted rows' own times, and
    `containing` is a piece of every wanted device's name.
    """
    pieces = [json.encode(containing)[1:-1]] if containing else [log_index.ENTRY]
    if devices is not None and len(devices) <= FEW_DEVICES:
        pieces = [json.encode(name) for name in devices]
    first, last, tail = _layout(db)
    indexed = log_index.with_rows(db, first, last, devices, since, until, backwards)
    stretches = [_read(db, _unindexed(db, first)[:: -1 if backwards else 1]), _read(db, indexed)]
    for position, chunk in chain(tail[::-1], *stretches[::-1]) if backwards else chain(*stretches, tail):
        lines = _lines_with(log.lines_or_none(position, chunk), pieces)
        found = cast(list[Entry], log.decode(position, b"\n".join(lines)))
        found = [entry for entry in found if type(entry) is Entry and (devices is None or entry.device in devices)]
        yield position, found[::-1] if backwards else found


def latest(db: Database, device: str, most: int) -> list[Entry]:
    """Newest first."""
    return list(islice((entry for _, found in entries(db, [device], backwards=True) for entry in found), most))


def decisions(db: Database, up_to: int) -> Iterator[Event]:
    """All that the log has held but traffic, in the chunks up to that position: commands, models and claims."""
    first, _, tail = _layout(db)
    query = "SELECT position FROM log WHERE position < ? ORDER BY position"
    positions = [*(position for (position,) in db.execute(query, (first,))), *log_index.with_decisions(db)]

    def logged() -> Iterator[Event]:
        for position, chunk in chain(_read(db, positions), tail):
            if position <= up_to:
                yield from log.decode(position, log.without_traffic(log.lines_or_none(position, chunk)))

    return merge(claims.kept(db), logged(), key=attrgetter("time"))


def start_of_stretch(db: Database, end: int, events: int, seconds: float, size: int) -> int:
    """Where the longest stretch of whole chunks begins that reaches a position and stays within these bounds.

    `size` is in bytes as stored. The stretch holds no trimmed chunk, and at least the chunk of that position.
    """
    query = "SELECT position, last, length(events) FROM log WHERE position < ? ORDER BY position DESC"
    trimmed, oldest = int(fact(db, log.TRIMMED) or 0), -inf
    for position, last, length in db.execute(query, (end,)):
        oldest, size = max(oldest, last - seconds), size - length
        if position <= max(trimmed, end - events) or last < oldest or size < 0:
            return max(int(position), trimmed)
    return trimmed


def _layout(db: Database) -> tuple[int, int, list[tuple[int, bytes]]]:
    """The first and last position of the indexed stretch, and the chunks after it, which a gateway may yet merge."""
    packed = int(fact(db, log.PACKED) or 0)
    first, last = log_index.span(db) or (packed + 1, packed)
    return first, last, db.execute("SELECT position, events FROM log WHERE position > ? ORDER BY 1", (last,)).fetchall()


def _unindexed(db: Database, before: int) -> list[int]:
    query = "SELECT position FROM log WHERE position > ? AND position < ? ORDER BY position"
    return [position for (position,) in db.execute(query, (int(fact(db, log.TRIMMED) or 0), before))]


def _read(db: Database, positions: Iterator[int] | list[int]) -> Iterator[tuple[int, bytes]]:
    for position in positions:
        yield from db.execute("SELECT position, events FROM log WHERE position = ?", (position,)).fetchall()


def _lines_with(lines: bytes, pieces: list[bytes]) -> list[bytes]:
    """The lines of entries that hold any of the pieces."""
    if pieces == [log_index.ENTRY]:
        return [line for line in lines.splitlines() if line.startswith(log_index.ENTRY)]
    found = {}
    for piece in pieces:
        end = 0
        while (at := lines.find(piece, end)) >= 0:
            start, end = lines.rfind(b"\n", 0, at) + 1, lines.find(b"\n", at) + 1 or len(lines)
            found[start] = lines[start:end]
    return [line for _, line in sorted(found.items()) if line.startswith(log_index.ENTRY)]
