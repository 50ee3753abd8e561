"""Keeps the open incidents, and decides when there is news of one.

Invariants: a cause has at most one condition among the open incidents. An incident's risk never falls: when only
lesser conditions are left, it resolves and they go on as a new one. Every piece of news is one new revision. An id
is never used again after it resolved. A lasting condition ends only by a recovery or by an operator.
"""

from collections.abc import Callable, Iterable, Iterator
from hashlib import blake2b
from math import inf

from msgspec import Struct, field, msgpack
from msgspec.structs import replace

from quadwatch.domain.commands import EndReplay, Reannounce, Reopen, Restored
from quadwatch.domain.events import Command
from quadwatch.domain.findings import Cause, Finding, Persistence, Recovery, Sign
from quadwatch.domain.incidents import MAX_CONDITIONS_SHOWN, MAX_DEVICES_NAMED, Condition, Incident
from quadwatch.domain.kinds import Ending, Kind
from quadwatch.domain.names import parent
from quadwatch.domain.parts import Part
from quadwatch.domain.rows import RANK
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.incidents import conditions
from quadwatch.incidents.format_1 import OldBook, with_conditions
from quadwatch.incidents.grouping import Grouping

MAX_OPEN = 5_000  # past this, a new condition joins the latest incident that has room
FEW = 5  # devices or conditions; past this, more of the same kind are announced once a tick
SAME_EVENT = 5 * MINUTE  # the same trouble on another of a device's series, this soon, is no news
AFTERMATH = 3 * HOUR  # a series that is on its way back from a known trouble is unusual for a while
UNLEARNING = 2.5 * DAY  # the same after a standing trouble, which the series has learned as usual
RESTORED_REVISIONS = 10_000  # skipped after a restore, since the original gateway may have used the next ones
_TOLD_ONCE = (Kind.SILENT, Kind.OUTAGE)  # their detector does not repeat itself


class OpenIncident(Struct):
    incident: Incident
    conditions: dict[Cause, Condition] = {}
    news: list[Cause] = []  # not yet announced
    due: float = inf  # no condition is over before this
    is_stale: bool = False  # the conditions have changed since `incident` was made of them
    is_restored: bool = False


class Ledger(Struct):
    open: dict[str, OpenIncident] = {}
    by_cause: dict[Cause, str] = {}
    comings: dict[Cause, conditions.Comings] = {}
    aftermaths: dict[Cause, float] = {}  # until when each is no news
    grouping: Grouping = field(default_factory=Grouping)
    opened: int = 0


