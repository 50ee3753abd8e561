"""An incident as it stands now. The console's lists, the work list, its CSV and the report all show this view."""

from msgspec.structs import replace

from quadwatch.domain.incidents import Condition, Incident
from quadwatch.domain.kinds import Ending, Kind
from quadwatch.domain.names import short
from quadwatch.domain.wording import ageless, amount

BEING_CONFIRMED = "mended, being confirmed"
PER_HOUR = "per hour"


def is_mending(condition: Condition) -> bool:
    """It has recovered, and is held open in case it comes back."""
    return condition.ending is Ending.RECOVERED and not condition.is_over


def is_mended(incident: Incident) -> bool:
    left = [each for each in incident.conditions if not each.is_over]
    return bool(left) and all(map(is_mending, left))


def present(incident: Incident) -> Incident:
    """A stored summary tells the age that its trouble had then, and a bad reading that may since have recovered."""
    incident = without_ages(incident)
    if any(map(_quotes_a_rate, incident.conditions)):
        incident = _with(incident, [_per_hour(each) if _quotes_a_rate(each) else each for each in incident.conditions])
    if incident.status == "resolved":
        return _with_worst(incident)
    if not any(map(is_mending, incident.conditions)):
        return incident
    conditions = [replace(each, summary=_mended(each)) if is_mending(each) else each for each in incident.conditions]
    return _with(incident, conditions)


def without_ages(incident: Incident) -> Incident:
    conditions = tuple(replace(each, summary=ageless(each.summary)) for each in incident.conditions)
    return replace(incident, summary=ageless(incident.summary), conditions=conditions)


def _with(incident: Incident, conditions: list[Condition]) -> Incident:
    return replace(incident.of(conditions), devices=incident.devices)


def _with_worst(incident: Incident) -> Incident:
    """Its last sentence was written on the way back, when the reading was hardly out any more."""
    piece = next((piece for each in incident.conditions[:1] for piece in each.evidence), None)
    if not (piece and piece.attribute and isinstance(piece.worst, int | float) and piece.worst != piece.observed):
        return incident
    leading, *others = incident.conditions
    worst = f". At its worst it read {amount(piece.worst, piece.unit)}."
    own, whole = (text.removesuffix(worst).removesuffix(".") + worst for text in (leading.summary, incident.summary))
    return replace(incident, summary=whole, conditions=(replace(leading, summary=own), *others))


def _quotes_a_rate(condition: Condition) -> bool:
    """An alert keeps the unit of the counter's total, which a page must not show beside its increase."""
    return any(each.per_hour and not (each.unit or "").endswith(PER_HOUR) for each in condition.evidence[:1])


def _per_hour(condition: Condition) -> Condition:
    first, *others = condition.evidence
    return replace(condition, evidence=(replace(first, unit=f"{first.unit or ''} {PER_HOUR}".strip()), *others))


def _mended(condition: Condition) -> str:
    subject = short(condition.cause.subject) if condition.devices else "Gateway"
    text = f"{subject}: {BEING_CONFIRMED}."
    for piece in condition.evidence[:1]:
        if piece.attribute and piece.latest != piece.observed and type(piece.latest) in (int, float):
            unit = f" {piece.unit}" if piece.unit and condition.kind is not Kind.ALARM else ""
            return f"{text} {piece.attribute} came back to {piece.latest:.6g}{unit}."
    return f"{text} {condition.title}."
