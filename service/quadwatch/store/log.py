"""The activity log: every event, in order."""

from collections.abc import Iterator, Sequence

from msgspec import json

from quadwatch.domain.events import Entry, Event
from quadwatch.store.database import Database

PAGE = 5_000
_encode = json.Encoder().encode
_decode = json.Decoder(Event).decode


def append(db: Database, events: Sequence[Event]) -> None:
    records = [(event.time, event.receipt if type(event) is Entry else 0, _encode(event)) for event in events]
    db.executemany("INSERT INTO log (time, receipt, event) VALUES (?, ?, ?)", records)


def end(db: Database) -> int:
    return int(db.execute("SELECT max(position) FROM log").fetchone()[0] or 0)


def pages(db: Database, after: int = 0) -> Iterator[list[Event]]:
    """The events up to the present end. No read stays open between pages."""
    last = end(db)
    query = "SELECT position, event FROM log WHERE position > ? AND position <= ? ORDER BY position LIMIT ?"
    while records := db.execute(query, (after, last, PAGE)).fetchall():
        after = records[-1][0]
        yield [_decode(event) for _, event in records]


def receipts(db: Database, after: int, most: int) -> list[int]:
    """The latest receipts, oldest first."""
    query = "SELECT receipt FROM log WHERE position > ? AND receipt != 0 ORDER BY position DESC LIMIT ?"
    return [receipt for (receipt,) in db.execute(query, (after, most))][::-1]
