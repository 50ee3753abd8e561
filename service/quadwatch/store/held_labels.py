"""The latest labels that were held back. All of them stay in the activity log."""

from msgspec import json

from quadwatch.domain.labels import Label
from quadwatch.store.database import Database

MOST_KEPT = 10_000
_decode = json.Decoder(Label).decode


def add(db: Database, body: bytes) -> None:
    label = _decode(body)
    added = db.execute("INSERT INTO held_labels VALUES (NULL, ?, ?, ?)", (label.zone, label.principal, body))
    db.execute("DELETE FROM held_labels WHERE number <= ?", ((added.lastrowid or 0) - MOST_KEPT,))


def latest(db: Database, zone: str | None, principal: str | None, limit: int) -> list[Label]:
    """A zone includes those below it."""
    query = (
        "SELECT body FROM held_labels WHERE principal = coalesce(:principal, principal) "
        "AND (:zone IS NULL OR substr(zone || '/', 1, length(:zone) + 1) = :zone || '/') "
        "ORDER BY number DESC LIMIT :limit"
    )
    return [_decode(body) for (body,) in db.execute(query, {"zone": zone, "principal": principal, "limit": limit})]