class Book(Part[Ledger]):
    name, version, state_type = "incidents", 2, Ledger

    def __init__(self, building_of: Callable[[Finding], str | None] = lambda _: None) -> None:
        super().__init__()
        self._building_of, self.overflow = building_of, 0
        self._stale: dict[str, None] = {}

    def upgraded(self, version: int, data: bytes) -> bytes:
        for case in msgpack.decode(data, type=OldBook).open.values():
            self._adopt(with_conditions(case.incident, case.last_finding))
        return self.dump()

    def conditions(self) -> Iterator[Condition]:
        return (condition for case in self.state.open.values() for condition in case.conditions.values())

    def record(self, found: Iterable[Sign], now: float) -> list[Incident]:
        urgent: dict[str, OpenIncident] = {}
        for sign in found:
            case = self.state.open.get(self.state.by_cause.get(sign.cause, ""))
            old = case.conditions[sign.cause] if case else None
            if isinstance(sign, Finding):
                is_aftermath = sign.risk == "medium" and now < self.state.aftermaths.get(sign.cause, 0.0)
                if sign.risk != "low" and not is_aftermath:
                    case, is_urgent = self._update(case, old, sign, now) if case and old else self._begin(sign, now)
                    urgent |= {case.incident.id: case} if is_urgent else {}
                    continue
                sign = Persistence(sign.cause)
            if case and old and old.lasting and isinstance(sign, Recovery) == old.is_active:
                if isinstance(sign, Recovery):
                    self._recover(case, old, sign, now)
                elif not (old.standing or old.is_over) and old.ending is Ending.RECOVERED:
                    self._put(case, replace(old, ends_at=None, ending=None))
        return [revision for case in urgent.values() for revision in self._announce(case, now)]

    def tick(self, now: float) -> list[Incident]:
        state, revisions = self.state, []
        for case in [case for case in state.open.values() if case.news]:
            revisions += self._announce(case, now)
        for case in [case for case in state.open.values() if case.due <= now]:
            revisions += self._close_what_is_over(case, now)
        if now % HOUR == 0:
            state.grouping.forget_old(now)
            state.aftermaths = {cause: until for cause, until in state.aftermaths.items() if now < until}
            state.comings = {
                c: past for c, past in state.comings.items() if now - past.ended_at < conditions.RETURNS_WITHIN
            }
        return revisions

    def refreshed(self, large_ones_too: bool) -> list[Incident]:
        """The open incidents whose readings have changed with no news. Each keeps its revision."""
        found = []
        for case in filter(None, map(self.state.open.get, list(self._stale))):
            if not case.news and (large_ones_too or len(case.conditions) <= MAX_CONDITIONS_SHOWN):
                found += [self._describe(case)] if case.is_stale else []
        self._stale = {name: None for name in self._stale if name in self.state.open and self.state.open[name].is_stale}
        return found

    def apply(self, command: Command) -> list[Incident]:
        cases, now = list(self.state.open.values()), command.time
        if isinstance(command, Reannounce) and (case := self.state.open.get(command.incident)):
            return self._announce(case, now)
        if isinstance(command, Reopen):
            return self._reopen([each for each in command.conditions if each.cause not in self.state.by_cause], now)
        if isinstance(command, Restored):
            for case in cases:
                case.incident = replace(case.incident, revision=case.incident.revision + RESTORED_REVISIONS)
                case.is_restored = True
                self._touch(case)
        if not isinstance(command, EndReplay):
            return []
        # No one was told of a replay's incidents, so a live fault must not hide in one.
        revisions = []
        for case in cases:
            kept = [_for_going_live(each, now) for each in case.conditions.values() if _goes_on_unasked(each)]
            revisions += self._continue(case, kept, Ending.END_OF_REPLAY, now)
        self.state.comings.clear()
        return revisions

    def resolve(self, incident_id: str, ending: Ending, now: float) -> Incident:
        return self._continue(self.state.open[incident_id], [], ending, now)[0]

    def end_device(self, device: str, ending: Ending, now: float) -> list[Incident]:
        revisions = []
        for case in list(self.state.open.values()):
            if own := [each for each in case.conditions.values() if each.devices == (device,)]:
                for condition in own:
                    self._put(case, conditions.ended(condition, ending, now))
                revisions += self._close_what_is_over(case, now)
        return revisions

    def reconcile(self, stored: list[Incident], now: float) -> list[Incident] | None:
        """Take the store's word for what is open, and give any revisions that this makes; None if the two agree.

        They differ when the log was run again with other settings, another version, or without its start.
        """
        told = {incident.id: incident for incident in stored}
        cases = self.state.open
        astray = [c for name, c in cases.items() if name not in told or told[name].revision != c.incident.revision]
        if not astray and len(cases) == len(told):
            return None
        for case in astray:
            self._remove(case)
        for incident in [incident for incident in stored if incident.id not in cases]:
            self._adopt(with_conditions(incident, now))
        untold = (each for case in astray for each in case.conditions.values() if each.cause.trouble in _TOLD_ONCE)
        missing = [each for each in untold if each.is_active and each.cause not in self.state.by_cause]
        return [revision for each in missing for revision in self._reopen([replace(each, risk="medium")], now)]

    def _begin(self, finding: Finding, now: float) -> tuple[OpenIncident, bool]:
        state, building = self.state, self._building_of(finding)
        condition = conditions.begun(finding, now, building, state.comings.pop(finding.cause, None))
        groups = state.grouping.groups(finding, place := building or parent(finding.zone), now)
        candidates = [] if condition.standing and not finding.standing else state.grouping.candidates(groups, now)
        own = (replace(finding.cause, trouble=trouble) for trouble in Kind if finding.devices)
        candidates[:0] = filter(None, map(state.by_cause.get, own))  # one series' troubles are one incident
        if len(state.open) >= MAX_OPEN:
            candidates.append(next(reversed(state.open)))
            self.overflow += 1
        cases = filter(None, map(state.open.get, candidates))
        if (case := next((case for case in cases if len(case.conditions) < MAX_DEVICES_NAMED), None)) is None:
            case = self._open(condition, now)
            state.grouping.note_opening(finding, place, now)
        state.grouping.note_joining((*groups, *finding.offers), case.incident.id, now)
        is_worse = not case.conditions or RANK[condition.risk] > RANK[case.incident.risk]
        alike = [] if is_worse else _alike(case, condition)
        self._put(case, replace(condition, told=condition.severity))
        if _is_explained(case, condition):
            return case, False
        if any(each.cause.subject == finding.cause.subject and now - each.starts_at < SAME_EVENT for each in alike):
            return case, False
        case.news.append(finding.cause)
        return case, not alike or (len(case.conditions) <= FEW and not groups[len(finding.groups) :])

    def _update(self, case: OpenIncident, old: Condition, finding: Finding, now: float) -> tuple[OpenIncident, bool]:
        new = conditions.updated(old, finding, now)
        new = replace(new, told=new.severity) if old.told < 0 else new
        is_riskier, has_spread = new.risk != old.risk, len(new.devices) > len(old.devices)
        is_back = new.risk == "high" and new.count > old.count and not new.standing
        is_renamed = old.kind is Kind.SPIKE and new.kind is not old.kind and case.incident.risk != "high"
        is_renamed &= f"{new.risk}/{new.kind}" not in case.incident.fired_on
        is_news = is_riskier or has_spread or is_back or is_renamed or case.is_restored
        self._put(case, new)
        if not (is_news or conditions.is_clearly_worse(new)) or _is_explained(case, new):
            return case, False
        case.news += [finding.cause] * (finding.cause not in case.news[-FEW:])
        return case, max(len(case.conditions), len(new.devices)) <= FEW or RANK[new.risk] > RANK[case.incident.risk]

    def _recover(self, case: OpenIncident, old: Condition, recovery: Recovery, now: float) -> None:
        self._put(case, conditions.recovered(old, recovery, now))
        unusual = case.conditions.get(replace(old.cause, trouble=Kind.UNUSUAL))
        if unusual and old.explains(unusual) and not unusual.is_over:
            self._put(case, conditions.ended(unusual, recovery.ending, now))
            self.state.aftermaths[unusual.cause], case.due = now + (UNLEARNING if old.standing else AFTERMATH), now

    def _put(self, case: OpenIncident, condition: Condition) -> None:
        if condition.features and len(case.conditions) > MAX_CONDITIONS_SHOWN:
            condition = replace(condition, features=())
        case.conditions[condition.cause] = condition
        if not condition.is_over:
            self.state.by_cause[condition.cause] = case.incident.id
        case.due = min(case.due, _over_at(condition))
        self._touch(case)

    def _touch(self, case: OpenIncident) -> None:
        case.is_stale, self._stale[case.incident.id] = True, None

    def _open(self, first: Condition, now: float) -> OpenIncident:
        self.state.opened += 1
        name = blake2b(msgpack.encode((first.cause, float(now), self.state.opened)), digest_size=6).hexdigest()
        incident = Incident(
            id=name, revision=0, status="firing", risk=first.risk, kind=first.kind, starts_at=now, updated_at=now
        )
        case = self.state.open[name] = OpenIncident(incident)
        return case

    def _adopt(self, incident: Incident) -> None:
        case = self.state.open[incident.id] = OpenIncident(incident)
        for condition in incident.conditions:
            is_taken = condition.cause in self.state.by_cause
            self._put(case, conditions.ended(condition, Ending.CONTINUED, condition.seen_at) if is_taken else condition)
        case.is_stale, case.due = False, 0.0

    def _describe(self, case: OpenIncident) -> Incident:
        incident = case.incident.of(list(case.conditions.values()))
        case.incident, case.is_stale = incident, False
        return incident

    def _announce(self, case: OpenIncident, now: float) -> list[Incident]:
        if case.is_restored:  # its id may have been resolved since the backup was made
            return self._continue(case, [c for c in case.conditions.values() if not c.is_over], Ending.CONTINUED, now)
        revision = case.incident.revision + 1
        for condition in filter(None, map(case.conditions.get, case.news)):
            case.conditions[condition.cause] = replace(condition, revision=revision, told=condition.peak)
        incident, case.news = self._describe(case), []
        routes = tuple(dict.fromkeys([*incident.fired_on, incident.route]))
        case.incident = replace(incident, revision=revision, updated_at=now, fired_on=routes)
        return [case.incident]

    def _close_what_is_over(self, case: OpenIncident, now: float) -> list[Incident]:
        for condition in list(case.conditions.values()):
            if condition.is_over or _over_at(condition) <= now:
                self._put(case, replace(condition, is_over=True))
                if self.state.by_cause.get(condition.cause) == case.incident.id:
                    del self.state.by_cause[condition.cause]
                    self.state.comings[condition.cause] = conditions.Comings(
                        condition.count, condition.first_at, condition.ends_at or now
                    )
        left = [each for each in case.conditions.values() if not each.is_over]
        if not any(RANK[each.risk] >= RANK[case.incident.risk] for each in left):
            return self._continue(case, left, Ending.CONTINUED, now)
        for old in [each for each in case.conditions.values() if each.is_over][:-MAX_CONDITIONS_SHOWN]:
            del case.conditions[old.cause]
        case.due = min(map(_over_at, left))
        return []

    def _continue(self, case: OpenIncident, kept: list[Condition], ending: Ending, now: float) -> list[Incident]:
        """Resolve an incident. Those of the kept conditions that still hold go on as a new one."""
        self._remove(case)
        reopened = self._reopen([each for each in kept if each.is_active or ending is Ending.CONTINUED], now)
        incident = case.incident.of([conditions.ended(each, ending, now) for each in case.conditions.values()])
        why = incident.conditions[0].ending or ending
        resolved = replace(
            incident,
            revision=incident.revision + 1,
            status="resolved",
            updated_at=now,
            ends_at=max(each.ends_at or now for each in incident.conditions),
            resolution=f"what is left goes on as incident {reopened[0].id}" if reopened else why.value,
        )
        return [resolved, *reopened]

    def _reopen(self, kept: list[Condition], now: float) -> list[Incident]:
        if not any(each.is_active or not each.lasting for each in kept):
            return []
        case = self._open(kept[0], now)
        for condition in kept:
            self._put(case, condition)
        case.news = list(case.conditions)
        return self._announce(case, now)

    def _remove(self, case: OpenIncident) -> None:
        del self.state.open[case.incident.id]
        for cause in case.conditions:
            if self.state.by_cause.get(cause) == case.incident.id:
                del self.state.by_cause[cause]


def _alike(case: OpenIncident, new: Condition) -> list[Condition]:
    """A few of the incident's latest conditions that have the same trouble and at least the same risk."""
    found = []
    for each in reversed(case.conditions.values()):
        if each.cause.trouble is new.cause.trouble and RANK[each.risk] >= RANK[new.risk] and not each.is_over:
            found.append(each)
            if len(found) == FEW:
                break
    return found


def _is_explained(case: OpenIncident, condition: Condition) -> bool:
    if condition.cause.trouble is not Kind.UNUSUAL:
        return False
    others = (case.conditions.get(replace(condition.cause, trouble=trouble)) for trouble in Kind)
    return any(other.explains(condition) for other in others if other)


def _over_at(condition: Condition) -> float:
    return inf if condition.ends_at is None or condition.is_over else condition.ends_at + condition.hold


def _goes_on_unasked(condition: Condition) -> bool:
    """Any other is found again at its next reading."""
    return condition.is_active and (condition.standing or condition.cause.trouble in _TOLD_ONCE)


def _for_going_live(condition: Condition, now: float) -> Condition:
    """What an old recording saw last is a task, not a page."""
    return replace(condition, risk="medium") if now - condition.seen_at > DAY else condition
