"""Format 1 stored incidents without conditions: their evidence tells what those were. Format 2 did not say in a cause
which alarm it was, nor which conditions an acknowledgement or an incident's silence was for.
"""

from msgspec import json
from msgspec.structs import replace

from quadwatch.domain.findings import Cause, Evidence
from quadwatch.domain.incidents import Condition, Incident
from quadwatch.domain.kinds import Ending, Kind
from quadwatch.domain.times import HOUR, MINUTE
from quadwatch.store import incidents
from quadwatch.store.database import Database

_NUMERIC = ("stuck", "noise", "trend", "seasonal", "range")
_ALARMS = {
    " reports a smoke or fire alarm: ": "smoke",
    " reports a gas alarm: ": "gas",
    " reports a carbon monoxide alarm: ": "carbon_monoxide",
    " has carbon monoxide: ": "carbon_monoxide",
    " reports a leak: ": "moisture",
    " reports force or tampering: ": "tamper",
}


def migrate(db: Database) -> None:
    db.execute("ALTER TABLE acknowledgements ADD COLUMN seen BLOB NOT NULL DEFAULT '[]'")
    db.execute("ALTER TABLE notices ADD COLUMN held BLOB")
    for (name,) in db.execute("SELECT id FROM incidents").fetchall():
        if old := incidents.get(db, name):
            _convert(db, old)
    for name, body in db.execute("SELECT id, body FROM silences").fetchall():
        silence = json.decode(body)
        if incident := incidents.get(db, silence.get("incident") or ""):
            db.execute(
                "UPDATE silences SET body = ? WHERE id = ?", (json.encode(silence | {"seen": incident.seen()}), name)
            )


def _convert(db: Database, old: Incident) -> None:
    whole = _with_conditions(old)
    new = replace(whole, conditions=tuple(map(_with_alarm, whole.conditions)))
    if new != old:
        incidents.save(db, new)
    db.execute("UPDATE acknowledgements SET seen = ? WHERE incident = ?", (json.encode(new.seen()), new.id))
    causes = {before.cause: after.cause for before, after in zip(whole.conditions, new.conditions, strict=True)}
    for announced, told in db.execute("SELECT announced, told FROM notices WHERE incident = ?", (new.id,)).fetchall():
        revision = json.decode(announced, type=Incident).revision if announced else None
        pairs = json.decode(told, type=list[tuple[Cause, int]]) if told else [(each, revision) for each in causes]
        converted = [(causes.get(cause, cause), at) for cause, at in pairs if at is not None]
        db.execute("UPDATE notices SET told = ? WHERE incident = ?", (json.encode(converted), new.id))


def _with_alarm(condition: Condition) -> Condition:
    named = (alarm for words, alarm in _ALARMS.items() if words in condition.summary and condition.kind is Kind.ALARM)
    return replace(condition, cause=replace(condition.cause, variant=next(named, "")))


def _with_conditions(incident: Incident) -> Incident:
    if incident.conditions:
        return incident
    now, is_over = incident.updated_at, incident.status == "resolved"
    conditions: dict[Cause, Condition] = {}
    for piece in incident.evidence or (Evidence("", None, None, None),):
        cause, lasting = _cause(incident, piece)
        seen, is_first = piece.observed, not conditions
        condition = Condition(
            cause=cause,
            kind=incident.kind,
            risk=incident.risk,
            score=incident.score,
            summary=incident.summary if is_first else f"{piece.device}: {piece.attribute or incident.kind}",
            zone=incident.zone,
            devices=incident.devices if is_first else (piece.device,) if piece.device else (),
            evidence=(replace(piece, first=seen, worst=seen, latest=seen),),
            model=incident.model,
            lasting=lasting,
            hold=5 * MINUTE if lasting else HOUR,
            principal=incident.principal,
            bound=incident.bound,
            features=incident.features if is_first else (),
            starts_at=incident.starts_at,
            seen_at=now,
            ends_at=incident.ends_at if is_over else None if lasting else now,
            is_over=is_over,
            ending=None if lasting else Ending.NOT_AGAIN,
            told=-1.0,  # not known: its next finding sets it, and is no news
            revision=incident.revision,
        )
        conditions.setdefault(cause, condition)
    return replace(incident, conditions=tuple(conditions.values()))


def _cause(incident: Incident, piece: Evidence) -> tuple[Cause, bool]:
    """With whether it lasts."""
    device, attribute = piece.device or "", piece.attribute or ""
    if piece.detector == "hard_limits" or piece.detector in _NUMERIC:
        return Cause(Kind.UNUSUAL if piece.detector in _NUMERIC else Kind.LIMIT, device, attribute), True
    if incident.kind is Kind.POISONING:
        return Cause(Kind.POISONING, f"{'login' if incident.bound else 'claim'} {incident.principal}"), True
    subject = incident.zone if incident.kind is Kind.OUTAGE else device
    return Cause(incident.kind, subject), incident.kind in (Kind.SILENT, Kind.OUTAGE, Kind.INGEST_GAP)
