"""Operators' verdicts on incidents."""

from msgspec import Struct, convert, to_builtins

from quadwatch.domain.events import Command
from quadwatch.domain.incidents import Incident
from quadwatch.domain.rows import Risk, Value

VERDICT = "verdict"  # a command, whose arguments are a Verdict
REVOKE_VERDICTS = "revoke_verdicts"  # a command, whose arguments are a Revocation
OVER_MQTT = "@mqtt"  # ends the name of an author who did not log in
LONGEST_NOTE = 500


class Sign(Struct, frozen=True, array_like=True):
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
    signs: tuple[Sign, ...] = ()
    features: tuple[float, ...] = ()
    principal: str | None = None
    bound: bool = False
    note: str = ""

    @classmethod
    def on(cls, incident: Incident, is_true: bool, author: str, time: float, note: str = "") -> "Verdict":
        signs = tuple(Sign(e.detector, e.device, e.attribute, e.observed, e.low, e.high) for e in incident.evidence)
        facts = (
            incident.starts_at,
            incident.kind,
            incident.risk,
            signs,
            incident.features,
            incident.principal,
            incident.bound,
        )
        return cls(incident.id, is_true, author, time, *facts, note)

    @classmethod
    def of(cls, command: Command) -> "Verdict":
        return convert(command.arguments, cls)

    def command(self) -> Command:
        return Command(self.time, VERDICT, to_builtins(self), self.author)


class Revocation(Struct, frozen=True):
    author: str  # of the verdicts
    incidents: tuple[str, ...]  # that they judged
    restored: tuple[Verdict, ...]  # others' verdicts on these, which stand from now on

    @classmethod
    def of(cls, command: Command) -> "Revocation":
        return convert(command.arguments, cls)
