"""Scores each reading of a batch, then decides whether to learn from it.

A reading's features depend only on the readings before it, never on the risk model or on where a batch ends.
The history keeps just the readings that are taken here, so the trainer computes the same features from it.
"""

from typing import Any

import numpy as np

from quadwatch.detect.numeric import feature
from quadwatch.detect.numeric.comparing import measure_rest, measure_views, unit_of
from quadwatch.detect.numeric.counters import SHORTEST_GAP, goes_one_way, is_gap_known, level_of
from quadwatch.detect.numeric.learning import learn
from quadwatch.detect.numeric.profile import band, expected
from quadwatch.detect.numeric.records import BROKEN, HOUSEKEEPING, LEARNING, MATURE, OUTCOME, UNJUDGED, YOUNG
from quadwatch.detect.numeric.stages import advance, begin
from quadwatch.detect.numeric.state import VALUE_BAND
from quadwatch.detect.numeric.views import update_views
from quadwatch.domain.arrays import Array
from quadwatch.domain.times import MINUTE
from quadwatch.methods.compiled import compiled, subroutine

LARGEST = 1e18  # leaves room in single precision
LARGEST_FEATURE = 1e4
LEAP, MAX_SHIFT = 0.5, 2.0  # ranges
MAX_HOUR_DAYS = 8
FIRST_GAPS, LONGEST_GAP, GAP_RATE = 10, 4, 0.05  # after the first few, a gap counts as at most this many usual ones
TAKE_EVERY = 30.0  # seconds


def measure(bank: Array, readings: Array) -> tuple[Array, Array]:
    """Return a row of features and an outcome for each reading."""
    features, outcomes = blank(len(readings))
    _measure(bank, readings, features, outcomes)
    return features.clip(-LARGEST_FEATURE, LARGEST_FEATURE, out=features), outcomes


def blank(count: int) -> tuple[Array, Array]:
    return np.zeros((count, feature.COUNT), np.float32), np.zeros(count, OUTCOME)


@compiled
def _measure(bank: Array, readings: Array, features: Array, outcomes: Array) -> None:
    views = np.empty(feature.VIEW_COUNT, np.float32)
    for index in range(len(readings)):
        reading, outcome = readings[index], outcomes[index]
        series = bank[int(reading.series)]
        raw, time = min(max(reading.value, -LARGEST), LARGEST), max(reading.time, series.time)
        elapsed, was_counter, level = time - series.time, series.is_counter, raw
        outcome.stage, outcome.keep = UNJUDGED if series.stage else LEARNING, reading.slot == BROKEN
        if reading.slot == BROKEN or (series.count and not _is_taken(series, raw, elapsed)):
            continue
        is_first, is_sure = series.count == 0, not was_counter or is_gap_known(series, elapsed, reading.unsure_until)
        if is_first:
            series.first = time
        elif is_sure or elapsed > series.gap:
            believable = elapsed if series.count <= FIRST_GAPS else min(elapsed, LONGEST_GAP * series.gap + MINUTE)
            series.gap += max(GAP_RATE, 1 / series.count) * (believable - series.gap)
        if is_sure and not is_first:
            level = level_of(series, raw, elapsed)
        series.moved_at = time if raw != series.raw else series.moved_at
        series.time, series.raw = time, raw
        if not is_sure:
            continue
        outcome.stage, outcome.keep = LEARNING, True
        if is_first or was_counter != series.is_counter:
            begin(series, level)
        else:
            _score_and_learn(series, level - series.origin, elapsed, reading.slot, views, features[index], outcome)
        outcome.observed, outcome.gap, outcome.siblings = level, series.gap, reading.siblings
        outcome.role, outcome.is_rate = series.role, series.is_counter


@subroutine
def _is_taken(series: Any, raw: float, elapsed: float) -> bool:
    """A fast sensor's readings are thinned, but for those that leap or follow one outside the band."""
    if series.is_counter:
        shortest = max(SHORTEST_GAP * series.gap, TAKE_EVERY if series.stage else 0.0)
        return bool(series.is_unsure or elapsed >= shortest)
    if elapsed >= TAKE_EVERY or series.stage == LEARNING or series.excursion_start < series.time:
        return True
    return bool(abs(raw - series.raw) > LEAP * unit_of(series))


@subroutine
def _score_and_learn(
    series: Any, value: float, elapsed: float, slot: float, views: Array, features: Array, outcome: Any
) -> None:
    change = abs(value - series.value)
    advance(series, slot, change)
    profile, days = expected(series, slot)
    update_views(series, value, elapsed, slot, profile, views)
    if series.stage != LEARNING:
        unit = unit_of(series)
        measure_views(series, views, unit, elapsed, features)
        measure_rest(series, views[feature.STEP], unit, slot, profile, elapsed, features)
        features[feature.HOUR_DAYS] = min(days, MAX_HOUR_DAYS)
        low, high = band(series, VALUE_BAND, slot)
        outcome.low, outcome.high, outcome.unit = series.origin + low, series.origin + high, unit
        outcome.shift = min(max(series.residual / unit, -MAX_SHIFT), MAX_SHIFT)
        outcome.residual = min(max(features[feature.HOUR_EXCESS], 0.0), 1.0)
        outcome.stage = UNJUDGED if series.role == HOUSEKEEPING else series.stage
        if outcome.stage == MATURE and goes_one_way(series):
            outcome.stage = YOUNG
    learn(series, views, features, change, elapsed, slot)
