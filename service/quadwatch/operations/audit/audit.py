"""The audit log. An entry's hash is the SHA-256 of the JSON array [hash before, number, time, kind, author, detail]."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any, NamedTuple

from msgspec import DecodeError, Struct, json

from quadwatch.domain.times import iso
from quadwatch.store.database import Database, fact, set_fact

HEAD = "audit_head"


class Head(Struct, frozen=True):
    number: int = 0
    hash: str = "0" * 64


class Entry(NamedTuple):
    number: int
    time: str
    kind: str
    author: str
    detail: str  # JSON
    hash: str

    def public(self) -> dict[str, Any]:
        try:
            detail = json.decode(self.detail, type=dict)
        except DecodeError:  # an edited entry must still be readable
            detail = {"text": str(self.detail)}
        return self._asdict() | {"detail": detail}


def head(db: Database) -> Head:
    """It is kept apart from the entries, so that a cut tail stays a gap when more are added."""
    try:
        return json.decode(fact(db, HEAD) or "", type=Head)
    except DecodeError:
        return _last(db)


def append(db: Database, time: float, kind: str, author: str, detail: dict[str, Any]) -> None:
    """Inside the transaction that makes the change."""
    before = max(head(db), _last(db), key=lambda end: end.number)
    fields = before.number + 1, iso(time), kind, author, json.encode(detail).decode()
    entry = Entry(*fields, _hash(before.hash, fields))
    db.execute("INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?)", entry)
    set_fact(db, HEAD, json.encode(Head(entry.number, entry.hash)).decode())


def latest(db: Database, limit: int, before: int | None = None) -> list[Entry]:
    query = "SELECT * FROM audit WHERE number < coalesce(?, 1e18) ORDER BY number DESC LIMIT ?"
    return [Entry(*columns) for columns in db.execute(query, (before, limit))]


def problems(db: Database, saved: Iterable[Head] = ()) -> Iterator[str]:
    """Call it inside a transaction, so that the head and the entries are of one moment."""
    heads: dict[int, set[str]] = {}
    for known in (head(db), *saved):
        heads.setdefault(known.number, set()).add(known.hash)
    before = Head()
    for columns in db.execute("SELECT * FROM audit ORDER BY number"):
        entry = Entry(*columns)
        if entry.number > before.number + 1:
            yield f"{_span(before.number + 1, entry.number - 1)} removed"
        elif entry.hash != _hash(before.hash, entry[:-1]):
            yield f"entry {entry.number} was edited, or the hash before it was"
        elif heads.get(entry.number, {entry.hash}) != {entry.hash}:
            yield f"entry {entry.number} differs from a saved head: the chain was rewritten at or before it"
        before = Head(entry.number, entry.hash)
    if max(heads) > before.number:
        yield f"{_span(before.number + 1, max(heads))} removed from the end"
    elif head(db).number < before.number:
        yield f"{_span(head(db).number + 1, before.number)} added by something else"


def _last(db: Database) -> Head:
    return Head(
        *db.execute("SELECT number, CAST(hash AS TEXT) FROM audit ORDER BY number DESC LIMIT 1").fetchone() or ()
    )


def _hash(before: str, fields: tuple[object, ...]) -> str:
    return sha256(json.encode([before, *fields])).hexdigest()


def _span(first: int, last: int) -> str:
    return f"entry {first} was" if first == last else f"entries {first} to {last} were"
