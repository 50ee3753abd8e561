"""Scores each reading of a batch, then decides whether to learn from it.

A reading's features depend only on the readings before it, never on the risk model or on where a batch ends.
So the trainer gets from stored history just the features that the gateway saw.
"""

from math import exp
from typing import Any

import numpy as np

from quadwatch.detectors.numeric import layout as at
from quadwatch.detectors.numeric.baseline import MATURE_DAYS, NOTHING, close_day, learn_hour, learn_view, restart
from quadwatch.detectors.numeric.compiled import compiled
from quadwatch.detectors.numeric.features import hour_band, measure_rest, measure_views, unit_of
from quadwatch.detectors.numeric.views import expected, share, update_views
from quadwatch.domain.times import DAY, HOUR

READY_READINGS = 500
LARGEST = 1e18  # leaves room in single precision
HOLD_BEYOND, HOLD_YOUNG_BEYOND = 0.6, 2.0  # past its record by this much, a view is not learned
ACCEPT_AFTER = 2 * DAY
ACCEPT_STUCK_AFTER_HOURS = 7 * 24
KEEP_EVERY = 30.0  # seconds between readings kept for charts and training


def measure(bank: at.Table, readings: at.Table) -> tuple[at.Table, at.Table]:
    """Return a row of features and an outcome for each reading."""
    features = np.zeros((len(readings), at.FEATURE_COUNT), np.float32)
    outcomes = np.zeros(len(readings), at.OUTCOME)
    _measure(bank, readings, features, outcomes)
    return features, outcomes


@compiled
def _measure(bank: at.Table, readings: at.Table, features: at.Table, outcomes: at.Table) -> None:
    for index in range(len(readings)):
        reading, outcome = readings[index], outcomes[index]
        series = bank[int(reading.series)]
        raw = min(max(reading.value, -LARGEST), LARGEST)
        time = max(reading.time, series.time)
        elapsed = time - series.time
        is_first = series.count == 0
        if not is_first:
            series.gap += max(0.05, 1 / series.count) * (
                min(elapsed, 4 * series.gap + 60 if series.count > 10 else elapsed) - series.gap
            )
        direction = series.direction
        level = raw if is_first else _level(series, raw, elapsed)
        series.time, series.raw = time, raw
        if is_first or direction != series.direction:
            _begin(series, level)
        else:
            _score_and_learn(series, level - series.origin, elapsed, reading.slot, features[index], outcome)
        outcome.observed, outcome.role, outcome.is_rate = level, series.role, series.direction != 0
        outcome.keep = time - series.kept_at >= KEEP_EVERY or (
            outcome.unrest > HOLD_BEYOND and time - series.kept_at >= 1
        )
        if outcome.keep:
            series.kept_at = time


@compiled
def _level(series: Any, raw: float, elapsed: float) -> float:
    """The reading itself or, for a counter, its increase per hour."""
    change = raw - series.raw
    is_reset = change < 0 <= raw < 0.5 * series.raw
    series.rises += change > 0
    series.falls += change < 0 and not is_reset
    if series.rises > 2000:
        series.rises, series.falls = series.rises // 2, series.falls // 2
    if series.direction:
        series.direction = series.falls * 10 <= series.rises
    elif series.rises >= 40 and series.falls * 100 <= series.rises:
        series.direction = 1
    if not series.direction:
        return raw
    if is_reset:
        return float(series.value + series.origin)
    return float(HOUR * change / max(elapsed, 0.5 * series.gap, 1e-3))


@compiled
def _begin(series: Any, level: float) -> None:
    series.origin, series.stage = level, at.LEARNING
    series.resolution = series.swing = series.volatility = series.zigzag = 0.0
    for view in range(at.VIEW_COUNT):
        series.seen[view, 0] = series.seen[view, 1] = NOTHING
    series.seen[at.VALUE, 0] = series.seen[at.VALUE, 1] = 0.0
    restart(series, series.time, 0.0)


@compiled
def _score_and_learn(series: Any, value: float, elapsed: float, slot: float, out: at.Table, outcome: Any) -> None:
    if series.time - series.day_start >= DAY:
        close_day(series, series.time)
    series.count = min(series.count + 1, 1 << 30)
    if series.days >= MATURE_DAYS and series.count >= 40:
        series.stage = at.MATURE
    else:
        series.swing = series.record[at.VALUE, 0] + series.record[at.VALUE, 1]
        if series.count >= READY_READINGS:
            series.stage = at.YOUNG
    change = abs(value - series.value)
    if series.swing == 0 and change:  # the first change says nothing of the sensor's steps
        level = abs(series.origin + series.value)
        series.resolution = min(change, max(0.03 * level, 1.0) if level else change if series.days < 7 else 1.0)
    profile, days = expected(series, slot)
    update_views(series, value, elapsed, profile)
    held = False
    if series.stage != at.LEARNING:
        unit = unit_of(series)
        measure_views(series, unit, out)
        measure_rest(series, unit, slot, profile, elapsed, out)
        out[at.HOUR_DAYS] = min(days, 8)
        low, high = (
            hour_band(series, slot)
            if series.stage == at.MATURE
            else (-series.record[at.VALUE, 1], series.record[at.VALUE, 0])
        )
        outcome.low, outcome.high = series.origin + low, series.origin + high
        outcome.shift = min(max(series.residual / unit, -2.0), 2.0)
        outcome.unrest = min(max(out[at.HOUR_EXCESS], 0.0), 1.0)
        held = _hold(series, out)
    outcome.stage = at.UNJUDGED if series.role == at.HOUSEKEEPING and series.stage != at.LEARNING else series.stage
    _learn(series, out, held, change, elapsed, slot)


@compiled
def _hold(series: Any, out: at.Table) -> bool:
    """Whether the value is too far out to learn from. One that stays out is accepted in the end."""
    if out[at.VALUE * at.MEASURE_COUNT + at.RECORD] <= (
        HOLD_BEYOND if series.stage == at.MATURE else HOLD_YOUNG_BEYOND
    ):
        return False
    if not series.held_since or series.time - series.held_last > DAY:
        series.held_since = series.time
    series.held_last = series.time
    return True


@compiled
def _learn(series: Any, out: at.Table, held: bool, change: float, elapsed: float, slot: float) -> None:
    for view in range(at.VIEW_COUNT):
        series.seen[view, 0] = max(series.seen[view, 0], series.views[view])
        series.seen[view, 1] = max(series.seen[view, 1], -series.views[view])
        is_wild = series.stage == at.MATURE and out[view * at.MEASURE_COUNT + at.RECORD] > (
            1.0 if view != at.FLAT or series.flat_hours < ACCEPT_STUCK_AFTER_HOURS else np.inf
        )
        if not held and not is_wild:
            learn_view(series, view)
    series.wildness *= exp(-elapsed / (7 * DAY))
    if held:
        if series.time - series.held_since > min(ACCEPT_AFTER, 0.5 * (series.held_since - series.born) + HOUR):
            restart(series, series.time, series.value)
            series.stage = at.YOUNG
        return
    if series.stage == at.MATURE:
        series.wildness += min(elapsed, HOUR) / DAY * min(max(out[at.HOUR_EXCESS], 0.0), 1.0)
    learn_hour(series, int(slot), series.value)
    if change > 1e-6 * abs(series.value + series.origin) and (change < series.resolution or not series.resolution):
        series.resolution = change
    series.still_share += max(share(elapsed, 7 * DAY), 1 / series.count) * ((change == 0) - series.still_share)
