"""The messages that could not be used: for each topic and reason, how many there were, and the latest."""

from collections import Counter
from collections.abc import Sequence

from msgspec import json

from quadwatch.domain.rows import Rejection
from quadwatch.store.database import Database

TOPICS_PER_REASON = 100  # the latest; and as many of the most frequent, which a spray of new topics must not push out


def add(db: Database, rejections: Sequence[Rejection]) -> None:
    counts = Counter((each.reason, each.topic) for each in rejections)
    for key, rejection in {(each.reason, each.topic): each for each in rejections}.items():
        earlier = db.execute("SELECT total(count) FROM rejections WHERE reason = ? AND topic = ?", key).fetchone()[0]
        db.execute("DELETE FROM rejections WHERE reason = ? AND topic = ?", key)
        db.execute(
            "INSERT INTO rejections (reason, topic, count, body) VALUES (?, ?, ?, ?)",
            (*key, int(earlier) + counts[key], json.encode(rejection)),
        )
    for reason in {reason for reason, _ in counts}:
        own = "SELECT id FROM rejections WHERE reason = :reason ORDER BY"
        db.execute(
            f"DELETE FROM rejections WHERE id IN ({own} id DESC LIMIT -1 OFFSET :kept) "
            f"AND id IN ({own} count DESC, id DESC LIMIT -1 OFFSET :kept)",
            {"reason": reason, "kept": TOPICS_PER_REASON},
        )


def latest(db: Database) -> list[Rejection]:
    return [json.decode(body, type=Rejection) for (body,) in db.execute("SELECT body FROM rejections ORDER BY id DESC")]


def topics(db: Database, reason: str, since: float) -> list[str]:
    """Newest first."""
    found = db.execute("SELECT body FROM rejections WHERE reason = ? ORDER BY id DESC", (reason,))
    return [each.topic for (body,) in found if (each := json.decode(body, type=Rejection)).received >= since]


def by_topic(db: Database) -> list[tuple[Rejection, int]]:
    """Newest first, each with its count."""
    query = "SELECT max(id), body, sum(count) FROM rejections GROUP BY reason, topic ORDER BY 1 DESC"
    return [(json.decode(body, type=Rejection), count) for _, body, count in db.execute(query)]
