"""A sample of the messages that could not be used: the latest few for each reason."""

from collections.abc import Sequence

from msgspec import json

from quadwatch.domain.rows import Rejection
from quadwatch.store.database import Database

KEPT_PER_REASON = 50


def add(db: Database, rejections: Sequence[Rejection]) -> None:
    for reason in sorted({rejection.reason for rejection in rejections}):
        latest = [(reason, json.encode(rejection)) for rejection in rejections if rejection.reason == reason]
        db.executemany("INSERT INTO rejections (reason, body) VALUES (?, ?)", latest[-KEPT_PER_REASON:])
        db.execute(
            "DELETE FROM rejections WHERE id IN "
            "(SELECT id FROM rejections WHERE reason = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
            (reason, KEPT_PER_REASON),
        )


def latest(db: Database) -> list[Rejection]:
    return [json.decode(body, type=Rejection) for (body,) in db.execute("SELECT body FROM rejections ORDER BY id DESC")]
