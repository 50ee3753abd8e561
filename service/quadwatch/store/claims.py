"""The claims of the trimmed part of the log. A device may describe itself once and never again."""

from collections.abc import Iterator
from hashlib import blake2b
from itertools import groupby

from msgspec import json, to_builtins

from quadwatch.domain.events import Described
from quadwatch.domain.meanings import Claim
from quadwatch.store.database import Database

MAX_CLAIMS = 2_000_000


def keep(db: Database, event: Described) -> None:
    """A claim replaces the last one from its source that spoke of the same things."""
    rows = [(_kind(claim), event.time, json.encode(claim)) for claim in event.claims]
    db.executemany("INSERT OR REPLACE INTO trimmed_claims VALUES (NULL, ?, ?, ?)", rows)
    first, last = db.execute("SELECT (SELECT min(id) FROM trimmed_claims), last_insert_rowid()").fetchone()
    if rows and last - first >= MAX_CLAIMS:  # only then can there be too many, and counting is slow
        surplus = db.execute("SELECT count(*) FROM trimmed_claims").fetchone()[0] - MAX_CLAIMS
        query = "DELETE FROM trimmed_claims WHERE id IN (SELECT id FROM trimmed_claims ORDER BY id LIMIT ?)"
        db.execute(query, (max(surplus, 0),))


def kept(db: Database) -> Iterator[Described]:
    """Oldest first."""
    for time, rows in groupby(db.execute("SELECT time, claim FROM trimmed_claims ORDER BY id"), lambda row: row[0]):
        yield Described(time, [json.decode(claim, type=Claim) for _, claim in rows])


def _kind(claim: Claim) -> bytes:
    spoken_of = claim.source, claim.device, claim.attribute, list(to_builtins(claim))
    return blake2b(json.encode(spoken_of), digest_size=12).digest()
