"""Opens, escalates and resolves incidents.

Invariants: a cause has at most one open incident; risk never falls; every change of risk, devices or status is
one new revision; an id is never used again after it resolved.
"""

from hashlib import blake2b

from msgspec import Struct
from msgspec.structs import replace

from quadwatch.domain.commands import EndReplay
from quadwatch.domain.events import Command
from quadwatch.domain.findings import Evidence, Finding, Persistence, Recovery, Sign
from quadwatch.domain.incidents import Incident
from quadwatch.domain.names import common_zone
from quadwatch.domain.parts import Part
from quadwatch.domain.rows import RANK
from quadwatch.domain.times import DAY, HOUR, MINUTE

RELATED_WITHIN = HOUR
RECOVERY_TIME = 5 * MINUTE
LONGEST_QUIET_TIME = DAY
RELAPSE_WITHIN = DAY  # a cause that is back this soon is flapping, and must stay quiet longer to resolve
PATIENCE_GROWTH, MAX_PATIENCE = 3, 300
MAX_OPEN = 5_000
MAX_EVIDENCE = 8
FEW_DEVICES = 5  # past this, new devices are announced once a tick


class OpenIncident(Struct):
    incident: Incident
    last_finding: float
    patience: float  # a factor on the quiet time
    causes: list[str] = []
    lasting: list[str] = []  # causes that have not recovered
    quiet_time: float = 0.0
    joining: list[str] = []  # devices not yet announced
    changed: bool = True


class Cases(Struct):
    open: dict[str, OpenIncident] = {}
    by_cause: dict[str, str] = {}
    recent: dict[str, tuple[str, float]] = {}  # by any kind of cause: the incident, and when it last had one
    resolved: dict[str, tuple[float, float]] = {}  # by cause: when, and the patience that it had


