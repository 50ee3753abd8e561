"""Operators' verdicts on incidents."""

from typing import Any

from msgspec import Struct

from quadwatch.domain.events import Command
from quadwatch.domain.incidents import Incident, Seen
from quadwatch.domain.rows import Risk, Value

OVER_MQTT = "@mqtt"  # ends the name of an author who did not log in
LONGEST_NOTE = 500


class JudgedEvidence(Struct, frozen=True, array_like=True):
    """One piece of an incident's evidence."""

    detector: str
    device: str | None
    attribute: str | None
    observed: Value | None
    low: float | None
    high: float | None


class Verdict(Struct, frozen=True):
    """It carries what is needed of its incident, which retention may remove."""

    incident: str
    is_true: bool  # something really was wrong
    author: str
    time: float
    began: float  # the incident
    kind: str
    risk: Risk
    signs: tuple[JudgedEvidence, ...] = ()
    features: tuple[float, ...] = ()
    principal: str | None = None
    bound: bool = False
    note: str = ""
    seen: Seen | None = None  # None is all that the incident holds
    is_on_danger: bool = False

    @classmethod
    def on(
        cls, incident: Incident, is_true: bool, author: str, time: float, note: str = "", revision: int | None = None
    ) -> "Verdict":
        seen = incident.seen(revision)
        if 0 < len(judged := [each for each in incident.conditions if each.is_among(seen)]) < len(incident.conditions):
            incident = incident.of(judged)
        signs = tuple(
            JudgedEvidence(e.detector, e.device, e.attribute, e.observed, e.low, e.high) for e in incident.evidence
        )
        facts = (
            incident.starts_at,
            incident.kind,
            incident.risk,
            signs,
            incident.features,
            incident.principal,
            incident.bound,
        )
        return cls(incident.id, is_true, author, time, *facts, note, seen, incident.has_danger)


class GiveVerdict(Command, tag="verdict"):
    verdict: Verdict

    def audited(self) -> tuple[str, dict[str, Any]]:
        return "verdict", {name: getattr(self.verdict, name) for name in ("incident", "is_true", "note")}


class RevokeVerdicts(Command, tag="revoke_verdicts"):
    whose: str
    incidents: tuple[str, ...]  # that they judged
    restored: tuple[Verdict, ...] = ()  # others' verdicts on these, which stand from now on

    def audited(self) -> tuple[str, dict[str, Any]]:
        return "revoke_verdicts", {"author": self.whose, "incidents": self.incidents}
