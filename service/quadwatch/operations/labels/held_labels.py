"""The latest labels that were held back. All of them stay in the activity log."""

from msgspec import json

from quadwatch.domain.labels import Label
from quadwatch.pipeline.pipeline import Output
from quadwatch.store.database import Database

MAX_KEPT = 10_000
_decode = json.Decoder(Label).decode


def record_held_labels(db: Database, output: Output) -> None:
    for label in output.held_labels:
        columns = label.zone, label.principal, json.encode(label)
        added = db.execute("INSERT INTO held_labels VALUES (NULL, ?, ?, ?)", columns)
        db.execute("DELETE FROM held_labels WHERE number <= ?", ((added.lastrowid or 0) - MAX_KEPT,))


def latest(db: Database, zone: str | None, principal: str | None, limit: int) -> list[Label]:
    """A zone includes those below it."""
    query = (
        "SELECT body FROM held_labels WHERE principal = coalesce(:principal, principal) "
        "AND (:zone IS NULL OR substr(zone || '/', 1, length(:zone) + 1) = :zone || '/') "
        "ORDER BY number DESC LIMIT :limit"
    )
    return [_decode(body) for (body,) in db.execute(query, {"zone": zone, "principal": principal, "limit": limit})]