class Book(Part[Cases]):
    name = "incidents"
    state_type = Cases

    def __init__(self) -> None:
        self.state = Cases()
        self.overflow = 0

    def record(self, found: list[Sign], now: float) -> list[Incident]:
        touched: dict[str, OpenIncident] = {}
        for item in found:
            if isinstance(item, Recovery):
                self._recover(item.cause, now)
            elif isinstance(item, Persistence):
                self._persist(item.cause, now)
            elif item.risk != "low":
                case = self._case_for(item, now)
                self._add(case, item, now)
                touched[case.incident.id] = case
        return [self._announce(case, now) for case in touched.values() if case.changed]

    def tick(self, now: float) -> list[Incident]:
        revisions = []
        for case in list(self.state.open.values()):
            if case.joining:
                revisions.append(self._announce(case, now))
            if not case.lasting and now - case.last_finding >= min(case.quiet_time * case.patience, LONGEST_QUIET_TIME):
                revisions.append(self.resolve(case.incident.id, now))
        if now % HOUR == 0:
            self.state.recent = {
                cause: use for cause, use in self.state.recent.items() if now - use[1] <= RELATED_WITHIN
            }
            self.state.resolved = {
                cause: past for cause, past in self.state.resolved.items() if now - past[0] < RELAPSE_WITHIN
            }
        return revisions

    def apply(self, command: Command) -> list[Incident]:
        """The incidents of a replay are closed: no one was told of them, so a live fault must not hide in one."""
        if not isinstance(command, EndReplay):
            return []
        revisions = [self.resolve(incident_id, command.time) for incident_id in list(self.state.open)]
        self.state.resolved.clear()
        return revisions

    def resolve(self, incident_id: str, now: float) -> Incident:
        state = self.state
        case = state.open.pop(incident_id)
        for cause in case.causes:
            del state.by_cause[cause]
            state.resolved[cause] = now, case.patience
        return replace(
            case.incident, revision=case.incident.revision + 1, status="resolved", updated_at=now, ends_at=now
        )

    def _recover(self, cause: str, now: float) -> None:
        case = self.state.open.get(self.state.by_cause.get(cause, ""))
        if case and cause in case.lasting:
            case.lasting.remove(cause)
            case.last_finding = now

    def _persist(self, cause: str, now: float) -> None:
        if cause in self.state.by_cause:
            self.state.open[self.state.by_cause[cause]].last_finding = now

    def _case_for(self, finding: Finding, now: float) -> OpenIncident:
        state = self.state
        if finding.cause in state.by_cause:
            return state.open[state.by_cause[finding.cause]]
        related = (finding.cause, finding.zone_cause, finding.wider_cause if finding.shared else None)
        recent = (state.recent[cause] for cause in related if cause in state.recent)
        case = next(
            (state.open[owner] for owner, time in recent if owner in state.open and now - time <= RELATED_WITHIN), None
        )
        if case is None:
            if len(state.open) < MAX_OPEN:
                case = self._open(finding, now)
            else:
                case = next(reversed(state.open.values()))
                self.overflow += 1
        state.by_cause[finding.cause] = case.incident.id
        case.causes.append(finding.cause)
        return case

    def _open(self, finding: Finding, now: float) -> OpenIncident:
        state = self.state
        resolved_at, patience = state.resolved.get(finding.cause, (0.0, 1.0))
        incident = Incident(
            id=blake2b(f"{finding.cause} {now!r} {resolved_at!r}".encode(), digest_size=6).hexdigest(),
            revision=0,
            status="firing",
            risk="low",
            kind=finding.kind,
            summary=finding.summary,
            starts_at=now if finding.since is None else finding.since,
            updated_at=now,
            zone=finding.zone,
            devices=(),
            score=0.0,
            model=finding.model,
            evidence=(),
        )
        relapsed = now - resolved_at < RELAPSE_WITHIN
        case = state.open[incident.id] = OpenIncident(
            incident, now, min(PATIENCE_GROWTH * patience, MAX_PATIENCE) if relapsed else 1.0
        )
        return case

    def _add(self, case: OpenIncident, finding: Finding, now: float) -> None:
        incident = case.incident
        case.last_finding = now
        case.quiet_time = max(case.quiet_time, RECOVERY_TIME if finding.lasting else finding.quiet_time)
        if finding.lasting and finding.cause not in case.lasting:
            case.lasting.append(finding.cause)
        for cause in filter(None, (finding.cause, finding.zone_cause, finding.wider_cause)):
            self.state.recent[cause] = incident.id, now
        new = [name for name in finding.devices if name not in incident.devices and name not in case.joining]
        case.joining += new
        case.changed |= bool(new) and len(incident.devices) < FEW_DEVICES
        if RANK[finding.risk] > RANK[incident.risk]:
            case.changed = True
            incident = replace(
                incident,
                risk=finding.risk,
                kind=finding.kind,
                summary=finding.summary,
                model=finding.model,
                principal=finding.principal,
                bound=finding.bound,
                features=finding.features,
                evidence=_merged(finding.evidence, incident.evidence),
            )
        case.incident = replace(
            incident,
            score=max(incident.score, finding.score),
            zone=incident.zone if incident.zone == finding.zone else common_zone([incident.zone, finding.zone]),
            evidence=_merged(incident.evidence, finding.evidence),
        )

    def _announce(self, case: OpenIncident, now: float) -> Incident:
        incident = case.incident
        case.incident = replace(
            incident,
            revision=incident.revision + 1,
            updated_at=now,
            devices=(*incident.devices, *case.joining),
            fired_on=tuple(dict.fromkeys([*incident.fired_on, f"{incident.risk}/{incident.kind}"])),
        )
        case.joining, case.changed = [], False
        return case.incident


def _merged(first: tuple[Evidence, ...], second: tuple[Evidence, ...]) -> tuple[Evidence, ...]:
    """One piece for each series and detector."""
    pieces: dict[object, Evidence] = {}
    for piece in (*first, *second):
        pieces.setdefault((piece.detector, piece.device, piece.attribute), piece)
    return tuple(pieces.values())[:MAX_EVIDENCE]
