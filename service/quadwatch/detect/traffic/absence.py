"""Nothing comes: from one device, from a zone, or from the broker.

Devices are timed on a listening clock, which stops while the gateway hears nothing at all. So a broker outage
or a restart makes no device look silent.
"""

from collections import defaultdict
from collections.abc import Iterator
from math import floor, inf

from msgspec import Struct

from quadwatch.detect.contract import SCORES, Detector, Result, Results, Site
from quadwatch.detect.traffic.rhythm import MISSED_HOURS, Rhythm
from quadwatch.domain.calendar import HOLIDAY
from quadwatch.domain.commands import ForgetDevice
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry, Event, Link, Loss
from quadwatch.domain.findings import Cause, Evidence, Finding, Recovery
from quadwatch.domain.incidents import Condition
from quadwatch.domain.kinds import Kind
from quadwatch.domain.names import parent
from quadwatch.domain.rows import Risk
from quadwatch.domain.times import HOUR, MINUTE, duration

CROWD = 3  # the fewest devices that make an outage, or a site whose stillness is not one device's
STEADY, MANY = 2.5, 6  # an outage pages if its devices keep time to within this factor, or if they are this many
RECONNECT_TIME = MINUTE
FIRST_LOOK = MISSED_HOURS * HOUR
GAP = Cause(Kind.INGEST_GAP, "")
HOLD = 5 * MINUTE


class Watch(Struct, array_like=True, gc=False):
    name: str
    rhythm: Rhythm
    heard: float  # on the listening clock
    due: int = 0  # the minute of its next check on that clock, or 0
    cause: Cause | None = None  # of the condition that it is part of
    is_inherited: bool = False  # the rhythm is from before a relearn, and serves until the first message


class Listening(Struct):
    watches: dict[int, Watch] = {}
    outages: dict[str, tuple[int, set[int]]] = {}  # by zone: the most members it had, and those still silent
    rhythm: Rhythm | None = None  # of all messages together
    heard: float = 0.0  # receive time of the last message
    deaf: float = 0.0  # seconds that the listening clock is behind
    down_since: float | None = None
    up_since: float = 0.0
    gap_is_open: bool = False
    checked: int = 0


