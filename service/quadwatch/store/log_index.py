"""Says which chunks of the log are worth opening, so that a search costs little more than what it finds."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from msgspec import Raw, Struct, json

from quadwatch.domain.events import Entry, Event, Link, Loss, Neighbour, Recalled, Rejected, Start, Tick
from quadwatch.store import bloom
from quadwatch.store.database import Database

LISTED_AT_ONCE = 1_000
_TRAFFIC_KINDS = (Entry, Recalled, Rejected, Tick, Start, Link, Loss, Neighbour)
TRAFFIC = tuple(f'["{kind.__struct_config__.tag}",'.encode() for kind in _TRAFFIC_KINDS)
ENTRY = TRAFFIC[0]  # how the line of such an event starts


class _Row(Struct, array_like=True, gc=False):
    timestamp: float


class _Entry(Struct, array_like=True, gc=False, tag=Entry.__struct_config__.tag):
    """As much of an entry as is indexed."""

    time: float
    topic: Raw
    device: str
    zone: Raw
    family: Raw
    size: int
    rows: list[_Row]


_decode = json.Decoder(_Entry).decode_lines


def add(db: Database, position: int, lines: bytes, more: Sequence[Event] = ()) -> None:
    """`more` are the chunk's other events, which are still at hand and need not be read from their lines."""
    each = lines.splitlines()
    entries: list[_Entry | Entry] = [event for event in more if type(event) is Entry]
    entries += _decode(b"\n".join([line for line in each if line.startswith(ENTRY)]))
    has_decisions = len(entries) < len(each) + len(more) and not (
        all(line.startswith(TRAFFIC) for line in each) and all(type(event) in _TRAFFIC_KINDS for event in more)
    )
    times = np.fromiter([row.timestamp for entry in entries for row in entry.rows], np.float64)
    span = (float(times.min()), float(times.max())) if len(times) else (None, None)
    devices = bloom.of({entry.device for entry in entries})
    db.execute("INSERT INTO log_index VALUES (?, ?, ?, ?, ?)", (position, *span, has_decisions, devices))


def remove(db: Database, position: int) -> None:
    db.execute("DELETE FROM log_index WHERE position = ?", (position,))


def span(db: Database) -> tuple[int, int] | None:
    """The positions of the first and the last chunk that are indexed. So are all between them."""
    query = "SELECT (SELECT min(position) FROM log_index), (SELECT max(position) FROM log_index)"
    first, last = db.execute(query).fetchone()
    return None if first is None else (first, last)


def with_decisions(db: Database) -> list[int]:
    return [position for (position,) in db.execute("SELECT position FROM log_index WHERE has_decisions ORDER BY 1")]


def with_rows(
    db: Database, first: int, last: int, devices: Collection[str] | None, since: float, until: float, backwards: bool
) -> Iterator[int]:
    """The chunks between two positions that may hold rows of those devices and times."""
    digests = [bloom.digest(name) for name in devices or ()]
    query = (
        "SELECT position, devices FROM log_index WHERE position BETWEEN ? AND ? AND latest >= ? AND earliest <= ? "
        f"ORDER BY position {'DESC' if backwards else 'ASC'} LIMIT {LISTED_AT_ONCE}"
    )
    while listed := db.execute(query, (first, last, since, until)).fetchall():
        for position, names in listed:
            if devices is None or any(bloom.may_hold(names, digest) for digest in digests):
                yield position
        first, last = (first, listed[-1][0] - 1) if backwards else (listed[-1][0] + 1, last)
