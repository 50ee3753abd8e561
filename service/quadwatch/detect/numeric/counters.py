"""Cumulative counters are judged by how fast they climb."""

from typing import Any

from quadwatch.detect.numeric import feature
from quadwatch.domain.times import HOUR, MINUTE
from quadwatch.methods.compiled import subroutine

LEAST_RISES = 40
MEMORY = 2000  # changes
RISES_TO_BECOME, RISES_TO_STAY, DIPS_TO_DRAIN = 8, 2, 20  # for each move the other way
RESET_BELOW, SHORTEST_GAP = 0.5, 0.5  # shares of the last total, and of the usual gap
LONG_GAP = 2.5  # usual gaps
DIP = 12  # a counter restarts now and then, but hardly ever dips: a dip counts as this many restarts


@subroutine
def level_of(series: Any, raw: float, elapsed: float) -> float:
    """The reading itself or, for a counter, its increase per hour."""
    change = raw - series.raw
    if series.before_reset and raw >= series.before_reset:  # the fall was a blip
        series.before_reset = 0.0
        return float(series.value + series.origin)
    is_reset = change < 0 <= raw < RESET_BELOW * series.raw
    series.rises += change > 0
    series.falls += 1 if is_reset else DIP * (change < 0)
    if max(series.rises, series.falls // DIP) > MEMORY:
        series.rises, series.falls = series.rises // 2, series.falls // 2
    if series.is_counter:
        series.is_counter = series.falls * RISES_TO_STAY <= series.rises
    else:
        series.is_counter = series.rises >= LEAST_RISES and series.falls * RISES_TO_BECOME <= series.rises
    series.is_counter = series.is_counter and not series.never_counts
    if not series.is_counter:
        return raw
    if is_reset or (series.before_reset and not raw):
        series.before_reset = series.before_reset or series.raw
        return float(series.value + series.origin)
    series.before_reset = 0.0
    rate, record = HOUR * change / max(elapsed, 1e-3), series.origin + series.record[feature.VALUE, 0]
    if rate > record and series.value + series.origin == 0:  # a meter that stood still may be catching up
        return float(max(record, HOUR * change / (series.time + elapsed - series.moved_at)))
    return float(rate)


@subroutine
def is_gap_known(series: Any, elapsed: float, unsure_until: float) -> bool:
    """A queue stretches one gap and squeezes the next few. The doubt ends after a gap of the usual length."""
    was_unsure, is_long = series.is_unsure, elapsed > LONG_GAP * series.gap + MINUTE
    may_have_queued = series.time <= unsure_until
    series.is_unsure = is_long or ((was_unsure or may_have_queued) and elapsed < SHORTEST_GAP * series.gap)
    return not (was_unsure or is_long or may_have_queued)


@subroutine
def goes_one_way(series: Any) -> bool:
    """A slow counter not yet known as one, or a store that drains: for these a new record is no news."""
    dips = series.falls // DIP
    climbs, drains = series.rises >= 2 and not dips, dips >= 2 and series.rises * DIPS_TO_DRAIN <= dips
    return bool(not (series.is_counter or series.never_counts) and (climbs or drains))
