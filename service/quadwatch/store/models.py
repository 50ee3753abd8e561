"""Training runs and the models that they gave."""

from typing import Any

from msgspec import Struct, json

from quadwatch.domain.models import TrainingRequest, TrainingResult
from quadwatch.store.database import Database
from quadwatch.store.packing import pack, unpack


class Run(Struct, frozen=True):
    name: str
    job: str
    time: float
    cause: str
    outcome: str
    reason: str
    figures: dict[str, Any]


def add(db: Database, prefix: str, request: TrainingRequest, result: TrainingResult) -> str:
    """Record a run and return its name."""
    earlier = db.execute("SELECT count(*) FROM models WHERE job = ?", (request.job,)).fetchone()[0]
    name = f"{prefix}-{earlier + 1}"
    db.execute(
        "INSERT INTO models VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            name,
            request.job,
            request.time,
            request.reason,
            result.outcome,
            result.reason,
            json.encode(result.figures).decode(),
            result.artifact and pack(result.artifact),
        ),
    )
    return name


def artifact(db: Database, name: str) -> bytes:
    found = db.execute("SELECT artifact FROM models WHERE name = ?", (name,)).fetchone()
    if not found or not found[0]:
        raise LookupError(f"no model {name} is stored")
    return unpack(found[0])


def runs(db: Database) -> list[Run]:
    """Newest first."""
    query = "SELECT name, job, time, cause, outcome, reason, figures FROM models ORDER BY number DESC"
    return [
        Run(name, job, time, cause, outcome, reason, json.decode(figures))
        for name, job, time, cause, outcome, reason, figures in db.execute(query)
    ]
