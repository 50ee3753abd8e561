"""The audit log. An entry's hash is the SHA-256 of the JSON array [hash before, number, time, kind, author, detail]."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import reduce
from hashlib import sha256
from typing import Any, NamedTuple

from msgspec import DecodeError, Struct, json

from quadwatch.domain.times import DAY, iso
from quadwatch.store.database import Database, fact, set_fact

HEAD, LAST_CUT = "audit_head", "audit_last_cut"  # facts; the second is the number of the entry that records it
CUT_KIND = "audit_cut"
NEVER_CUT_FOR = 30 * DAY  # so that a cut cannot be forged to hide anything recent from a saved head


class Head(Struct, frozen=True):
    number: int = 0
    hash: str = "0" * 64


class Cut(Head, frozen=True):
    """Up to this head, only some entries are left. `kept` is their digest."""

    kept: str = ""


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


def last_cut(db: Database) -> Cut:
    query = "SELECT detail FROM audit WHERE number = ? AND kind = ?"
    for (detail,) in db.execute(query, (fact(db, LAST_CUT), CUT_KIND)).fetchall():
        with suppress(DecodeError):
            return json.decode(detail, type=Cut)
    return Cut()


def digest(before: str, entry: Entry) -> str:
    return _hash(before, entry)


def problem_with(entry: Entry, before: Head) -> str | None:
    if entry.number > before.number + 1:
        return f"{_span(before.number + 1, entry.number - 1)} removed"
    if entry.hash != _hash(before.hash, entry[:-1]):
        return f"entry {entry.number} was edited, or the hash before it was"
    return None


def problems(db: Database, saved: Iterable[Head] = (), advance: Callable[[], None] = lambda: None) -> Iterator[str]:
    """Call it inside a transaction, so that the head and the entries are of one moment."""
    heads: dict[int, set[str]] = {}
    for known in (head(db), *saved):
        heads.setdefault(known.number, set()).add(known.hash)
    cut = last_cut(db)
    yield from _problems_of_cut(db, cut)
    before = Head(cut.number, cut.hash)
    for columns in db.execute("SELECT * FROM audit WHERE number > ? ORDER BY number", (cut.number,)):
        entry = Entry(*columns)
        if problem := problem_with(entry, before):
            yield problem
        elif heads.get(entry.number, {entry.hash}) != {entry.hash}:
            yield f"entry {entry.number} differs from a saved head: the chain was rewritten at or before it"
        before = Head(entry.number, entry.hash)
        advance()
    if max(heads) > before.number:
        yield f"{_span(before.number + 1, max(heads))} removed from the end"
    elif head(db).number < before.number:
        yield f"{_span(head(db).number + 1, before.number)} added by something else"


def _problems_of_cut(db: Database, cut: Cut) -> Iterator[str]:
    left = (Entry(*row) for row in db.execute("SELECT * FROM audit WHERE number <= ? ORDER BY number", (cut.number,)))
    if reduce(digest, left, "") != cut.kept:
        yield f"an entry up to {cut.number}, where the log was cut, was edited, removed or added"
    following = db.execute("SELECT time FROM audit WHERE number = ?", (cut.number + 1,)).fetchone()
    if cut.number and following and str(following[0]) > iso(time.time() - NEVER_CUT_FOR):
        yield f"the log was cut at entry {cut.number}, which is more recent than the gateway ever cuts"


def _last(db: Database) -> Head:
    return Head(
        *db.execute("SELECT number, CAST(hash AS TEXT) FROM audit ORDER BY number DESC LIMIT 1").fetchone() or ()
    )


def _hash(before: str, fields: tuple[object, ...]) -> str:
    return sha256(json.encode([before, *fields])).hexdigest()


def _span(first: int, last: int) -> str:
    return f"entry {first} was" if first == last else f"entries {first} to {last} were"
