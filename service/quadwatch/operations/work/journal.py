"""What operators have done on incidents: notes, owners, acknowledgements, and what a reopened one became."""

from typing import Literal, NamedTuple

from msgspec import json

from quadwatch.domain.incidents import Incident
from quadwatch.store.database import Database

MAX_KEPT = 100_000


class Line(NamedTuple):
    time: float
    author: str
    kind: Literal["note", "owner", "reopened", "acknowledged"]
    text: str  # an empty owner is no one


def cause_of(incident: Incident) -> str:
    return json.encode(incident.conditions[0].cause.key).decode() if incident.conditions else ""


def add(db: Database, incident_id: str, cause: str, line: Line) -> None:
    added = db.execute("INSERT INTO journal VALUES (NULL, ?, ?, ?, ?, ?, ?)", (incident_id, cause, *line))
    db.execute("DELETE FROM journal WHERE number <= ?", ((added.lastrowid or 0) - MAX_KEPT,))


def of(db: Database, incident: Incident) -> list[Line]:
    """Oldest first. It includes what was written while the same trouble was part of another incident."""
    query = (
        "SELECT time, author, kind, text FROM journal WHERE incident = ? "
        "OR (cause IN (SELECT value FROM json_each(?)) AND time BETWEEN ? AND ?) ORDER BY number"
    )
    causes = json.encode([json.encode(each.cause.key).decode() for each in incident.conditions]).decode()
    values = incident.id, causes, incident.starts_at, incident.ends_at or float("inf")
    return [Line(*columns) for columns in db.execute(query, values)]


def owner(lines: list[Line]) -> str | None:
    return next((line.text or None for line in reversed(lines) if line.kind == "owner"), None)


def successor(db: Database, incident_id: str) -> str | None:
    found = db.execute("SELECT text FROM journal WHERE incident = ? AND kind = 'reopened'", (incident_id,)).fetchone()
    return str(found[0]) if found else None
