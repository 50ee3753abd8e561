"""Bounds that the settings or an operator gave. They need no learning.

They are checked before anything else sees a message, so neither a full table of devices nor a bug can disarm them.

A series crosses a limit with its first reading outside, and breaches it once it has stayed outside for the limit's
delay. The last reading counts until the next one comes, so the clock alone can complete a breach. The breach lasts
until a reading is inside by the margin. Its incident is then held open for a while, and a crossing in that time goes
on with the same breach at once: a series that hovers at its limit pages once.
"""

from collections.abc import Iterator

from msgspec import Struct

from quadwatch.detect.contract import Detector, Result, mark
from quadwatch.domain.adjustments import Limit
from quadwatch.domain.commands import EndReplay
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry, Event, Link
from quadwatch.domain.findings import Cause, Evidence, Finding, Recovery
from quadwatch.domain.incidents import Condition
from quadwatch.domain.kinds import Ending, Kind
from quadwatch.domain.times import HOUR, MINUTE, duration

SHORTEST_HOLD, LONGEST_HOLD = 5 * MINUTE, HOUR
HOLD_GAPS = 2  # gaps between readings: one reading inside must not be enough to resolve the incident
FLAPS_WITHIN = HOUR  # a series that breaches again this soon gets the longest hold
BACKLOG_TIME = MINUTE  # after a restart, the reading that ended a crossing may still be in the broker's queue
SEVERITY_STEP = 0.1  # of the bound
MAX_WATCHES = 250_000  # past this, each reading outside is reported by itself, with no delay

Series = tuple[str, str]


class Crossing(Struct):
    limit: Limit
    since: float
    due: float
    is_postponed: bool = False
    is_breach: bool = False
    back_at: float | None = None  # when the breach ended


class Watch(Struct):
    """A series that is outside a limit, or lately was."""

    zone: str
    value: bool | int | float | None = None  # None from lost state, or the end of a replay, to the next reading
    sent_as: str | None = None
    crossings: list[Crossing] = []
    is_open: bool = False  # its condition is
    ended_at: float | None = None
    hold: float = SHORTEST_HOLD
    seen_at: float | None = None


