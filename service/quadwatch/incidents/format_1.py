"""Format 1 stored incidents without conditions. Their evidence tells what those were."""

from msgspec import Struct
from msgspec.structs import replace

from quadwatch.domain.findings import Cause, Evidence
from quadwatch.domain.incidents import Condition, Incident
from quadwatch.domain.kinds import Ending, Kind
from quadwatch.domain.times import HOUR, MINUTE

_NUMERIC = ("stuck", "noise", "trend", "seasonal", "range")


class OldCase(Struct):
    incident: Incident
    last_finding: float


class OldBook(Struct):
    open: dict[str, OldCase] = {}


def with_conditions(incident: Incident, now: float) -> Incident:
    if incident.conditions:
        return incident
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
            ends_at=None if lasting else now,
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