class Absence(Detector[Listening]):
    name = "silence"
    version, state_type = 2, Listening

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._due: defaultdict[int, list[int]] = defaultdict(list)
        self._relearned_at: float | None = None  # from the command to the `forget` that it causes

    def resume(self, condition: Condition) -> None:
        cause, state = condition.cause, self.state
        state.gap_is_open |= cause == GAP
        if cause.kind not in (Kind.SILENT, Kind.OUTAGE) or cause.subject in state.outages:
            return
        for device in filter(None, map(self.site.devices.get, condition.devices)):
            if cause.kind is Kind.SILENT or device.last_seen < condition.seen_at:
                watch = Watch(device.name, Rhythm(device.first_seen), device.last_seen - state.deaf)
                state.watches.setdefault(device.id, watch).cause = cause
                if cause.kind is Kind.OUTAGE:
                    state.outages.setdefault(cause.subject, (len(condition.devices), set()))[1].add(device.id)

    def load(self, data: bytes) -> None:
        super().load(data)
        for key, watch in self.state.watches.items():
            watch.name = self.site.devices[watch.name].name  # one string for both
            if watch.due:
                self._due[watch.due].append(key)

    def observe(self, entry: Entry, device: Device) -> Results:
        state = self.state
        found = self._hear(entry.time) if entry.time - state.heard >= 1 or state.gap_is_open else []
        clock = entry.time - state.deaf
        watch = state.watches.get(device.id)
        if watch is None:
            watch = state.watches[device.id] = Watch(device.name, Rhythm(entry.time), clock)
        first = entry.rows[0]
        if first.message == "command" or (first.attribute == "online" and first.value is False):
            return found  # neither comes from the device itself
        if watch.cause:
            found += self._recover(device.id, watch)
        if watch.is_inherited:
            watch.rhythm, watch.heard, watch.is_inherited = Rhythm(entry.time), clock, False
        watch.rhythm.learn(clock - watch.heard, entry.time)
        watch.heard = clock
        if (limit := watch.rhythm.limit) < inf:
            look_at = clock + (limit if limit < FIRST_LOOK else FIRST_LOOK)
            if not 0 < watch.due * MINUTE <= look_at + MINUTE:
                self._schedule(device.id, watch, look_at)
        return found

    def tick(self, now: float) -> Results:
        state = self.state
        found = [] if state.gap_is_open else self._check_gap(now)
        if state.down_since is not None:
            return found
        # With a crowd, a device is overdue only if others were heard after its time was up.
        clock = (state.heard if len(state.watches) >= CROWD else now) - state.deaf
        minute = floor(clock // MINUTE)
        if minute <= state.checked:
            return found
        passed = (
            range(state.checked + 1, minute + 1)
            if minute - state.checked < 100
            else sorted(m for m in self._due if m <= minute)
        )
        state.checked = minute
        overdue = {key for m in passed for key in self._due.pop(m, ()) if self._is_overdue(key, m, clock, now)}
        if overdue:
            found += self._report(sorted(overdue), clock, now)
        return found

    def apply(self, event: Event) -> Iterator[Result]:
        state = self.state
        if isinstance(event, Link):
            state.down_since = None if event.up else event.time
            if event.up:
                state.up_since = event.time
        elif isinstance(event, ForgetDevice) and event.relearn and event.device in self.site.devices:
            self._relearned_at = event.time
        elif isinstance(event, Loss):
            lost = "messages" if event.count is None else f"{event.count} messages"
            loss = Cause(Kind.INGEST_GAP, f"loss at {event.time}")  # each is news of its own
            yield from self._report_gap(f"{lost} lost: {event.cause}", "high", event.time, loss)

    def rename(self, device: Device) -> Iterator[Result]:
        if watch := self.state.watches.get(device.id):
            watch.name = device.name
            if watch.cause:  # if it is still silent, that is reported under its new name
                yield from self._recover(device.id, watch)
                self._schedule(device.id, watch, watch.heard)

    def forget(self, device: Device) -> Iterator[Result]:
        if (watch := self.state.watches.pop(device.id, None)) and watch.cause:
            yield from self._recover(device.id, watch)
        relearned_at, self._relearned_at = self._relearned_at, None
        if watch and relearned_at is not None:  # a replacement that never speaks must be missed
            heard = relearned_at - self.state.deaf
            watch = self.state.watches[device.id] = Watch(device.name, watch.rhythm, heard, is_inherited=True)
            self._schedule(device.id, watch, heard)

    def _hear(self, now: float) -> list[Result]:
        state = self.state
        if state.rhythm is None:
            state.rhythm, state.heard = Rhythm(now), now
        gap, was_away = now - state.heard, state.up_since > state.heard
        if was_away:
            state.deaf += state.up_since - state.heard
        elif len(state.watches) >= CROWD and gap > state.rhythm.limit:
            state.deaf += gap - state.rhythm.typical
        if not was_away and not state.gap_is_open:
            state.rhythm.learn(gap, now)
        was_open, state.heard, state.gap_is_open = state.gap_is_open, now, False
        return [Recovery(GAP)] if was_open else []

    def _check_gap(self, now: float) -> list[Result]:
        """The alert is made once and may stand for weeks, so it says when the gap began, and not how long it is."""
        state, rhythm = self.state, self.state.rhythm
        if (since := state.down_since) is not None and now - since >= RECONNECT_TIME:
            text = f"no connection to the broker since {self._moment(since)}"
        elif rhythm and now - state.heard > rhythm.limit and now - state.up_since > rhythm.limit:
            if len(state.watches) < CROWD:
                return []
            since = state.heard
            text = f"no message at all since {self._moment(since)}, expected one within {duration(rhythm.usual)}"
        else:
            return []
        return list(self._report_gap(text, "high", since))

    def _moment(self, time: float) -> str:
        return self.site.calendar.clock(time, now=inf)

    def _report_gap(self, text: str, risk: Risk, since: float, cause: Cause = GAP) -> Iterator[Result]:
        self.state.gap_is_open |= cause == GAP
        evidence = (Evidence(self.name, None, None, None, note=text),)
        yield (
            Finding(
                cause=cause,
                groups=("gateway",),
                kind=Kind.INGEST_GAP,
                risk=risk,
                score=SCORES[risk],
                summary=f"Gateway: {text}",
                zone="",
                devices=(),
                evidence=evidence,
                since=since,
                lasting=cause == GAP,
                severity=float(cause != GAP),
                hold=HOLD if cause == GAP else HOUR,
            )
        )

    def _schedule(self, key: int, watch: Watch, clock: float) -> None:
        minute, checked = floor(clock // MINUTE), self.state.checked
        watch.due = (minute if minute > checked else checked) + 1
        self._due[watch.due].append(key)

    def _is_overdue(self, key: int, minute: int, clock: float, now: float) -> bool:
        watch = self.state.watches.get(key)
        if watch is None or watch.due != minute:
            return False
        watch.due = 0
        quiet, limit = clock - watch.heard, watch.rhythm.limit
        if quiet > limit and watch.rhythm.sleeps():
            limit += HOUR * sum(self.site.calendar.slot(now - HOUR * back) >= 24 for back in range(int(quiet // HOUR)))
        if quiet > limit:
            return True
        may_miss = quiet >= FIRST_LOOK and self.site.calendar.slot(now) // 24 != HOLIDAY
        if may_miss and watch.rhythm.misses_its_hours(quiet, now):
            return True
        if limit < inf:
            self._schedule(key, watch, watch.heard + min(limit, max(FIRST_LOOK, quiet + HOUR)))
        return False

    def _report(self, overdue: list[int], clock: float, now: float) -> Iterator[Result]:
        by_zone: defaultdict[str, list[Watch]] = defaultdict(list)
        devices = self.site.devices
        for watch in self.state.watches.values():
            by_zone[devices[watch.name].zone].append(watch)
        members: defaultdict[str, list[Watch]] = defaultdict(list)
        for zone, watches in by_zone.items():
            for scope in {zone, parent(zone)}:
                members[scope] += watches
        is_out: dict[str, bool] = {}
        first_stop: dict[str, float] = {}  # of each outage, on the listening clock
        for key in overdue:
            watch = self.state.watches[key]
            for scope in (parent(self._zone(watch)), self._zone(watch)):
                if scope not in is_out:
                    is_out[scope] = scope in self.state.outages or _stopped_together(members[scope], watch, clock)
                if is_out[scope] and not watch.cause:
                    if scope not in first_stop:
                        _, silent = self.state.outages.get(scope, (0, ()))
                        first_stop[scope] = min((self.state.watches[each].heard for each in silent), default=inf)
                    first_stop[scope] = min(first_stop[scope], watch.heard)
                    yield from self._join_outage(scope, key, first_stop[scope], clock, now)
                    break
            else:
                yield from self._report_silent(key, watch, clock, now)

    def _join_outage(self, scope: str, key: int, first_stop: float, clock: float, now: float) -> Iterator[Result]:
        watch = self.state.watches[key]
        most, silent = self.state.outages.get(scope, (0, set()))
        silent.add(key)
        self.state.outages[scope] = max(most, len(silent)), silent
        watch.cause = Cause(Kind.OUTAGE, scope)
        is_certain = watch.rhythm.usual <= STEADY * watch.rhythm.typical or len(silent) >= MANY
        stopped, usual = self.site.calendar.clock(first_stop + self.state.deaf), duration(watch.rhythm.usual)
        place = "/".join(scope.split("/")[-2 if scope == self._zone(watch) else -1 :]) or "The site"
        devices = f"{len(silent)} devices" if len(silent) >= CROWD else "several devices"  # the others are due soon
        text = f"{place}: {devices} stopped together at {stopped}, expected messages within {usual}. "
        text += "Check the power and the network there."
        yield from self._find(watch, Kind.OUTAGE, "high" if is_certain else "medium", text, scope, clock, now)

    def _report_silent(self, key: int, watch: Watch, clock: float, now: float) -> Iterator[Result]:
        quiet = clock - watch.heard
        expected = f"within {duration(watch.rhythm.usual)}" if quiet > watch.rhythm.limit else "every hour at this time"
        watch.cause, since = Cause(Kind.SILENT, watch.name), self._moment(now - quiet)
        text = f"{self.site.inventory.title(watch.name)}: no message since {since}, expected one {expected}"
        text += ". Check its battery or power, and its network."
        yield from self._find(watch, Kind.SILENT, "medium", text, self._zone(watch), clock, now)

    def _find(
        self, watch: Watch, kind: Kind, risk: Risk, text: str, zone: str, clock: float, now: float
    ) -> Iterator[Result]:
        quiet, limit = clock - watch.heard, watch.rhythm.limit
        most = round(limit if quiet > limit else FIRST_LOOK)
        evidence = Evidence(self.name, watch.name, None, round(quiet), 0, most, "seconds since its last message")
        yield (
            Finding(
                cause=Cause(kind, zone if kind is Kind.OUTAGE else watch.name),
                kind=kind,
                risk=risk,
                score=SCORES[risk],
                summary=text,
                zone=zone,
                devices=(watch.name,),
                evidence=(evidence,),
                since=now - quiet,
                lasting=True,
                hold=HOLD,
                standing=kind is Kind.SILENT,
            )
        )

    def _recover(self, key: int, watch: Watch) -> Iterator[Result]:
        cause, watch.cause = watch.cause, None
        if cause is None:
            return
        if cause.kind is Kind.OUTAGE:
            scope = cause.subject
            most, silent = self.state.outages[scope]
            silent.discard(key)
            if len(silent) > most / 5:
                return
            del self.state.outages[scope]
            for straggler in sorted(silent):  # each gets its usual time to come back, then is silent by itself
                late = self.state.watches[straggler]
                late.cause = None
                self._schedule(straggler, late, self.state.heard - self.state.deaf + late.rhythm.limit)
        yield (Recovery(cause))

    def _zone(self, watch: Watch) -> str:
        return self.site.devices[watch.name].zone


def _stopped_together(members: list[Watch], first: Watch, clock: float) -> bool:
    """Most of the members that should have spoken since the first one stopped have not."""
    quiet = clock - first.heard
    expected = [watch for watch in members if watch.rhythm.usual <= quiet / 2 and not watch.cause]
    stopped = sum(clock - watch.heard > max(watch.rhythm.usual, quiet / 2) for watch in expected)
    return stopped >= CROWD and stopped > 0.6 * len(expected)
