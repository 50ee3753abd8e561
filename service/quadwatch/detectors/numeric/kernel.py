"""Scores each reading of a batch, then decides whether to learn from it.

A reading's features depend only on the readings before it, never on the risk model or on where a batch ends.
So the trainer gets from stored history just the features that the gateway saw.
"""

from math import exp
from typing import Any

import numpy as np

from quadwatch.detectors.numeric import layout as at
from quadwatch.detectors.numeric.baseline import MATURE_DAYS, NOTHING, close_day, learn_view, restart
from quadwatch.detectors.numeric.compiled import compiled
from quadwatch.detectors.numeric.features import measure_rest, measure_views, unit_of
from quadwatch.detectors.numeric.profile import band, expected, learn_hour
from quadwatch.detectors.numeric.views import share, update_views
from quadwatch.domain.times import DAY, HOUR

READY_READINGS = 500
LARGEST = 1e18  # leaves room in single precision
HOLD_BEYOND, HOLD_YOUNG_BEYOND = 0.6, 2.0  # past its record by this much, a view is not learned
ACCEPT_AFTER = 2 * DAY
ACCEPT_STUCK_AFTER_HOURS = 7 * 24
HABIT, HABIT_STEP = 1.3, 1.0
YOUNG_UNIT = 0.02  # of its level: the first minutes of a series show only its noise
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
        if is_first:
            series.first = time
        else:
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
        outcome.gap = series.gap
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
    series.falls += 1 if is_reset else 12 * (change < 0)  # a counter restarts now and then, and hardly ever dips
    if series.rises > 2000:
        series.rises, series.falls = series.rises // 2, series.falls // 2
    if series.direction:
        series.direction = series.falls * 2 <= series.rises
    elif series.rises >= 40 and series.falls * 8 <= series.rises:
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
    level = abs(series.origin + series.value)
    if slot < 24 and not series.has_worked:
        _first_workday(series, level)
    if series.days >= MATURE_DAYS and series.count >= 40:
        series.stage, series.least_unit = at.MATURE, 0.0
    else:
        series.least_unit = max(
            series.least_unit, YOUNG_UNIT * level * (series.days == 0 and series.count < READY_READINGS)
        )
        series.swing = series.record[at.VALUE, 0] + series.record[at.VALUE, 1]
        if series.count >= READY_READINGS:
            series.stage = at.YOUNG
    change = abs(value - series.value)
    if series.swing == 0 and change:  # the first change says nothing of the sensor's steps
        series.resolution = min(change, max(0.03 * level, 1.0) if level else change if series.days < 7 else 1.0)
    profile, days = expected(series, slot)
    was_flat = series.flat_hours
    series.flat_hours = (
        0.0 if change else was_flat + (0.0 if _is_resting(series, slot) else min(elapsed, 10 * series.gap) / HOUR)
    )
    update_views(series, value, elapsed, profile)
    held = False
    if series.stage != at.LEARNING:
        unit = unit_of(series)
        measure_views(series, unit, elapsed, out)
        measure_rest(series, unit, slot, profile, elapsed, out)
        out[at.HOUR_DAYS] = min(days, 8)
        low, high = band(series, at.VALUE_BAND, slot)
        outcome.low, outcome.high = series.origin + low, series.origin + high
        outcome.shift = min(max(series.residual / unit, -2.0), 2.0)
        outcome.unrest = min(max(out[at.HOUR_EXCESS], 0.0), 1.0)
        held = _hold(series, out)
    outcome.stage = at.UNJUDGED if series.role == at.HOUSEKEEPING and series.stage != at.LEARNING else series.stage
    _learn(series, out, held, change, elapsed, slot, was_flat)


@compiled
def _first_workday(series: Any, level: float) -> None:
    """A weekend in an empty building says little about Monday, so only its order of magnitude is kept."""
    series.has_worked = 1
    if series.stage != at.LEARNING:
        is_idle = level <= 2 * series.swing
        restart(series, series.time, series.value)
        series.stage, series.least_unit = at.LEARNING if is_idle else at.YOUNG, 0.4 * level


@compiled
def _is_resting(series: Any, slot: float) -> bool:
    """Whether it stands at the value where it ends up most days, when there is no reason for it to move."""
    at_edge = (
        min(abs(series.value - series.middle[at.VALUE, 0]), abs(series.value + series.middle[at.VALUE, 1]))
        < 0.1 * series.resolution
    )
    is_coarse = 10 * series.resolution >= series.swing
    return bool(at_edge and series.still_share > 0.2 and (is_coarse or slot >= 24 or series.days < 7))


@compiled
def _hold(series: Any, out: at.Table) -> bool:
    """Whether the value is too far out to learn from."""
    if out[at.VALUE * at.MEASURE_COUNT + at.RECORD] <= (
        HOLD_BEYOND if series.stage == at.MATURE else HOLD_YOUNG_BEYOND
    ):
        return False
    since_last = series.time - series.held_last
    if since_last > 2 * HOUR + 2 * series.gap:
        series.strays += 1
    if not series.held_since or since_last > DAY:
        series.held_since = series.time
    series.held_last = series.time
    return True


@compiled
def _learn(series: Any, out: at.Table, held: bool, change: float, elapsed: float, slot: float, was_flat: float) -> None:
    """A wild view is not learned, unless the series keeps straying: a habit is accepted by steps."""
    unit, is_mature = unit_of(series), series.stage == at.MATURE
    for view in range(at.VIEW_COUNT):
        value = series.views[view]
        series.seen[view, 0], series.seen[view, 1] = max(series.seen[view, 0], value), max(series.seen[view, 1], -value)
        if view == at.FLAT:
            # A flat spell is learned once it is over, or has lasted too long to be news.
            is_over = change != 0 or not is_mature or was_flat > ACCEPT_STUCK_AFTER_HOURS
            learn_view(
                series,
                view,
                was_flat if is_over else 0.0,
                np.inf if series.days < 8 or not change else 0.5 * series.record[view, 0] + 4,
            )
        elif held:
            if series.strays > HABIT and is_mature:
                learn_view(series, view, value, HABIT_STEP * unit)
        elif is_mature and out[view * at.MEASURE_COUNT + at.RECORD] > 0.5:
            learn_view(
                series,
                view,
                value,
                0.5 * max(series.record[view, 0], 0.02 * unit) if view > at.LEVEL or view == at.STEP else np.inf,
            )
        else:
            learn_view(series, view, value, np.inf)
    fade = exp(-elapsed / (7 * DAY))
    series.wildness *= fade
    series.strays *= fade
    if held:
        if (
            series.time - series.held_since > min(ACCEPT_AFTER, 0.5 * (series.held_since - series.born) + HOUR)
            and series.strays < 3
        ):
            restart(series, series.time, series.value)
            series.stage = at.YOUNG
        return
    if is_mature:
        series.wildness += min(elapsed, HOUR) / DAY * min(max(out[at.HOUR_EXCESS], 0.0), 1.0)
    learn_hour(series, int(slot), unit)
    if change > 1e-6 * abs(series.value + series.origin) and (change < series.resolution or not series.resolution):
        series.resolution = change
    series.still_share += max(share(elapsed, 7 * DAY), 1 / series.count) * ((change == 0) - series.still_share)
