"""Messages that are committed but not yet delivered."""

from collections.abc import Iterable
from typing import NamedTuple

from quadwatch.domain.findings import Publication
from quadwatch.store.database import Database

MQTT = "mqtt"
_STATE = "state"


class Queued(NamedTuple):
    id: int
    topic: str
    payload: bytes
    retain: bool


def put(db: Database, channel: str, publication: Publication, key: str | None = None) -> int | None:
    """Its id, or None if the same key and topic are waiting already."""
    done = db.execute(
        "INSERT OR IGNORE INTO outbox (channel, key, topic, payload, retain) VALUES (?, ?, ?, ?, ?)",
        (channel, key, publication.topic, publication.payload, publication.retain),
    )
    return done.lastrowid if done.rowcount else None


def publish(db: Database, publication: Publication, key: str | None = None) -> None:
    """Queue a message below the gateway's prefix, inside a transaction."""
    put(db, MQTT, publication, key)


def publish_state(db: Database, publication: Publication) -> None:
    """For a topic of which only the latest message matters: it takes the place of one that is still waiting."""
    db.execute("DELETE FROM outbox WHERE channel = ? AND key = ? AND topic = ?", (MQTT, _STATE, publication.topic))
    put(db, MQTT, publication, _STATE)


def move(db: Database, channel: str, to: str) -> None:
    db.execute("UPDATE outbox SET channel = ? WHERE channel = ?", (to, channel))


def waiting(db: Database, channel: str, after: int = 0, most: int = 100) -> list[Queued]:
    query = "SELECT id, topic, payload, retain FROM outbox WHERE channel = ? AND id > ? ORDER BY id LIMIT ?"
    return [Queued(*columns) for columns in db.execute(query, (channel, after, most))]


def remove(db: Database, outbox_ids: Iterable[int]) -> None:
    db.executemany("DELETE FROM outbox WHERE id = ?", ((outbox_id,) for outbox_id in outbox_ids))


def sizes(db: Database) -> dict[str, int]:
    return dict(db.execute("SELECT channel, count(*) FROM outbox GROUP BY channel"))
