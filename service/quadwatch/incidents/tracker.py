"""Keeps the open incidents, and decides when there is news of one.

Invariants: a cause has at most one condition among the open incidents. An incident's risk never falls: when only
lesser conditions are left, it resolves and they go on as a new one. Every piece of news is one new revision. An id
is never used again after it resolved. A lasting condition ends only by a recovery or by an operator.
"""

from collections.abc import Callable, Iterable, Iterator
from hashlib import blake2b
from itertools import count
from math import inf
from operator import attrgetter

from msgspec import Struct, field, msgpack
from msgspec.structs import replace

from quadwatch.domain.commands import Acknowledge, EndReplay, Reannounce, Reopen, Restored, Split
from quadwatch.domain.dangers import is_new_danger, may_share_incident
from quadwatch.domain.events import Command
from quadwatch.domain.findings import Cause, Description, Finding, Persistence, Recovery, Sign
from quadwatch.domain.incidents import MAX_CONDITIONS_SHOWN, MAX_DEVICES_NAMED, Condition, Incident, Seen
from quadwatch.domain.kinds import Ending, Kind
from quadwatch.domain.names import parent
from quadwatch.domain.parts import Part
from quadwatch.domain.rows import RANK
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.domain.wording import ageless
from quadwatch.incidents import conditions
from quadwatch.incidents.grouping import Grouping

MAX_OPEN = 5_000  # past this, a new condition joins the latest incident that has room
MAX_OPEN_WITH_DANGERS = 10_000  # past this, a danger does so too
FEW = 5  # devices or conditions; past this, more of the same kind are announced once a tick
SAME_EVENT = 5 * MINUTE  # the same trouble on another of a device's series, this soon, is no news
AFTERMATH = 3 * HOUR  # a series that is on its way back from a known trouble is unusual for a while
UNLEARNING = 2.5 * DAY  # the same after a standing trouble, which the series has learned as usual
CATCHING_UP = 18 * HOUR  # what a mended fault had starved has until the next working day to recover
RESTORED_REVISIONS = 10_000  # skipped after a restore, since the original gateway may have used the next ones
_TOLD_ONCE = (Kind.SILENT, Kind.OUTAGE)  # their detector does not repeat itself


class OpenIncident(Struct):
    incident: Incident
    conditions: dict[Cause, Condition] = {}
    news: list[Cause] = []  # not yet announced
    due: float = inf  # no condition is over before this
    is_stale: bool = False  # the conditions have changed since `incident` was made of them
    is_restored: bool = False
    is_acknowledged: bool = False
    has_danger: bool = False


class Ledger(Struct):
    open: dict[str, OpenIncident] = {}
    by_cause: dict[Cause, str] = {}
    occurrences: dict[Cause, conditions.Occurrences] = field(default_factory=dict, name="comings")
    aftermaths: dict[Cause, float] = {}  # until when each is no news
    grouping: Grouping = field(default_factory=Grouping)
    opened: int = 0
    mended: dict[str, tuple[float, bool]] = {}  # by equipment: when its fault ended, and whether that had spread


class _Count(Struct):
    opened: int = 0


