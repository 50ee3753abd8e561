"""What an adjustment would have changed lately, from one series' stored readings and incidents.

A limit is run over the readings by the very detector and tracker that the gateway uses. The rest is read off the
incidents that were raised, so it can show what would have gone, but not what would have come.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from quadwatch.detect.contract import Results, Site
from quadwatch.detect.rules.hard_limits import HardLimits
from quadwatch.detect.tuning import Tuning
from quadwatch.domain.adjustments import Adjustment, Limit
from quadwatch.domain.arrays import Array
from quadwatch.domain.calendar import Calendar
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry
from quadwatch.domain.findings import Sign
from quadwatch.domain.incidents import Condition, Incident
from quadwatch.domain.kinds import Kind
from quadwatch.domain.rows import RANK, Risk, Row
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.incidents.tracker import Tracker
from quadwatch.incidents.tuner import Tuner
from quadwatch.inventory.inventory import Inventory
from quadwatch.risk.scoring import LEVELS
from quadwatch.settings import Settings

LOOK_BACK = 30 * DAY


@dataclass
class Preview:
    before: list[Risk]  # one for each incident
    after: list[Risk]
    doubts: list[str] = field(default_factory=list)  # why `after` is only an estimate
    notes: list[str] = field(default_factory=list)

    def summary(self) -> str:
        first = f"In the last {LOOK_BACK / DAY:.0f} days this gave {_counted(self.before)}."
        is_same = sorted(self.before) == sorted(self.after)
        second = "That would not have changed." if is_same else f"It would have given {_counted(self.after)}."
        return " ".join([first, *[second] * (not (is_same and self.doubts)), *self.notes, *self.doubts])


def preview(
    settings: Settings,
    in_force: Sequence[Adjustment],
    wish: Adjustment,
    device: Device,
    incidents: Iterable[Incident],
    readings: Array,
    now: float,
) -> Preview:
    present, wished = Tuning(settings), Tuning(settings)
    present.adjust(in_force)
    wished.adjust([*in_force, wish])
    tuner = Tuner(wished, {device.name: device})
    own = [[each for each in incident.conditions if _concerns(each, wish, now)] for incident in incidents]
    result = Preview(
        before=_worst_of_each([each.risk for each in conditions] for conditions in own),
        after=_worst_of_each([_risk_after(each, wish, tuner) for each in conditions] for conditions in own),
    )
    if wish.limit and wish.attribute:
        result.after += _breaches(wish.limit, readings, now)
        for limit in present.limits_of(device.name, None, wish.attribute):
            result.notes.append(f"It takes the place of the limit now in force ({limit.described()}).")
        if not len(readings):
            result.doubts.append("No numbers are stored for this series in that time, so the limit was not tried.")
        elif (days := (now - readings["time"][0]) / DAY) < LOOK_BACK / DAY - 1:
            result.notes.append(f"The stored readings go back {days:.1f} days.")
    if wish.alerts == "never" and result.after and not wish.limit:
        result.notes.append("Dangers and hard limits are never muted.")
    was_muted = present.alerts_of(device.name, wish.attribute) == "never"
    if was_muted and wish.alerts in ("normal", "critical"):
        result.doubts.append("Nothing was raised while it was muted, so there may have been more.")
    if wish.sensitivity and wish.sensitivity != present.sensitivity_of(device.name, wish.attribute or ""):
        result.doubts.append(
            "A change of sensitivity is estimated from the scores of past incidents, which cannot show new ones; "
            "`quadwatch backtest` works it out exactly."
        )
    return result


def _concerns(condition: Condition, wish: Adjustment, now: float) -> bool:
    if (condition.ends_at or now) < now - LOOK_BACK or wish.device not in condition.devices:
        return False
    named = {piece.attribute for piece in condition.evidence[:1] if piece.attribute}
    # Its device's silence matters to a critical series.
    return wish.attribute is None or wish.attribute in named or (not named and wish.alerts == "critical")


def _risk_after(condition: Condition, wish: Adjustment, tuner: Tuner) -> Risk:
    if condition.kind is Kind.LIMIT:
        return "low" if wish.limit else condition.risk
    is_scored = condition.cause.kind is Kind.UNUSUAL
    if wish.sensitivity and is_scored and condition.score < LEVELS[wish.sensitivity].medium:
        return "low"
    if wish.alerts and tuner.is_muted(condition):
        return "low"
    return "high" if wish.alerts and tuner.is_critical(condition) else condition.risk


def _breaches(limit: Limit, readings: Array, now: float) -> list[Risk]:
    """For a limit per hour, the readings are rates."""
    settings = Settings(timezone="UTC")
    site = Site(settings, Calendar(settings.tzinfo), lambda _: b"", {}, Inventory(settings, {}))
    site.tuning.adjust([Adjustment(id="", device="device", attribute="value", limit=limit)])
    detector, tracker = HardLimits(site), Tracker()

    def record(found: Results, time: float) -> None:
        tracker.record([each for each in found or () if isinstance(each, Sign)], time)

    def next_tick(time: float) -> float:
        step = (
            MINUTE if detector.state.latest or tracker.state.open else HOUR
        )  # on the hour, the tracker forgets old returns
        return (time // step + 1) * step

    times = readings["time"].tolist()
    for time, value, until in zip(times, readings["value"].tolist(), [*times[1:], now], strict=False):
        record(detector.check(Entry(time, "", "device", "", "", 0, [Row(time, "value", value)])), time)
        record(detector.check_rates(time, {("device", "value"): value}.get), time)
        tick = time
        while (tick := next_tick(tick)) <= until:
            record(detector.tick(tick), tick)
            tracker.tick(tick)
    return [limit.risk] * tracker.state.opened


def _worst_of_each(incidents: Iterable[list[Risk]]) -> list[Risk]:
    worst = [max(risks, key=lambda risk: RANK[risk]) for risks in incidents if risks]
    return [risk for risk in worst if risk != "low"]


def _counted(risks: list[Risk]) -> str:
    counts = (("page", risks.count("high")), ("task", risks.count("medium")))
    return " and ".join(f"{count} {word}{'s' * (count > 1)}" for word, count in counts if count) or "no alerts"