class HardLimits(Detector[dict[Series, Watch]]):
    name, version = "hard_limits", 2
    state_type = dict[Series, Watch]

    def upgraded(self, version: int, data: bytes) -> bytes:
        """Version 1 knew only which series were in breach, and `resume` tells that."""
        return self.dump()

    def tick(self, now: float) -> Iterator[Result]:
        for series, watch in list(self.state.items()):
            limits = self.site.tuning.limits_of(series[0], watch.sent_as, series[1])
            if watch.value is not None:
                before = _worst_breach(watch)
                _follow(watch, limits, watch.value, now)
                if (breach := _worst_breach(watch)) and breach is not before:
                    yield self._report(series, watch, breach, watch.value, now)
            elif limits or self.site.settings.rules:  # a limit may know it by its name before a rule
                continue
            # With no new reading, only a change of the limits can end it.
            yield from self._end(series, watch, Ending.UNWATCHED, now)

    def apply(self, event: Event) -> None:
        if isinstance(event, EndReplay):  # a recording's last reading must not page once the gateway is live
            for watch in self.state.values():
                watch.value, watch.crossings = None, [crossing for crossing in watch.crossings if crossing.is_breach]
        elif isinstance(event, Link):
            for crossing in (crossing for watch in self.state.values() for crossing in watch.crossings):
                # Only once, or a connection that keeps dropping would hide a breach.
                if not crossing.is_postponed and crossing.limit.delay and crossing.due < event.time + BACKLOG_TIME:
                    crossing.due, crossing.is_postponed = event.time + BACKLOG_TIME, True

    def forget(self, device: Device) -> None:
        for attribute in device.series:
            self.state.pop((device.name, attribute), None)

    def resume(self, condition: Condition) -> None:
        if (cause := condition.cause).trouble is Kind.LIMIT:
            self.state.setdefault((cause.subject, cause.detail), Watch(condition.zone)).is_open = True

    def check(self, entry: Entry) -> Iterator[Result]:
        limits_of, may_limit, now = self.site.tuning.limits_of, self.site.tuning.may_limit, entry.time
        for row in entry.rows:
            if isinstance(value := row.value, str):
                continue
            limits = limits_of(entry.device, entry.sent_as, row.attribute) if may_limit(row.attribute) else ()
            if not (limits or self.state):
                continue
            watch = self.state.get(series := (entry.device, row.attribute))
            # A command that is inside says nothing of where the device itself is.
            if (watch is None or row.message == "command") and not any(limit.excess(value) > 0 for limit in limits):
                continue
            if watch is None:
                watch = Watch(entry.zone)
                if len(self.state) < MAX_WATCHES:
                    self.state[series] = watch
            elif watch.is_open and watch.seen_at is not None:
                watch.hold = min(max(watch.hold, HOLD_GAPS * (now - watch.seen_at)), LONGEST_HOLD)
            watch.zone, watch.sent_as, watch.value, watch.seen_at = entry.zone, entry.sent_as, value, now
            _follow(watch, limits, value, now, skips_delay=series not in self.state)
            if breach := _worst_breach(watch):
                mark(row, 1.0, breach.limit.risk)
                yield self._report(series, watch, breach, value, now)
            else:
                yield from self._end(series, watch, Ending.RECOVERED if limits else Ending.UNWATCHED, now)

    def _end(self, series: Series, watch: Watch, ending: Ending, now: float) -> Iterator[Recovery]:
        if any(crossing.back_at is None for crossing in watch.crossings):
            return
        if watch.is_open:
            watch.is_open, watch.ended_at = False, now
            yield Recovery(Cause(Kind.LIMIT, *series), watch.value, ending)
        if watch.ended_at is None or now - watch.ended_at > FLAPS_WITHIN:
            self.state.pop(series, None)

    def _report(self, series: Series, watch: Watch, breach: Crossing, value: float, now: float) -> Finding:
        (device, attribute), limit, inventory = series, breach.limit, self.site.inventory
        if not watch.is_open and watch.ended_at is not None:
            watch.hold = LONGEST_HOLD
        watch.is_open, watch.hold = True, min(max(watch.hold, limit.delay), LONGEST_HOLD)
        meaning = inventory.meaning(device, attribute)
        unit = f" {meaning.unit}" if meaning.unit else ""
        seen, expected, excess = f"{value:g}{unit}", limit.expected(unit), limit.excess(value)
        if excess <= 0:
            expected += f"; not yet back inside by {limit.margin:g}{unit}"
        elif isinstance(value, bool):
            seen, expected = f"is {str(value).lower()}", str(not value).lower()
        if limit.delay and excess > 0:
            expected += f"; outside for {duration(max(now - breach.since, 1))}"
        bound = limit.max if limit.max is not None and value > limit.max else limit.min
        bounds = limit.min, limit.max, "", meaning.quantity, meaning.unit
        return Finding(
            cause=Cause(Kind.LIMIT, device, attribute),
            groups=(f"limit {device}",),
            kind=Kind.LIMIT,
            risk=limit.risk,
            score=1.0,
            severity=max(excess, 0) / max(SEVERITY_STEP * abs(bound or 0), 1.0),
            summary=f"{inventory.title(device)}: {attribute} {seen}, expected {expected}",
            zone=watch.zone,
            devices=(device,),
            evidence=(Evidence(self.name, device, attribute, value, *bounds),),
            since=breach.since,
            lasting=series in self.state,
            hold=watch.hold,
        )


def _follow(watch: Watch, limits: tuple[Limit, ...], value: float, now: float, skips_delay: bool = False) -> None:
    """Bring the crossings up to date with the series' value. They keep the order of the limits."""
    known, watch.crossings = {crossing.limit: crossing for crossing in watch.crossings}, []
    for limit in limits:
        crossing, excess = known.get(limit), limit.excess(value)
        if crossing and crossing.back_at is not None and now - crossing.back_at >= watch.hold:
            crossing = None
        if excess > 0:
            crossing = crossing or Crossing(limit, now, now if skips_delay else now + limit.delay)
            crossing.is_breach |= now >= crossing.due
            crossing.back_at = None
        elif crossing is None or not crossing.is_breach:
            continue
        elif crossing.back_at is None and excess <= -limit.margin:
            crossing.back_at = now
        watch.crossings.append(crossing)


def _worst_breach(watch: Watch) -> Crossing | None:
    return next((crossing for crossing in watch.crossings if crossing.is_breach and crossing.back_at is None), None)
