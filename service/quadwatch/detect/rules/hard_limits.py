"""Bounds that the settings or an operator gave: rules on one named series, whose last reading counts until the next.

They are answered before anything else sees a message, so neither a full table of devices nor a bug can disarm them.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache

from msgspec import Struct, field, msgpack
from msgspec.structs import replace

from quadwatch.detect.contract import Detector, Result, Site, mark
from quadwatch.detect.rules.evaluator import LONGEST_HOLD, Answer, Episodes, Evaluator, Report
from quadwatch.detect.rules.levels import level
from quadwatch.domain.adjustments import Limit
from quadwatch.domain.commands import EndReplay
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry, Event
from quadwatch.domain.findings import Cause, Evidence, Finding, Sign
from quadwatch.domain.incidents import Condition
from quadwatch.domain.kinds import Kind
from quadwatch.domain.meanings import Series
from quadwatch.domain.rows import Row, Value
from quadwatch.domain.times import HOUR, MINUTE
from quadwatch.rulebook.rule import Policy

SHORTEST_HOLD = 5 * MINUTE
MAX_UNFIT = 10_000
SEVERITY_STEP = 0.1  # of the bound


class Latest(Struct):
    zone: str
    value: bool | int | float | None = None  # None from lost state, or the end of a replay, to the next reading
    sent_as: str | None = None
    is_rate: bool = False


class Memory(Struct):
    episodes: Episodes = field(default_factory=Episodes)
    latest: dict[Series, Latest] = {}  # of the series that are outside a limit, or lately were
    counted: dict[Series, Latest] = {}  # counters with a limit per hour, from their reading until its rate is known


class HardLimits(Detector[Memory]):
    name, version, state_type = "hard_limits", 3, Memory

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.evaluator = Evaluator(self.state.episodes, site, self._bound)

    def load(self, data: bytes) -> None:
        super().load(data)
        self.evaluator = Evaluator(self.state.episodes, self.site, self._bound)

    def upgraded(self, version: int, data: bytes) -> bytes:
        """The next tick holds the last readings against the limits again."""
        return msgpack.encode(Memory(latest=msgpack.decode(data, type=dict[Series, Latest]) if version > 1 else {}))

    def check(self, entry: Entry) -> Iterator[Result]:
        tuning, latest = self.site.tuning, self.state.latest
        for row in entry.rows:
            if not (tuning.may_limit(row.attribute) or latest):
                continue
            limits, series = tuning.limits_of(entry.device, entry.sent_as, row.attribute), (entry.device, row.attribute)
            if limits and limits[0].per_hour:  # only an operator sets one, and it is then the series' only limit
                if row.message != "command":
                    self.state.counted[series] = Latest(entry.zone, sent_as=entry.sent_as, is_rate=True)
                continue
            if type(value := row.value) in (str, bool):
                value = self._state_as_number(entry, row, limits)
            elif tuning.unfit:
                tuning.unfit.pop(series, None)
            if isinstance(value, str):
                continue
            # A command that is inside says nothing of where the device itself is.
            if any(limit.excess(value) > 0 for limit in limits) or (series in latest and row.message != "command"):
                for sign in self._take(series, Latest(entry.zone, value, entry.sent_as), limits, entry.time):
                    if isinstance(sign, Finding):
                        mark(row, 1.0, sign.risk)
                    yield sign

    def check_rates(self, now: float, rate_of: Callable[[Series], float | None]) -> Iterator[Sign]:
        """The rates are the numeric detectors', which know a reset or a backlog from use."""
        counted, self.state.counted = self.state.counted, {}
        for series, last in counted.items():
            if (rate := rate_of(series)) is not None:
                limits = self.site.tuning.limits_of(series[0], last.sent_as, series[1])
                yield from self._take(series, replace(last, value=rate), limits, now)

    def _take(self, series: Series, last: Latest, limits: tuple[Limit, ...], now: float) -> Iterator[Sign]:
        self.state.latest[series] = last
        yield from self._answer(series, limits, now)
        yield from self.evaluator.sweep(now, [cause := Cause(Kind.LIMIT, *series)])
        if cause not in self.state.episodes.by_cause:
            del self.state.latest[series]

    def _state_as_number(self, entry: Entry, row: Row, limits: tuple[Limit, ...]) -> Value:
        """A word such as `active` counts as true, for limits that are meant for two states. Other text stays text."""
        value, series, unfit = row.value, (entry.device, row.attribute), self.site.tuning.unfit
        is_for_states = all(limit.tells_on_from_off for limit in limits)
        if isinstance(value, str) and limits and is_for_states:
            number = level(value, self.site.inventory.meaning(*series).quantity)
            value = value if number is None else bool(number)
        if row.message != "command":
            if not limits or (is_for_states and isinstance(value, bool)):
                unfit.pop(series, None)
            elif series in unfit or len(unfit) < MAX_UNFIT:
                unfit[series] = entry.sent_as, row.value
        return value

    def tick(self, now: float) -> Iterator[Result]:
        if not (latest := self.state.latest):
            return
        evaluator, episodes = self.evaluator, self.state.episodes
        for series, last in latest.items():  # with no new reading, only a change of the limits is news
            cause, limits = Cause(Kind.LIMIT, *series), self.site.tuning.limits_of(series[0], last.sent_as, series[1])
            if new := [limit for limit in limits if evaluator.track(cause, _policy(limit).id) is None]:
                yield from self._answer(series, tuple(new), now)
        yield from evaluator.sweep(now, episodes.by_cause)
        yield from evaluator.tick(now)
        if now % HOUR == 0:
            evaluator.tidy(now)
            self.state.latest = {cause.series: latest[cause.series] for cause in episodes.by_cause}

    def apply(self, event: Event) -> None:
        self.evaluator.apply(event)
        for last in self.state.latest.values() if isinstance(event, EndReplay) else ():
            last.value = None

    def hand_over(self, old: Series, new: Series) -> None:
        if last := self.state.latest.pop(old, None):
            self.state.latest[new] = Latest(last.zone, last.value, last.sent_as or old[0])
            self.evaluator.hand_over(old, new)

    def forget(self, device: Device) -> None:
        if gone := [(device.name, key) for key in device.series if self.state.latest.pop((device.name, key), None)]:
            self.evaluator.forget(gone)

    def resume(self, condition: Condition) -> None:
        if (cause := condition.cause).kind is Kind.LIMIT:
            last = self.state.latest.setdefault(cause.series, Latest(condition.zone))
            seen = condition.evidence[0].observed
            limits = self.site.tuning.limits_of(cause.subject, last.sent_as, cause.detail)
            broken = [each for each in limits if isinstance(seen, int | float) and each.excess(seen) > -each.margin]
            self.evaluator.resume(
                condition, [_policy(each).id for each in broken if each.risk == condition.risk] or [""]
            )

    def _bound(self, cause: Cause) -> dict[str, Policy] | None:
        last = self.state.latest.get(cause.series) or Latest("")
        limits = self.site.tuning.limits_of(cause.subject, last.sent_as, cause.detail)
        if last.value is None and (limits or self.site.settings.rules):  # one may know it by its name before a rule
            return None
        return {policy.id: policy for policy in map(_policy, limits)}

    def _answer(self, series: Series, limits: tuple[Limit, ...], now: float) -> Iterator[Sign]:
        cause, last = Cause(Kind.LIMIT, *series), self.state.latest[series]
        if (value := last.value) is None:
            return
        for limit in (each for each in limits if each.per_hour == last.is_rate):
            excess = limit.excess(value)
            answer = Answer.TRUE if excess > 0 else Answer.FALSE if excess <= -limit.margin else Answer.NOT_CLEAR
            report = None if answer is Answer.FALSE else self._report(series, limit, value)
            yield from self.evaluator.answer(
                cause, _policy(limit), answer, now, last.zone, value, report, by_clock=True
            )

    def _report(self, series: Series, limit: Limit, value: float) -> Report:
        (device, attribute), meaning, excess = series, self.site.inventory.meaning(*series), limit.excess(value)
        unit = f" {meaning.unit}" if meaning.unit else ""
        unit += " an hour" * limit.per_hour
        seen, expected, late = f"{value:g}{unit}", limit.expected(unit), ""
        if excess <= 0:
            expected += f"; not yet back inside by {limit.margin:g}{unit}"
        elif isinstance(value, bool):
            seen, expected = f"is {str(value).lower()}", str(not value).lower()
        if limit.delay and excess > 0:
            expected, late = f"{expected}; outside for ", "lasted"
        bound = limit.max if limit.max is not None and value > limit.max else limit.min
        piece = Evidence(self.name, device, attribute, value, limit.min, limit.max, "", meaning.quantity, meaning.unit)
        return Report(
            sentence=((f": {attribute} {seen}, expected {expected}", late),),
            evidence=(replace(piece, per_hour=limit.per_hour),),
            groups=(f"limit {device}",),
            severity=max(excess, 0) / max(SEVERITY_STEP * abs(bound or 0), 1.0),
            score=1.0,
        )


@lru_cache(16_384)
def _policy(limit: Limit) -> Policy:
    hold = min(max(SHORTEST_HOLD, limit.delay), LONGEST_HOLD)
    return Policy(f"the hard limit ({limit.described()})", Kind.LIMIT, limit.risk, limit.delay, hold)
