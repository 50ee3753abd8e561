"""Scores each reading of a batch, then decides whether to learn from it.

A reading's features depend only on the readings before it, never on the risk model or on where a batch ends.
So the trainer gets from stored history just the features that the gateway saw.
"""

from typing import Any

import numpy as np

from quadwatch.detectors.numeric import layout as at
from quadwatch.detectors.numeric.counters import goes_one_way, level_of
from quadwatch.detectors.numeric.features import measure_rest, measure_views, unit_of
from quadwatch.detectors.numeric.learning import learn
from quadwatch.detectors.numeric.profile import band, expected
from quadwatch.detectors.numeric.stages import advance, begin
from quadwatch.detectors.numeric.views import update_views
from quadwatch.methods.compiled import compiled

LARGEST = 1e18  # leaves room in single precision
LARGEST_FEATURE = 1e4
KEEP_EVERY = 30.0  # seconds between readings kept for charts and training, unless they are far out


def measure(bank: at.Table, readings: at.Table) -> tuple[at.Table, at.Table]:
    """Return a row of features and an outcome for each reading."""
    features = np.zeros((len(readings), at.FEATURE_COUNT), np.float32)
    outcomes = np.zeros(len(readings), at.OUTCOME)
    _measure(bank, readings, features, outcomes)
    return features.clip(-LARGEST_FEATURE, LARGEST_FEATURE, out=features), outcomes


@compiled
def _measure(bank: at.Table, readings: at.Table, features: at.Table, outcomes: at.Table) -> None:
    views = np.empty(at.VIEW_COUNT, np.float32)
    for index in range(len(readings)):
        reading, outcome = readings[index], outcomes[index]
        series = bank[int(reading.series)]
        raw, time = min(max(reading.value, -LARGEST), LARGEST), max(reading.time, series.time)
        elapsed, was_counter, is_first = time - series.time, series.direction, series.count == 0
        if is_first:
            series.first, level = time, raw
        else:
            believable = elapsed if series.count <= 10 else min(elapsed, 4 * series.gap + 60)
            series.gap += max(0.05, 1 / series.count) * (believable - series.gap)
            level = level_of(series, raw, elapsed)
        series.time, series.raw = time, raw
        if is_first or was_counter != series.direction:
            begin(series, level)
        else:
            _score_and_learn(series, level - series.origin, elapsed, reading.slot, views, features[index], outcome)
        outcome.observed, outcome.gap, outcome.role, outcome.is_rate = level, series.gap, series.role, series.direction
        outcome.siblings = reading.siblings
        outcome.keep = time - series.kept_at >= (1 if outcome.unrest > 0.6 else KEEP_EVERY)
        if outcome.keep:
            series.kept_at = time


@compiled
def _score_and_learn(
    series: Any, value: float, elapsed: float, slot: float, views: at.Table, features: at.Table, outcome: Any
) -> None:
    change = abs(value - series.value)
    advance(series, slot, change)
    profile, days = expected(series, slot)
    update_views(series, value, elapsed, slot, profile, views)
    if series.stage != at.LEARNING:
        unit = unit_of(series)
        measure_views(series, views, unit, elapsed, features)
        measure_rest(series, views[at.STEP], unit, slot, profile, elapsed, features)
        features[at.HOUR_DAYS] = min(days, 8)
        low, high = band(series, at.VALUE_BAND, slot)
        outcome.low, outcome.high = series.origin + low, series.origin + high
        outcome.shift = min(max(series.residual / unit, -2.0), 2.0)
        outcome.unrest = min(max(features[at.HOUR_EXCESS], 0.0), 1.0)
        outcome.stage = at.UNJUDGED if series.role == at.HOUSEKEEPING else series.stage
        if outcome.stage == at.MATURE and goes_one_way(series):
            outcome.stage = at.YOUNG
    learn(series, views, features, change, elapsed, slot)
