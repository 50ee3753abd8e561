"""What a series does at each hour: its mean by kind of day, and the bands of its value and of its movement.

Movement is the value against its own last two hours, so weather and season leave that band alone.
"""

from typing import Any

from quadwatch.detect.numeric import feature
from quadwatch.detect.numeric.narrow import from_half, to_half
from quadwatch.detect.numeric.records import MATURE
from quadwatch.detect.numeric.state import VALUE_BAND
from quadwatch.methods.compiled import subroutine

KNOWN_HOUR_DAYS, MAX_DAYS = 3, 30
WIDEN_BY_WIDTH, WIDEN_BY_RANGE, EARLY_WIDENING = 0.5, 0.1, 8  # a day's step is these shares, and more at first
MEAN_RATE, SPREAD_RATE = 0.2, 0.1  # a day
BAND_FADE = 0.06  # a day


@subroutine
def expected(series: Any, slot: float) -> tuple[float, int]:
    """The mean at this time of day, and the days of this kind that it rests on."""
    kind, hour = int(slot // 24), slot % 24 - 0.5
    before = int(hour + 24) % 24
    after, toward = (before + 1) % 24, (hour + 24) % 1
    for step in range(3):  # a holiday borrows from the weekend, and that from the workday
        base = 24 * ((kind - step) % 3)
        if series.hour_days[base + before] and series.hour_days[base + after]:
            mean = (1 - toward) * series.hour_mean[base + before] + toward * series.hour_mean[base + after]
            return mean, series.hour_days[base + before] if step == 0 else 0
    return series.mean_12h, 0


@subroutine
def spread_at(series: Any, slot: float) -> float:
    """How far from its mean the series usually gets in this hour."""
    return float(from_half(series.hour_spread[int(slot)]))


@subroutine
def _days_seen(series: Any, hour: int) -> int:
    return int(series.hour_days[hour] + series.hour_days[24 + hour] + series.hour_days[48 + hour])


@subroutine
def band(series: Any, which: int, slot: float) -> tuple[float, float]:
    """The recent lowest and highest at this hour and the nearer of its neighbours."""
    hour = int(slot) % 24
    near = (hour + (1 if slot % 1 >= 0.5 else 23)) % 24
    # Until a day off has been seen, a building may be as still on it as it is at night.
    is_first_day_off = slot >= 24 and series.hour_days[24 + hour] + series.hour_days[48 + hour] == 0
    if series.stage != MATURE or is_first_day_off or not _days_seen(series, hour) or not _days_seen(series, near):
        high, low = series.record[feature.VALUE, 0], -series.record[feature.VALUE, 1]
        return (low, high) if which == VALUE_BAND else (low - high, high - low)
    (high, below), (near_high, near_below) = _edges(series, which, hour), _edges(series, which, near)
    if near == series.last_hour:  # as it was before it ended, or a lasting fault would excuse itself
        near_high, near_below = series.last_band[which, 0], series.last_band[which, 1]
    low, high = -max(below, near_below), max(high, near_high)
    return min(low, high), max(low, high)


@subroutine
def _edges(series: Any, which: int, hour: int) -> tuple[float, float]:
    """The highest, and the negated lowest."""
    if which == VALUE_BAND:
        return series.value_bands[hour, 0], series.value_bands[hour, 1]
    return from_half(series.move_bands[hour, 0]), from_half(series.move_bands[hour, 1])


@subroutine
def _set_edge(series: Any, which: int, hour: int, side: int, edge: float) -> None:
    if which == VALUE_BAND:
        series.value_bands[hour, side] = edge
    else:
        series.move_bands[hour, side] = to_half(edge)


@subroutine
def learn_hour(series: Any, slot: int, unit: float) -> None:
    if series.slot_count and slot != series.slot:
        _close_hour(series, unit)
    if not series.slot_count:
        series.slot, series.slot_sum = slot, 0.0
    for which in range(2):
        value = series.value if which == VALUE_BAND else series.value - series.mean_2h
        for side in range(2):
            edge = value * (1 - 2 * side)
            series.slot_band[which, side] = max(series.slot_band[which, side], edge) if series.slot_count else edge
    series.slot_count += 1
    series.slot_sum += series.value


@subroutine
def _close_hour(series: Any, unit: float) -> None:
    slot, hour = series.slot, series.slot % 24
    days, all_days = series.hour_days[slot], _days_seen(series, hour)
    for which in range(2):
        edges = _edges(series, which, hour)
        # One odd night widens the band by a step, and only a habit widens it all the way.
        step = (WIDEN_BY_WIDTH * (edges[0] + edges[1]) + WIDEN_BY_RANGE * unit) * (
            1 + EARLY_WIDENING / (1 + all_days) ** 2
        )
        for side in range(2):
            excess = series.slot_band[which, side] - edges[side]
            series.last_band[which, side] = edges[side] if all_days else series.slot_band[which, side]
            edge = edges[side] + (excess if not all_days else min(excess, step) if excess > 0 else BAND_FADE * excess)
            _set_edge(series, which, hour, side, edge)
        high, below = _edges(series, which, hour)
        if high < -below:  # an edge that fades must not pass one that widens by a step
            _set_edge(series, which, hour, 0, -below)
    low, high = -series.value_bands[hour, 1], series.value_bands[hour, 0]
    mean = min(max(series.slot_sum / series.slot_count, low), high)
    if days:
        error = max(
            abs(min(series.slot_band[VALUE_BAND, 0], high) - series.hour_mean[slot]),
            abs(max(-series.slot_band[VALUE_BAND, 1], low) - series.hour_mean[slot]),
        )
        spread = spread_at(series, slot)
        series.hour_spread[slot] = to_half(spread + max(1 / days, SPREAD_RATE) * (error - spread))
    series.hour_mean[slot] += max(1 / (days + 1), MEAN_RATE) * (mean - series.hour_mean[slot])
    series.hour_days[slot] = min(days + 1, MAX_DAYS)
    series.slot_count, series.last_hour = 0, hour