class Tracker(Part[Ledger]):
    name, version, state_type = "incidents", 3, Ledger

    def __init__(self, building_of: Callable[[Description], str | None] = lambda _: None) -> None:
        super().__init__()
        self._building_of, self.overflow = building_of, 0
        self._stale: dict[str, None] = {}
        self._by_series: dict[tuple[str, str], dict[Cause, None]] = {}  # the causes in `by_cause`, and some that were
        self._by_equipment: dict[str, dict[Cause, None]] = {}  # the same
        self._fingerprints: set[str] = set()  # of the open incidents

    def load(self, data: bytes) -> None:
        super().load(data)
        self._stale = {name: None for name, case in self.state.open.items() if case.is_stale}
        self._index()

    def upgraded(self, version: int, data: bytes) -> bytes:
        """The migrations have converted the stored incidents, and `reconcile` takes the open ones from there."""
        return msgpack.encode(Ledger(opened=msgpack.decode(data, type=_Count).opened))

    def conditions(self) -> Iterator[Condition]:
        return (condition for case in self.state.open.values() for condition in case.conditions.values())

    def record(self, found: Iterable[Sign], now: float) -> list[Incident]:
        urgent: dict[str, OpenIncident] = {}
        revisions: list[Incident] = []
        for sign in found:
            case = self.state.open.get(self.state.by_cause.get(sign.cause, ""))
            old = case.conditions[sign.cause] if case else None
            if isinstance(sign, Finding):
                if case and old and is_new_danger(old, case.is_acknowledged, now):
                    revisions += self._announce(case, now) if urgent.pop(case.incident.id, None) else []
                    self._put(case, conditions.ended(old, Ending.CONTINUED, now))
                    revisions += self._close_what_is_over(case, now)
                    old = None
                if sign.risk != "low" and not self.is_aftermath(sign, now):
                    case, is_urgent = self._update(case, old, sign, now) if case and old else self._begin(sign, now)
                    urgent |= {case.incident.id: case} if is_urgent else {}
                    continue
                sign = Persistence(sign.cause)
            if case and old and old.lasting and isinstance(sign, Recovery) == old.is_active:
                if isinstance(sign, Recovery):
                    self._recover(case, old, sign, now)
                elif sign.keeps_open and not (old.standing or old.is_over) and old.ending is Ending.RECOVERED:
                    self._put(case, replace(old, ends_at=None, ending=None))
        return revisions + [revision for case in urgent.values() for revision in self._announce(case, now)]

    def is_aftermath(self, finding: Finding, now: float) -> bool:
        if finding.risk != "medium":
            return False
        is_unusual, mended = finding.cause.kind is Kind.UNUSUAL, self.state.mended
        ends = [mended[each][0] for each in finding.upstream if each in mended and mended[each][1]]
        ends += [mended[finding.equipment][0]] if is_unusual and finding.equipment in mended else []
        settled = max(ends, default=-inf) + (UNLEARNING if is_unusual else CATCHING_UP)
        return now < max(settled, self.state.aftermaths.get(finding.cause, 0.0))

    def tick(self, now: float) -> list[Incident]:
        state, revisions = self.state, []
        for case in [case for case in state.open.values() if case.news]:
            revisions += self._announce(case, now)
        for case in [case for case in state.open.values() if case.due <= now]:
            revisions += self._close_what_is_over(case, now)
        if now % HOUR == 0:
            state.grouping.forget_old(now)
            self._index()
            state.mended = {name: each for name, each in state.mended.items() if now < each[0] + UNLEARNING}
            state.aftermaths = {cause: until for cause, until in state.aftermaths.items() if now < until}
            state.occurrences = {
                c: past for c, past in state.occurrences.items() if now - past.ended_at < conditions.RETURNS_WITHIN
            }
        return revisions

    def refreshed(self, large_ones_too: bool, most: float = inf) -> list[Incident]:
        """The open incidents whose readings have changed with no news. Each keeps its revision.

        Any beyond `most` come first the next time.
        """
        found: list[Incident] = []
        for case in filter(None, map(self.state.open.get, list(self._stale))):
            if len(found) < most and not case.news and (large_ones_too or len(case.conditions) <= MAX_CONDITIONS_SHOWN):
                found += [self._describe(case)] if case.is_stale else []
        self._stale = {name: None for name in self._stale if name in self.state.open and self.state.open[name].is_stale}
        return found

    def apply(self, command: Command) -> list[Incident]:
        cases, now = list(self.state.open.values()), command.time
        if isinstance(command, Reannounce) and (case := self.state.open.get(command.incident)):
            return self._announce(case, now)
        if isinstance(command, Split) and (case := self.state.open.get(command.incident)):
            return self._continue(case, _left(case), Ending.CONTINUED, now)
        if isinstance(command, Acknowledge) and (case := self.state.open.get(command.incident)):
            case.is_acknowledged = True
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
        self.state.occurrences.clear()
        return revisions

    def resolve(self, incident_id: str, ending: Ending, now: float, seen: Seen | None = None) -> list[Incident]:
        """What its operator has not seen goes on as a new incident."""
        case = self.state.open[incident_id]
        unseen = [each for each in _left(case) if seen is not None and not each.is_among(seen)]
        for condition in _left(case):
            if seen is None or condition.is_among(seen):
                self._put(case, conditions.ended(condition, ending, now))
        return self._continue(case, unseen, Ending.CONTINUED, now)

    def end_device(self, device: str, ending: Ending, now: float) -> list[Incident]:
        """An alarm rests on nothing learned, so it outlasts a relearning."""
        revisions = []
        for case in list(self.state.open.values()):
            own = [each for each in case.conditions.values() if each.devices == (device,)]
            if own := [each for each in own if each.kind is not Kind.ALARM or ending is not Ending.RELEARNED]:
                for condition in own:
                    self._put(case, conditions.ended(condition, ending, now))
                revisions += self._close_what_is_over(case, now)
        return revisions

    def relocate(self, device: str, zone: str, old_title: str, title: str) -> None:
        """An operator has corrected a device's name or place. That is no news, but its open conditions follow."""
        for case in self.state.open.values():
            for old in [each for each in case.conditions.values() if each.cause.subject == device]:
                is_titled = old.summary.startswith(old_title)
                new = replace(old, zone=zone, summary=old.summary.replace(old_title, title, is_titled))
                if (new := replace(new, building=self._building_of(new))) != old:
                    self._put(case, new)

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
            self._adopt(incident)
        lost = (each for case in astray for each in case.conditions.values() if each.is_active)
        untold = [each for each in lost if each.cause not in self.state.by_cause]
        missing = [each for each in untold if each.cause.is_danger]
        missing += [replace(each, risk="medium") for each in untold if each.cause.kind in _TOLD_ONCE]
        return [revision for each in missing for revision in self._reopen([each], now)]

    def _begin(self, finding: Finding, now: float) -> tuple[OpenIncident, bool]:
        state, building = self.state, self._building_of(finding)
        condition = conditions.begun(finding, now, building, state.occurrences.pop(finding.cause, None))
        place, is_danger = building or parent(finding.zone), finding.cause.is_danger
        groups = () if is_danger else state.grouping.groups(finding, place, now)
        case, is_effect = self._of_its_cause(finding)
        condition, is_diagnosed = replace(condition, is_effect=is_effect), case is not None
        if (case := case or self._to_join(finding, condition, () if finding.suspects else groups, now)) is None:
            case = self._open(condition, now)
            if not is_danger:
                state.grouping.note_opening(finding, place, now)
        if not (case.has_danger or is_danger or is_diagnosed or finding.suspects):
            state.grouping.note_joining((*groups, *finding.offers), case.incident.id, now)
        is_worse = not case.conditions or RANK[condition.risk] > RANK[case.incident.risk] or finding.cause.is_danger
        alike = [] if is_worse else _alike(case, condition)
        self._put(case, replace(condition, told=condition.severity, joined=case.incident.revision + 1))
        if _is_explained(case, condition) or (is_diagnosed and condition.risk != "high" and not finding.suspects):
            return case, False
        if is_effect and condition.risk != "high":
            return case, False
        if any(each.cause.subject == finding.cause.subject and now - each.starts_at < SAME_EVENT for each in alike):
            return case, False
        case.news.append(finding.cause)
        return case, not alike or (len(case.conditions) <= FEW and not groups[len(finding.groups) :])

    def _of_its_cause(self, finding: Finding) -> tuple[OpenIncident | None, bool]:
        """The incident of a fault that explains it, and whether that lies upstream. The farthest cause counts."""
        if finding.equipment is None or finding.cause.is_danger:
            return None, False
        for piece in (*reversed(finding.upstream), finding.equipment):
            is_upstream = piece != finding.equipment
            for cause in sorted(self._by_equipment.get(piece, ()), key=attrgetter("key")):
                case = self.state.open.get(self.state.by_cause.get(cause, ""))
                if case is None or case.has_danger or len(case.conditions) >= MAX_DEVICES_NAMED:
                    continue
                other = case.conditions[cause]
                if (other.spreads and other.is_active) if is_upstream else (other.suspects or finding.suspects):
                    return case, is_upstream or other.is_effect
        return None, False

    def _to_join(self, finding: Finding, new: Condition, groups: tuple[str, ...], now: float) -> OpenIncident | None:
        state, cause = self.state, finding.cause
        # One series' troubles are one incident.
        own = sorted(self._by_series.get(cause.series, ()) if finding.devices else (), key=attrgetter("key"))
        candidates = [state.by_cause[each] for each in own if each in state.by_cause]
        candidates += [] if new.standing and not finding.standing else state.grouping.candidates(groups, now)
        for case in filter(None, map(state.open.get, candidates)):
            is_allowed = not (case.has_danger or cause.is_danger) or may_share_incident(cause, case.conditions)
            if is_allowed and len(case.conditions) < MAX_DEVICES_NAMED:
                return case
        if len(state.open) < (MAX_OPEN_WITH_DANGERS if cause.is_danger else MAX_OPEN):
            return None
        self.overflow += 1
        latest = next((case for case in reversed(state.open.values()) if case.has_danger == cause.is_danger), None)
        return latest if latest and len(latest.conditions) < MAX_DEVICES_NAMED else None

    def _update(self, case: OpenIncident, old: Condition, finding: Finding, now: float) -> tuple[OpenIncident, bool]:
        new = conditions.updated(old, finding, now)
        new = replace(new, told=new.severity) if old.told < 0 else new
        is_riskier, has_spread = new.risk != old.risk, len(new.devices) > len(old.devices)
        new = replace(new, joined=case.incident.revision + 1) if is_riskier else new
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
        unusual = case.conditions.get(Cause(Kind.UNUSUAL, *old.cause.series))
        if unusual and old.explains(unusual) and not unusual.is_over:
            self._put(case, conditions.ended(unusual, recovery.ending, now))
            self.state.aftermaths[unusual.cause], case.due = now + (UNLEARNING if old.standing else AFTERMATH), now
        if old.suspects and old.equipment and not old.is_effect:
            self.state.mended[old.equipment] = now, old.spreads
            self._end_effects(case, recovery.ending, now)

    def _end_effects(self, case: OpenIncident, ending: Ending, now: float) -> None:
        """With their last cause. One that still holds when the equipment has had time to settle is found again."""
        left = _left(case)
        if not any(each.is_active and each.suspects and not each.is_effect for each in left):
            for each in left:
                if each.risk != "high" and (each.is_effect or each.cause.kind is Kind.UNUSUAL):
                    self._put(case, conditions.ended(each, ending, now))
                    case.due = now

    def _put(self, case: OpenIncident, condition: Condition) -> None:
        if condition.features and len(case.conditions) > MAX_CONDITIONS_SHOWN:
            condition = replace(condition, features=())
        case.conditions[condition.cause] = condition
        case.has_danger |= condition.cause.is_danger
        if not condition.is_over:
            self.state.by_cause[condition.cause] = case.incident.id
            self._by_series.setdefault(condition.cause.series, {})[condition.cause] = None
            if condition.equipment:
                self._by_equipment.setdefault(condition.equipment, {})[condition.cause] = None
        case.due = min(case.due, _over_at(condition))
        self._touch(case)

    def _index(self) -> None:
        self._by_series, self._fingerprints = {}, {case.incident.fingerprint for case in self.state.open.values()}
        for cause in self.state.by_cause:
            self._by_series.setdefault(cause.series, {})[cause] = None
        self._by_equipment = {}
        for each in self.conditions():
            if each.equipment and not each.is_over:
                self._by_equipment.setdefault(each.equipment, {})[each.cause] = None

    def _touch(self, case: OpenIncident) -> None:
        case.is_stale, self._stale[case.incident.id] = True, None

    def _open(self, first: Condition, now: float) -> OpenIncident:
        self.state.opened += 1
        name = blake2b(msgpack.encode((first.cause.key, float(now), self.state.opened)), digest_size=6).hexdigest()
        incident = Incident(
            id=name, revision=0, status="firing", risk=first.risk, kind=first.kind, starts_at=now, updated_at=now
        )
        case = self.state.open[name] = OpenIncident(replace(incident, fingerprint=self._fingerprint(first.cause)))
        return case

    def _fingerprint(self, cause: Cause) -> str:
        """It has nothing of this gateway or its clock. A cause may come again while the incident it opened goes on."""
        digests = (blake2b(msgpack.encode((cause.key, turn)), digest_size=8).hexdigest() for turn in count())
        self._fingerprints.add(free := next(each for each in digests if each not in self._fingerprints))
        return free

    def _adopt(self, incident: Incident) -> None:
        case = self.state.open[incident.id] = OpenIncident(incident)
        self._fingerprints.add(incident.fingerprint)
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
            return self._continue(case, _left(case), Ending.CONTINUED, now)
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
                    self.state.occurrences[condition.cause] = conditions.Occurrences(
                        condition.count, condition.first_at, condition.ends_at or now
                    )
        left = _left(case)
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
            self._put(case, replace(condition, joined=1, summary=ageless(condition.summary)))
        case.news = list(case.conditions)
        return self._announce(case, now)

    def _remove(self, case: OpenIncident) -> None:
        del self.state.open[case.incident.id]
        self._fingerprints.discard(case.incident.fingerprint)
        for cause in case.conditions:
            if self.state.by_cause.get(cause) == case.incident.id:
                del self.state.by_cause[cause]


