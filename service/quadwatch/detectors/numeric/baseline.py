"""What a series learns: the daily extremes of each view."""

from typing import Any

import numpy as np

from quadwatch.detectors.numeric import layout as at
from quadwatch.domain.times import DAY
from quadwatch.methods.compiled import compiled

NOTHING = -1e30
MATURE_DAYS = 2
RECORD_FADE = 0.05  # a day, toward the extreme of the kept days
SEEN_FADE = 0.02


@compiled
def restart(series: Any, time: float, value: float) -> None:
    """Learn afresh, keeping only the extremes."""
    series.count, series.days, series.slot_count = 1, 0, 0
    series.born = series.day_start = time
    series.held_time = 0.0
    series.value = series.mean_30m = series.mean_2h = series.mean_12h = series.mean_24h = value
    series.step = series.residual = series.slow_residual = series.flat_hours = 0.0
    for slot in range(72):
        series.hour_days[slot] = 0
    for view in range(at.VIEW_COUNT):
        for side in range(2):
            series.today[view, side] = NOTHING
            series.record[view, side] = series.seen[view, side]


@compiled
def learn_view(series: Any, view: int, value: float, most_beyond: float) -> None:
    for side in range(2):
        extreme = min(value * (1 - 2 * side), series.record[view, side] + most_beyond)
        series.today[view, side] = max(series.today[view, side], extreme)
        if series.days < MATURE_DAYS:
            record = max(series.record[view, side], extreme)
            series.record[view, side] = series.usual[view, side] = series.middle[view, side] = record


@compiled
def close_day(series: Any, time: float) -> None:
    today = series.days % at.KEPT_DAYS
    series.days += 1
    series.day_start = max(series.day_start + DAY, time - DAY / 2)
    kept = min(series.days, at.KEPT_DAYS)
    extremes, ordered, ranges = np.empty(kept), np.empty(kept), np.zeros(kept)
    for view in range(at.VIEW_COUNT):
        for side in range(2):
            for day in range(kept):
                extremes[day] = series.daily_base[view, side] + _widened(series.daily[day, view, side])
            extreme = series.today[view, side]
            extremes[today] = extreme if extreme > NOTHING else series.usual[view, side]
            series.today[view, side] = NOTHING
            for day in range(kept):
                ordered[day] = extremes[day]
            _sort(ordered)
            record = series.record[view, side]
            series.record[view, side] = record = max(ordered[-1], record + RECORD_FADE * (ordered[-1] - record))
            series.seen[view, side] += SEEN_FADE * min(0.0, record - series.seen[view, side])
            series.usual[view, side] = ordered[int(0.75 * kept)]
            series.middle[view, side] = series.daily_base[view, side] = ordered[int(0.4 * kept)]
            for day in range(kept):
                series.daily[day, view, side] = _halved(extremes[day] - series.daily_base[view, side])
                ranges[day] += extremes[day] if view == at.VALUE else 0.0
    _sort(ranges)
    series.swing = max(
        ranges[int(0.85 * kept)], 0.5 * ranges[-1], 0.4 * (series.record[at.VALUE, 0] + series.record[at.VALUE, 1])
    )


@compiled
def _halved(value: float) -> Any:
    """The upper half of a single-precision number, rounded: the same range, to within 0.4%."""
    return np.uint16((np.float32(value).view(np.uint32) + 0x8000) >> 16)


@compiled
def _widened(half: int) -> Any:
    return np.uint32(half << 16).view(np.float32)


@compiled
def _sort(values: at.Table) -> None:
    """Insertion sort: numba's own sort takes seconds to compile."""
    for end in range(1, len(values)):
        while end and values[end - 1] > values[end]:
            values[end - 1], values[end] = values[end], values[end - 1]
            end -= 1
