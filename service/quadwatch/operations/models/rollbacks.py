"""Who put an earlier model back in use, and why, as the audit log has it."""

from typing import NamedTuple

from quadwatch.domain.events import GATEWAY
from quadwatch.store.database import Database

SHOWN = 50


class Rollback(NamedTuple):
    time: str
    author: str
    model: str
    reason: str


def latest(db: Database) -> list[Rollback]:
    query = (
        "SELECT time, author, json_extract(detail, '$.model'), json_extract(detail, '$.reason') FROM audit "
        "WHERE kind = 'model' AND author != ? AND json_valid(detail) ORDER BY number DESC LIMIT ?"
    )
    return [Rollback(*map(str, columns)) for columns in db.execute(query, (GATEWAY, SHOWN))]
