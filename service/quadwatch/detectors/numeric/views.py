"""Turns a reading into the series' views. Smoothing follows elapsed time, since sensors report irregularly."""

from math import exp
from typing import Any

from quadwatch.detectors.numeric import layout as at
from quadwatch.detectors.numeric.baseline import middle_of
from quadwatch.detectors.numeric.profile import spread_at
from quadwatch.domain.times import HOUR
from quadwatch.methods.compiled import compiled

IDLE_WEIGHT = 0.5  # an office that is unused for a day is not stuck


@compiled
def share(elapsed: float, memory: float) -> float:
    return 1.0 - exp(-elapsed / memory)


@compiled
def update_views(series: Any, value: float, elapsed: float, slot: float, profile: float, view: at.Table) -> None:
    step = value - series.value
    tame, tame_step = value, step
    if series.stage >= at.YOUNG:  # one wild reading must not echo in the averages for hours
        reach = series.swing
        tame = min(max(value, -series.record[at.VALUE, 1] - reach), series.record[at.VALUE, 0] + reach)
        tame_step = min(max(step, -2 * reach), 2 * reach)
    first = 1.0 / series.count
    series.mean_30m += max(share(elapsed, 0.5 * HOUR), first) * (tame - series.mean_30m)
    series.mean_2h += max(share(elapsed, 2 * HOUR), first) * (tame - series.mean_2h)
    series.mean_12h += max(share(elapsed, 12 * HOUR), first) * (tame - series.mean_12h)
    series.mean_24h += max(share(elapsed, 36 * HOUR), first) * (tame - series.mean_24h)
    series.residual += share(elapsed, 0.5 * HOUR) * (tame - profile - series.residual)
    series.slow_residual += share(elapsed, 4 * HOUR) * (tame - profile - series.slow_residual)
    quick = min(max(share(elapsed, HOUR), 0.03), 0.25)
    series.volatility += quick * (abs(tame_step) - series.volatility)
    turn = min(abs(tame_step), abs(series.step)) if tame_step * series.step < 0 else 0.0
    series.zigzag += quick * (turn - series.zigzag)
    if step:
        series.last_flat_hours, series.flat_hours = series.flat_hours, 0.0
    else:
        series.flat_hours += _stillness_weight(series, slot, profile) * min(elapsed, 10 * series.gap) / HOUR
    series.value, series.step = value, tame_step

    view[at.VALUE] = value
    view[at.STEP] = step
    view[at.LEVEL] = series.mean_2h
    view[at.TREND] = series.mean_2h - series.mean_12h
    view[at.LIFT] = series.mean_30m - series.mean_24h
    view[at.RESIDUAL] = series.residual
    view[at.SLOW_RESIDUAL] = series.slow_residual
    view[at.VOLATILITY] = series.volatility
    view[at.ZIGZAG] = series.zigzag
    view[at.FLAT] = series.flat_hours


@compiled
def _stillness_weight(series: Any, slot: float, profile: float) -> float:
    """At the value where a series ends up most days, time counts only in part, and only when it is usually busy."""
    for side in range(2):
        value = series.value * (1 - 2 * side)
        to_edge = max(abs(value - middle_of(series, at.VALUE, side)), abs(value - series.usual[at.VALUE, side]))
        if to_edge <= 0.1 * series.resolution:
            may_idle = 10 * series.resolution >= series.swing or slot >= 24 or series.hour_days[int(slot)] < 3
            return 0.0 if may_idle or abs(profile - series.value) <= spread_at(series, slot) else IDLE_WEIGHT
    return 1.0
