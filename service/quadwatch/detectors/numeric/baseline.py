"""What a series learns: the daily extremes of each view, and a profile by hour and kind of day."""

from typing import Any

import numpy as np

from quadwatch.detectors.numeric import layout as at
from quadwatch.detectors.numeric.compiled import compiled
from quadwatch.domain.times import DAY

NOTHING = -1e30
MATURE_DAYS = 2
RECORD_FADE = 0.05  # a day, toward the extreme of the kept days
SEEN_FADE = 0.02


@compiled
def restart(series: Any, time: float, value: float) -> None:
    """Learn afresh, keeping only the extremes."""
    series.count, series.days, series.slot_count = 1, 0, 0
    series.born = series.day_start = time
    series.held_since = 0.0
    series.value = series.mean_30m = series.mean_2h = series.mean_12h = series.mean_24h = value
    series.step = series.residual = series.slow_residual = series.flat_hours = 0.0
    for slot in range(72):
        series.hour_days[slot] = 0
    for view in range(at.VIEW_COUNT):
        for side in range(2):
            series.today[view, side] = NOTHING
            series.record[view, side] = series.seen[view, side]


@compiled
def learn_view(series: Any, view: int) -> None:
    for side in range(2):
        extreme = series.views[view] * (1 - 2 * side)
        series.today[view, side] = max(series.today[view, side], extreme)
        if series.days < MATURE_DAYS:
            record = max(series.record[view, side], extreme)
            series.record[view, side] = series.usual[view, side] = series.middle[view, side] = record


@compiled
def close_day(series: Any, time: float) -> None:
    for view in range(at.VIEW_COUNT):
        for side in range(2):
            extreme = series.today[view, side]
            series.daily[series.days % at.KEPT_DAYS, view, side] = (
                extreme if extreme > NOTHING else series.usual[view, side]
            )
            series.today[view, side] = NOTHING
    series.days += 1
    series.day_start = max(series.day_start + DAY, time - DAY / 2)
    kept = min(series.days, at.KEPT_DAYS)
    ordered = np.empty(kept)
    for view in range(at.VIEW_COUNT):
        for side in range(2):
            for day in range(kept):
                ordered[day] = series.daily[day, view, side]
            _sort(ordered)
            record = series.record[view, side]
            series.record[view, side] = record = max(ordered[-1], record + RECORD_FADE * (ordered[-1] - record))
            series.seen[view, side] += SEEN_FADE * min(0.0, record - series.seen[view, side])
            series.usual[view, side] = ordered[int(0.75 * kept)]
            series.middle[view, side] = ordered[int(0.4 * kept)]
    for day in range(kept):
        ordered[day] = series.daily[day, at.VALUE, 0] + series.daily[day, at.VALUE, 1]
    _sort(ordered)
    series.swing = max(
        ordered[int(0.85 * kept)], 0.5 * ordered[-1], 0.3 * (series.record[at.VALUE, 0] + series.record[at.VALUE, 1])
    )


@compiled
def _sort(values: at.Table) -> None:
    """Insertion sort: numba's own sort takes seconds to compile."""
    for end in range(1, len(values)):
        while end and values[end - 1] > values[end]:
            values[end - 1], values[end] = values[end], values[end - 1]
            end -= 1


@compiled
def learn_hour(series: Any, slot: int, value: float) -> None:
    if series.slot_count and slot != series.slot:
        _close_hour(series)
    if not series.slot_count:
        series.slot, series.slot_sum, series.slot_high, series.slot_low = slot, 0.0, value, value
    series.slot_count += 1
    series.slot_sum += value
    series.slot_high, series.slot_low = max(series.slot_high, value), min(series.slot_low, value)


@compiled
def _close_hour(series: Any) -> None:
    slot, hour = series.slot, series.slot % 24
    mean = series.slot_sum / series.slot_count
    series.slot_count = 0
    days = series.hour_days[slot]
    all_days = series.hour_days[hour] + series.hour_days[24 + hour] + series.hour_days[48 + hour]
    if not all_days:
        series.hour_high[hour], series.hour_low[hour], series.hour_spread[hour] = series.slot_high, series.slot_low, 0.0
    if days:
        error = max(abs(series.slot_high - series.hour_mean[slot]), abs(series.slot_low - series.hour_mean[slot]))
        series.hour_spread[hour] += max(1 / all_days, 0.1) * (error - series.hour_spread[hour])
    series.hour_mean[slot] += max(1 / (days + 1), 0.2) * (mean - series.hour_mean[slot])
    series.hour_days[slot] = min(days + 1, 30)
    series.hour_high[hour] += (1.0 if series.slot_high > series.hour_high[hour] else 0.06) * (
        series.slot_high - series.hour_high[hour]
    )
    series.hour_low[hour] += (1.0 if series.slot_low < series.hour_low[hour] else 0.06) * (
        series.slot_low - series.hour_low[hour]
    )
