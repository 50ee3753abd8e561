"""Turns a reading into the series' views. Smoothing follows elapsed time, since sensors report irregularly."""

from math import exp
from typing import Any

from quadwatch.detectors.numeric import layout as at
from quadwatch.domain.times import HOUR
from quadwatch.methods.compiled import compiled


@compiled
def share(elapsed: float, memory: float) -> float:
    return 1.0 - exp(-elapsed / memory)


@compiled
def update_views(series: Any, value: float, elapsed: float, slot: float, profile: float) -> None:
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
    elif not _is_resting(series, slot):
        series.flat_hours += min(elapsed, 10 * series.gap) / HOUR
    series.value, series.step = value, tame_step

    view = series.views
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
def _is_resting(series: Any, slot: float) -> bool:
    """Whether it stands at the value where it ends up most days, with no reason to expect it to move."""
    to_edge = min(abs(series.value - series.middle[at.VALUE, 0]), abs(series.value + series.middle[at.VALUE, 1]))
    may_idle = 10 * series.resolution >= series.swing or slot >= 24 or series.days < 7
    return bool(to_edge <= 0.1 * series.resolution and series.still_share > 0.2 and may_idle)
