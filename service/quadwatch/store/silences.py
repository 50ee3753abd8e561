"""The silences in force."""

from msgspec import json

from quadwatch.domain.silences import Silence
from quadwatch.store.database import Database

MOST_SILENCES = 500
_decode = json.Decoder(Silence).decode


def add(db: Database, silence: Silence) -> None:
    db.execute("DELETE FROM silences WHERE ends_at <= ?", (silence.starts_at,))
    db.execute("INSERT OR REPLACE INTO silences VALUES (?, ?, ?)", (silence.id, silence.ends_at, json.encode(silence)))


def remove(db: Database, silence_id: str) -> None:
    db.execute("DELETE FROM silences WHERE id = ?", (silence_id,))


def active(db: Database, now: float) -> list[Silence]:
    """The first to end comes first."""
    query = "SELECT body FROM silences WHERE ends_at > ? ORDER BY ends_at, id"
    return [_decode(body) for (body,) in db.execute(query, (now,))]
