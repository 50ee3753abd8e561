"""What a series does at each hour: its mean by kind of day, and the bands of its value and of its movement.

Movement is the value against its own last two hours, so weather and season leave that band alone.
"""

from typing import Any

from quadwatch.detectors.numeric import layout as at
from quadwatch.methods.compiled import compiled

BAND_FADE = 0.06  # a day


@compiled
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


@compiled
def _days_seen(series: Any, hour: int) -> int:
    return int(series.hour_days[hour] + series.hour_days[24 + hour] + series.hour_days[48 + hour])


@compiled
def band(series: Any, which: int, slot: float) -> tuple[float, float]:
    """The recent lowest and highest at this hour and the nearer of its neighbours."""
    hour = int(slot) % 24
    near = (hour + (1 if slot % 1 >= 0.5 else 23)) % 24
    if series.stage != at.MATURE or not _days_seen(series, hour) or not _days_seen(series, near):
        high, low = series.record[at.VALUE, 0], -series.record[at.VALUE, 1]
        return (low, high) if which == at.VALUE_BAND else (low - high, high - low)
    own = series.bands[which, hour]
    # The hour that has just ended counts as it was before, or a lasting fault would excuse itself.
    other = series.last_band[which] if near == series.last_hour else series.bands[which, near]
    return -max(own[1], other[1]), max(own[0], other[0])


@compiled
def learn_hour(series: Any, slot: int, unit: float) -> None:
    if series.slot_count and slot != series.slot:
        _close_hour(series, unit)
    if not series.slot_count:
        series.slot, series.slot_sum = slot, 0.0
    for which in range(2):
        value = series.value if which == at.VALUE_BAND else series.value - series.mean_2h
        for side in range(2):
            edge = value * (1 - 2 * side)
            series.slot_band[which, side] = max(series.slot_band[which, side], edge) if series.slot_count else edge
    series.slot_count += 1
    series.slot_sum += series.value


@compiled
def _close_hour(series: Any, unit: float) -> None:
    slot, hour = series.slot, series.slot % 24
    days, all_days = series.hour_days[slot], _days_seen(series, hour)
    for which in range(2):
        edges = series.bands[which, hour]
        # One odd night widens the band by a step, and only a habit widens it all the way.
        step = (0.5 * (edges[0] + edges[1]) + 0.1 * unit) * (1 + 8 / (1 + all_days) ** 2)
        for side in range(2):
            excess = series.slot_band[which, side] - edges[side]
            series.last_band[which, side] = edges[side] if all_days else series.slot_band[which, side]
            edges[side] += excess if not all_days else min(excess, step) if excess > 0 else BAND_FADE * excess
    low, high = -series.bands[at.VALUE_BAND, hour, 1], series.bands[at.VALUE_BAND, hour, 0]
    mean = min(max(series.slot_sum / series.slot_count, low), high)
    if days:
        error = max(
            abs(min(series.slot_band[at.VALUE_BAND, 0], high) - series.hour_mean[slot]),
            abs(max(-series.slot_band[at.VALUE_BAND, 1], low) - series.hour_mean[slot]),
        )
        spread = series.hour_spread[slot]
        series.hour_spread[slot] = spread + max(1 / days, 0.1) * (error - spread)
    series.hour_mean[slot] += max(1 / (days + 1), 0.2) * (mean - series.hour_mean[slot])
    series.hour_days[slot] = min(days + 1, 30)
    series.slot_count, series.last_hour = 0, hour
