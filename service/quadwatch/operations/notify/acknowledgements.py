"""Who has taken an incident on, and which of its conditions they saw."""

from typing import NamedTuple

from msgspec import json

from quadwatch.domain.commands import Acknowledge
from quadwatch.domain.incidents import Condition, Incident, Seen
from quadwatch.operations.work import journal
from quadwatch.pipeline.output import Output
from quadwatch.store import incidents
from quadwatch.store.database import Database

MAX_KEPT = 10_000

_decode_seen = json.Decoder(Seen).decode


class Acknowledgement(NamedTuple):
    author: str
    time: float
    seen: Seen


def record_acknowledgements(db: Database, output: Output) -> None:
    for command in output.commands:
        if isinstance(command, Acknowledge) and (incident := incidents.get(db, command.incident)):
            _add(db, command, incident)


def _add(db: Database, command: Acknowledge, incident: Incident) -> None:
    """The first stands, unless its author has seen less or the new one means to take over."""
    seen, first = incident.seen() if command.seen is None else command.seen, latest(db, incident.id, command.risk)
    if (
        first
        and not command.take_over
        and all(each.is_among(first.seen) for each in _left(incident) if each.is_among(seen))
    ):
        return
    columns = incident.id, command.risk, command.author, command.time, json.encode(seen | first.seen if first else seen)
    taken_from = first.author if first and command.take_over and first.author != command.author else ""
    journal.add(db, incident.id, "", journal.Line(command.time, command.author, "acknowledged", taken_from))
    db.execute("INSERT OR REPLACE INTO acknowledgements VALUES (?, ?, ?, ?, ?)", columns)
    db.execute(
        "DELETE FROM acknowledgements WHERE incident IN "
        "(SELECT incident FROM acknowledgements ORDER BY time DESC LIMIT -1 OFFSET ?)",
        (MAX_KEPT,),
    )


def latest(db: Database, incident_id: str, risk: str) -> Acknowledgement | None:
    """None if the risk has grown since."""
    query = "SELECT author, time, seen FROM acknowledgements WHERE incident = ? AND risk = ?"
    found = db.execute(query, (incident_id, risk)).fetchone()
    return Acknowledgement(found[0], found[1], _decode_seen(found[2])) if found else None


def incident_ids(db: Database) -> set[str]:
    """Of those that have one, at any risk."""
    return {name for (name,) in db.execute("SELECT incident FROM acknowledgements")}


def unanswered(db: Database, incident: Incident) -> list[Condition]:
    taken = latest(db, incident.id, incident.risk)
    return [each for each in _left(incident) if not (taken and each.is_among(taken.seen))]


def of(db: Database, incident: Incident) -> Acknowledgement | None:
    """The one that covers the whole incident, if any."""
    return None if unanswered(db, incident) else latest(db, incident.id, incident.risk)


def _left(incident: Incident) -> list[Condition]:
    return [each for each in incident.conditions if not each.is_over]
