"""How far a series has come: learning, young (only gross deviations count) or mature."""

from typing import Any

from quadwatch.detect.numeric import feature
from quadwatch.detect.numeric.baseline import MATURE_DAYS, NOTHING, close_day, restart
from quadwatch.detect.numeric.records import LEARNING, MATURE, YOUNG
from quadwatch.domain.times import DAY
from quadwatch.methods.compiled import subroutine

READY_READINGS = 500
LEAST_READINGS = 40
FIRST_UNIT = 0.02  # of its level: the first minutes of a series show only its noise
FIRST_WORKDAY_UNIT = 0.25
UNUSED_DAYS = 7  # a lamp that was off for fewer may just be unused
FIRST_STEP = 0.03  # of its level: the most that a constant's first change says of the sensor's steps
WORK_STARTS, WORK_ENDS = 5, 17  # local hours


@subroutine
def begin(series: Any, level: float) -> None:
    """Values are kept relative to the first, so that single precision is enough."""
    series.origin, series.stage = level, LEARNING
    series.resolution = series.swing = series.least_unit = series.volatility = series.zigzag = 0.0
    for view in range(feature.VIEW_COUNT):
        series.seen[view, 0] = series.seen[view, 1] = 0.0 if view == feature.VALUE else NOTHING
    restart(series, series.time, 0.0)


@subroutine
def advance(series: Any, slot: float, change: float) -> None:
    if series.time - series.day_start >= DAY:
        close_day(series, series.time)
    series.count = min(series.count + 1, 1 << 30)
    level = abs(series.origin + series.value)
    if WORK_STARTS <= slot < WORK_ENDS and not series.has_worked:
        _first_workday(series, level)
    if series.days >= MATURE_DAYS and series.count >= LEAST_READINGS:
        series.stage, series.least_unit = MATURE, 0.0
    else:
        series.swing = series.record[feature.VALUE, 0] + series.record[feature.VALUE, 1]
        if series.stage == LEARNING and series.count >= READY_READINGS:
            series.stage, series.least_unit = YOUNG, max(series.least_unit, FIRST_UNIT * level)
    if change and not series.swing:
        is_news = level > 0 or series.days >= UNUSED_DAYS
        series.resolution = min(change, max(FIRST_STEP * level, 1.0)) if is_news else change


@subroutine
def _first_workday(series: Any, level: float) -> None:
    """A weekend in an empty building says little about Monday, so only its order of magnitude is kept."""
    series.has_worked = 1
    if series.time - series.born > DAY / 2:
        series.least_unit = FIRST_WORKDAY_UNIT * level
    if series.days:
        is_idle = level <= 2 * series.swing
        restart(series, series.time, series.value)
        series.stage = LEARNING if is_idle else min(series.stage, YOUNG)
