"""Messages that are committed but not yet delivered."""

from collections.abc import Iterable
from typing import NamedTuple

from quadwatch.domain.findings import Publication
from quadwatch.store.database import Database

MQTT = "mqtt"


class Queued(NamedTuple):
    id: int
    topic: str
    payload: bytes
    retain: bool


def put(db: Database, channel: str, publication: Publication, key: str | None = None) -> None:
    db.execute(
        "INSERT OR IGNORE INTO outbox (channel, key, topic, payload, retain) VALUES (?, ?, ?, ?, ?)",
        (channel, key, publication.topic, publication.payload, publication.retain),
    )


def publish(db: Database, publication: Publication, key: str | None = None) -> None:
    """Queue a message below the gateway's prefix, inside a transaction."""
    put(db, MQTT, publication, key)


def waiting(db: Database, channel: str, after: int = 0, most: int = 100) -> list[Queued]:
    query = "SELECT id, topic, payload, retain FROM outbox WHERE channel = ? AND id > ? ORDER BY id LIMIT ?"
    return [Queued(*columns) for columns in db.execute(query, (channel, after, most))]


def remove(db: Database, outbox_ids: Iterable[int]) -> None:
    db.executemany("DELETE FROM outbox WHERE id = ?", ((outbox_id,) for outbox_id in outbox_ids))


def sizes(db: Database) -> dict[str, int]:
    return dict(db.execute("SELECT channel, count(*) FROM outbox GROUP BY channel"))
