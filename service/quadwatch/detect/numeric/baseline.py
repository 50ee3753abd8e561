"""What a series learns: the daily extremes of each view."""

from typing import Any

import numpy as np

from quadwatch.detect.numeric import feature
from quadwatch.detect.numeric.narrow import from_byte, from_half, to_byte, to_half
from quadwatch.detect.numeric.state import KEPT_DAYS, SLOTS
from quadwatch.domain.arrays import Array
from quadwatch.domain.times import DAY
from quadwatch.methods.compiled import subroutine

NOTHING = -1e30
MATURE_DAYS = 2
QUIET_DAY, USUAL_DAY, LIVELY_DAY = 0.4, 0.75, 0.85  # quantiles of the kept days
OF_WIDEST_DAY, OF_RECORD = 0.5, 0.4  # the range is at least these shares
RECORD_FADE = 0.05  # a day, toward the extreme of the kept days
SEEN_FADE = 0.02  # a day, toward the record


@subroutine
def restart(series: Any, time: float, value: float) -> None:
    """Learn afresh, keeping only the extremes."""
    series.count, series.days, series.slot_count = 1, 0, 0
    series.born = series.day_start = time
    series.held_time = 0.0
    series.value = series.mean_30m = series.mean_2h = series.mean_12h = series.mean_36h = value
    series.step = series.residual = series.slow_residual = series.flat_hours = 0.0
    for slot in range(SLOTS):
        series.hour_days[slot] = 0
    for view in range(feature.VIEW_COUNT):
        for side in range(2):
            series.today[view, side] = NOTHING
            series.record[view, side] = series.seen[view, side]


@subroutine
def learn_view(series: Any, view: int, value: float, most_beyond: float) -> None:
    for side in range(2):
        extreme = min(value * (1 - 2 * side), series.record[view, side] + most_beyond)
        series.today[view, side] = max(series.today[view, side], extreme)
        if series.days < MATURE_DAYS:
            record = max(series.record[view, side], extreme)
            series.record[view, side] = series.usual[view, side] = record


@subroutine
def middle_of(series: Any, view: int, side: int) -> float:
    """A rather quiet day's extreme."""
    return float(series.middle[view, side] if series.days >= MATURE_DAYS else series.record[view, side])


@subroutine
def close_day(series: Any, time: float) -> None:
    today = series.days % KEPT_DAYS
    series.days += 1
    series.day_start = max(series.day_start + DAY, time - DAY / 2)
    kept = min(series.days, KEPT_DAYS)
    extremes, ordered, ranges = np.empty(kept), np.empty(kept), np.zeros(kept)
    for view in range(feature.VIEW_COUNT):
        for side in range(2):
            middle, reach = series.middle[view, side], from_half(series.daily_reach[view, side])
            for day in range(kept):
                extremes[day] = middle + from_byte(series.daily[day, view, side], reach)
            extreme = series.today[view, side]
            extremes[today] = extreme if extreme > NOTHING else series.usual[view, side]
            series.today[view, side] = NOTHING
            for day in range(kept):
                ordered[day] = extremes[day]
            _sort(ordered)
            record = series.record[view, side]
            series.record[view, side] = record = max(ordered[-1], record + RECORD_FADE * (ordered[-1] - record))
            series.seen[view, side] += SEEN_FADE * min(0.0, record - series.seen[view, side])
            series.usual[view, side] = ordered[int(USUAL_DAY * kept)]
            series.middle[view, side] = middle = ordered[int(QUIET_DAY * kept)]
            series.daily_reach[view, side] = to_half(max(ordered[-1] - middle, middle - ordered[0]))
            reach = from_half(series.daily_reach[view, side])
            for day in range(kept):
                series.daily[day, view, side] = to_byte(extremes[day] - middle, reach)
                ranges[day] += extremes[day] if view == feature.VALUE else 0.0
    _sort(ranges)
    extent = series.record[feature.VALUE, 0] + series.record[feature.VALUE, 1]
    series.swing = max(ranges[int(LIVELY_DAY * kept)], OF_WIDEST_DAY * ranges[-1], OF_RECORD * extent)


@subroutine
def _sort(values: Array) -> None:
    """Insertion sort: numba's own sort takes seconds to compile."""
    for end in range(1, len(values)):
        while end and values[end - 1] > values[end]:
            values[end - 1], values[end] = values[end], values[end - 1]
            end -= 1
