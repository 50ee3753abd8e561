"""Cumulative counters are judged by how fast they climb."""

from typing import Any

from quadwatch.domain.times import HOUR
from quadwatch.methods.compiled import compiled

LEAST_RISES = 40
DIP = 12  # a counter restarts now and then, but hardly ever dips: a dip counts as this many restarts


@compiled
def level_of(series: Any, raw: float, elapsed: float) -> float:
    """The reading itself or, for a counter, its increase per hour."""
    change = raw - series.raw
    is_reset = change < 0 <= raw < 0.5 * series.raw
    series.rises += change > 0
    series.falls += 1 if is_reset else DIP * (change < 0)
    if max(series.rises, series.falls // DIP) > 2000:
        series.rises, series.falls = series.rises // 2, series.falls // 2
    if series.direction:
        series.direction = series.falls * 2 <= series.rises
    else:
        series.direction = series.rises >= LEAST_RISES and series.falls * 8 <= series.rises
    if not series.direction:
        return raw
    if is_reset:
        return float(series.value + series.origin)
    return float(HOUR * change / max(elapsed, 0.5 * series.gap, 1e-3))


@compiled
def goes_one_way(series: Any) -> bool:
    """A slow counter not yet known as one, or a store that drains: for these a new record is no news."""
    dips = series.falls // DIP
    return bool(
        not series.direction and ((series.rises >= 2 and not dips) or (dips >= 2 and series.rises * 20 <= dips))
    )
