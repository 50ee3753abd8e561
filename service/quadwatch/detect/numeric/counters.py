"""Cumulative counters are judged by how fast they climb."""

from typing import Any

from quadwatch.domain.times import HOUR
from quadwatch.methods.compiled import compiled

LEAST_RISES = 40
MEMORY = 2000  # changes
RISES_TO_BECOME, RISES_TO_STAY, DIPS_TO_DRAIN = 8, 2, 20  # for each move the other way
RESET_BELOW, SHORTEST_GAP = 0.5, 0.5  # shares of the last total, and of the usual gap
DIP = 12  # a counter restarts now and then, but hardly ever dips: a dip counts as this many restarts


@compiled
def level_of(series: Any, raw: float, elapsed: float) -> float:
    """The reading itself or, for a counter, its increase per hour."""
    change = raw - series.raw
    is_reset = change < 0 <= raw < RESET_BELOW * series.raw
    series.rises += change > 0
    series.falls += 1 if is_reset else DIP * (change < 0)
    if max(series.rises, series.falls // DIP) > MEMORY:
        series.rises, series.falls = series.rises // 2, series.falls // 2
    if series.is_counter:
        series.is_counter = series.falls * RISES_TO_STAY <= series.rises
    else:
        series.is_counter = series.rises >= LEAST_RISES and series.falls * RISES_TO_BECOME <= series.rises
    if not series.is_counter:
        return raw
    if is_reset:
        return float(series.value + series.origin)
    return float(HOUR * change / max(elapsed, SHORTEST_GAP * series.gap, 1e-3))


@compiled
def goes_one_way(series: Any) -> bool:
    """A slow counter not yet known as one, or a store that drains: for these a new record is no news."""
    dips = series.falls // DIP
    climbs, drains = series.rises >= 2 and not dips, dips >= 2 and series.rises * DIPS_TO_DRAIN <= dips
    return bool(not series.is_counter and (climbs or drains))