def _alike(case: OpenIncident, new: Condition) -> list[Condition]:
    """A few of the incident's latest conditions that have the same trouble and at least the same risk."""
    found = []
    for each in reversed(case.conditions.values()):
        if each.cause.kind is new.cause.kind and RANK[each.risk] >= RANK[new.risk] and not each.is_over:
            found.append(each)
            if len(found) == FEW:
                break
    return found


def _is_explained(case: OpenIncident, condition: Condition) -> bool:
    if condition.cause.kind is not Kind.UNUSUAL:
        return False
    others = (each for cause, each in case.conditions.items() if cause.subject == condition.cause.subject)
    return any(other.explains(condition) for other in others)


def _left(case: OpenIncident) -> list[Condition]:
    return [each for each in case.conditions.values() if not each.is_over]


def _over_at(condition: Condition) -> float:
    return inf if condition.ends_at is None or condition.is_over else condition.ends_at + condition.hold


def _goes_on_unasked(condition: Condition) -> bool:
    """Any other is found again at its next reading."""
    return condition.is_active and (condition.standing or condition.cause.kind in _TOLD_ONCE)


def _for_going_live(condition: Condition, now: float) -> Condition:
    """What an old recording saw last is a task, not a page."""
    return replace(condition, risk="medium") if now - condition.seen_at > DAY else condition
