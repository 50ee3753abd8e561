"""Turns a reading into the series' views. Smoothing follows elapsed time, since sensors report irregularly."""

from math import exp
from typing import Any

from quadwatch.detect.numeric import feature
from quadwatch.detect.numeric.baseline import middle_of
from quadwatch.detect.numeric.profile import KNOWN_HOUR_DAYS, spread_at
from quadwatch.detect.numeric.records import YOUNG
from quadwatch.domain.arrays import Array
from quadwatch.domain.times import HOUR
from quadwatch.methods.compiled import subroutine

RESIDUAL_MEMORY, SLOW_RESIDUAL_MEMORY, NOISE_MEMORY = 0.5 * HOUR, 4 * HOUR, HOUR
SLOWEST_NOISE, QUICKEST_NOISE = 0.03, 0.25  # a reading's weight in the views of noise
LONGEST_FLAT_GAP = 10  # usual gaps
AT_EDGE, COARSE = 0.1, 10  # in the sensor's steps: a distance from the daily extreme, and a range
IDLE_WEIGHT = 0.5  # an office that is unused for a day is not stuck


@subroutine
def share(elapsed: float, memory: float) -> float:
    return 1.0 - exp(-elapsed / memory)


@subroutine
def update_views(series: Any, value: float, elapsed: float, slot: float, profile: float, view: Array) -> None:
    step = value - series.value
    tame, tame_step = value, step
    if series.stage >= YOUNG:  # one wild reading must not echo in the averages for hours
        reach = series.swing
        tame = min(max(value, -series.record[feature.VALUE, 1] - reach), series.record[feature.VALUE, 0] + reach)
        tame_step = min(max(step, -2 * reach), 2 * reach)
    first = 1.0 / series.count
    series.mean_30m += max(share(elapsed, 0.5 * HOUR), first) * (tame - series.mean_30m)
    series.mean_2h += max(share(elapsed, 2 * HOUR), first) * (tame - series.mean_2h)
    series.mean_12h += max(share(elapsed, 12 * HOUR), first) * (tame - series.mean_12h)
    series.mean_36h += max(share(elapsed, 36 * HOUR), first) * (tame - series.mean_36h)
    series.residual += share(elapsed, RESIDUAL_MEMORY) * (tame - profile - series.residual)
    series.slow_residual += share(elapsed, SLOW_RESIDUAL_MEMORY) * (tame - profile - series.slow_residual)
    quick = min(max(share(elapsed, NOISE_MEMORY), SLOWEST_NOISE), QUICKEST_NOISE)
    series.volatility += quick * (abs(tame_step) - series.volatility)
    turn = min(abs(tame_step), abs(series.step)) if tame_step * series.step < 0 else 0.0
    series.zigzag += quick * (turn - series.zigzag)
    if step:
        series.last_flat_hours, series.flat_hours = series.flat_hours, 0.0
    else:
        series.flat_hours += (
            _stillness_weight(series, slot, profile) * min(elapsed, LONGEST_FLAT_GAP * series.gap) / HOUR
        )
    series.value, series.step = value, tame_step

    view[feature.VALUE] = value
    view[feature.STEP] = step
    view[feature.LEVEL] = series.mean_2h
    view[feature.TREND] = series.mean_2h - series.mean_12h
    view[feature.LIFT] = series.mean_30m - series.mean_36h
    view[feature.RESIDUAL] = series.residual
    view[feature.SLOW_RESIDUAL] = series.slow_residual
    view[feature.VOLATILITY] = series.volatility
    view[feature.ZIGZAG] = series.zigzag
    view[feature.FLAT] = series.flat_hours


@subroutine
def _stillness_weight(series: Any, slot: float, profile: float) -> float:
    """At the value where a series ends up most days, time counts only in part, and only when it is usually busy."""
    for side in range(2):
        value = series.value * (1 - 2 * side)
        to_edge = max(
            abs(value - middle_of(series, feature.VALUE, side)), abs(value - series.usual[feature.VALUE, side])
        )
        if to_edge <= AT_EDGE * series.resolution:
            is_working_hour = slot < 24 and series.hour_days[int(slot)] >= KNOWN_HOUR_DAYS
            may_idle = COARSE * series.resolution >= series.swing or not is_working_hour
            return 0.0 if may_idle or abs(profile - series.value) <= spread_at(series, slot) else IDLE_WEIGHT
    return 1.0
