"""The activity log: every event, in order.

A commit adds one plain chunk, which costs the same however long the log is. Once the plain chunks hold enough
events to compress well, they become one packed chunk.
"""

import logging
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, reduce
from importlib import import_module
from math import inf
from operator import or_
from typing import Any

from msgspec import MsgspecError, json

from quadwatch.domain.events import Described, Event, Logged
from quadwatch.domain.operations import modules_named
from quadwatch.store import claims, log_index
from quadwatch.store.database import Database, fact, set_fact
from quadwatch.store.packing import Damaged, pack, unpack

logger = logging.getLogger(__name__)

CHUNK_EVENTS = 1_000
PACKED, TRIMMED = "packed", "trimmed"
_PLAIN = b"["
_encode = json.Encoder().encode_lines


@cache
def _decoder() -> json.Decoder[Any]:
    """For the tagged union of all events. Each package in `operations` may add commands to it."""
    for module in ("commands", "verdicts"):
        import_module(f"quadwatch.domain.{module}")
    modules_named("commands")
    kinds = [Logged]
    for kind in kinds:
        kinds += kind.__subclasses__()
    return json.Decoder(reduce(or_, (kind for kind in kinds if kind.__struct_config__.tag)))


def append(db: Database, events: Sequence[Event]) -> None:
    if not events:
        return
    position, first, lines = end(db) + len(events), events[0].time, _encode(events)
    packed = int(fact(db, PACKED) or 0)
    if position - packed >= CHUNK_EVENTS:
        plain = db.execute("SELECT first, events FROM log WHERE position > ? ORDER BY position", (packed,)).fetchall()
        first = plain[0][0] if plain else first
        earlier = b"".join(chunk for _, chunk in plain)
        _index(db, position, earlier, events)
        lines = pack(earlier + lines)
        db.execute("DELETE FROM log WHERE position > ?", (packed,))
        set_fact(db, PACKED, position)
    db.execute("INSERT INTO log VALUES (?, ?, ?, ?)", (position, first, events[-1].time, lines))


def end(db: Database) -> int:
    return int(db.execute("SELECT max(position) FROM log").fetchone()[0] or 0)


def pages(
    db: Database, after: int = 0, since: float = -inf, until: float = inf, up_to: int | None = None
) -> Iterator[list[Event]]:
    """The events up to the present end, received between the two times. No read stays open between pages."""
    stop = end(db) if up_to is None else up_to
    after = max(after, _last_before(db, since, stop))
    query = "SELECT position, first, last, events FROM log WHERE position > ? AND last >= ? ORDER BY position LIMIT 1"
    while after < stop and (chunk := db.execute(query, (after, since)).fetchone()):
        position, first, last, data = chunk
        if first > until:
            return
        events = decode(position, lines_or_none(position, data))
        start = position - len(events)  # chunks are merged while we read, so one may reach past either end
        events = events[max(after - start, 0) : max(stop - start, 0)]
        yield events if since <= first and last <= until else [e for e in events if since <= e.time <= until]
        after = position


def _last_before(db: Database, time: float, stop: int) -> int:
    """A position up to which every event is older. Times never fall, so it is found by halving."""
    query = "SELECT last FROM log WHERE position > ? ORDER BY position LIMIT 1"
    return bisect_left(range(stop), time, key=lambda at: db.execute(query, (at,)).fetchone()[0]) if time > -inf else 0


def lines_of(chunk: bytes) -> bytes:
    return chunk if chunk[:1] == _PLAIN else unpack(chunk)


def lines_or_none(position: int, chunk: bytes) -> bytes:
    try:
        return lines_of(chunk)
    except (Damaged, TypeError) as error:
        logger.error("Skipping the activity log up to event %d: %s", position, error)
        return b""


def decode(position: int, lines: bytes) -> list[Event]:
    """An event that cannot be read costs no other."""
    with suppress(MsgspecError):
        return _decoder().decode_lines(lines)
    events = []
    for line in lines.splitlines():
        try:
            events.append(_decoder().decode(line))
        except MsgspecError as error:
            logger.error("Skipping an event of the activity log before event %d: %s", position, error)
    return events


def without_traffic(lines: bytes) -> bytes:
    return b"".join([line for line in lines.splitlines(True) if not line.startswith(log_index.TRAFFIC)])


def index_older(db: Database) -> bool:
    """Index one more chunk of those that an earlier version wrote. Answers whether there was one."""
    before = (log_index.span(db) or (int(fact(db, PACKED) or 0) + 1,))[0]
    query = "SELECT position, events FROM log WHERE position > ? AND position < ? ORDER BY position DESC LIMIT 1"
    if chunk := db.execute(query, (int(fact(db, TRIMMED) or 0), before)).fetchone():
        _index(db, chunk[0], lines_or_none(*chunk))
    return bool(chunk)


def _index(db: Database, position: int, lines: bytes, more: Sequence[Event] = ()) -> None:
    try:
        log_index.add(db, position, lines, more)
    except MsgspecError:  # a plain chunk has no checksum, and its damage must not stop every later commit
        log_index.add(db, position, _encode(decode(position, lines)), more)


def oldest(db: Database, up_to: int) -> tuple[int, float] | None:
    """The position and last time of the first chunk that `trim` could take without passing `up_to`."""
    query = "SELECT position, last FROM log WHERE position > ? AND position <= ? ORDER BY position LIMIT 1"
    up_to = min(up_to, int(fact(db, PACKED) or 0), end(db) - 1)
    found: tuple[int, float] | None = db.execute(query, (int(fact(db, TRIMMED) or 0), up_to)).fetchone()
    return found


def trim(db: Database, position: int) -> None:
    """Drop a chunk's traffic. The rest is kept for ever, since what operators decided cannot be learned again."""
    (data,) = db.execute("SELECT events FROM log WHERE position = ?", (position,)).fetchone()
    kept = b""
    for line in without_traffic(lines_or_none(position, data)).splitlines(True):
        if events := [event for event in decode(position, line) if isinstance(event, Described)]:
            claims.keep(db, events[0])
        else:
            kept += line
    log_index.remove(db, position)
    if kept:
        db.execute("UPDATE log SET events = ? WHERE position = ?", (kept, position))
    else:
        db.execute("DELETE FROM log WHERE position = ?", (position,))
    set_fact(db, TRIMMED, position)
