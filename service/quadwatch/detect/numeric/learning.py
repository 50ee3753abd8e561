"""Decides what a series learns from a reading that has been scored.

A fault must not become the baseline, yet a lasting change or a new habit must be accepted in the end.
"""

from math import exp, inf
from typing import Any

from quadwatch.detect.numeric import feature
from quadwatch.detect.numeric.baseline import learn_view, restart
from quadwatch.detect.numeric.comparing import LEAST_SCALE, TRIP_PAUSE, unit_of
from quadwatch.detect.numeric.profile import learn_hour
from quadwatch.detect.numeric.records import MATURE, YOUNG
from quadwatch.detect.numeric.views import share
from quadwatch.domain.arrays import Array
from quadwatch.domain.times import DAY, HOUR
from quadwatch.methods.compiled import subroutine

HOLD_BEYOND, HOLD_YOUNG_BEYOND = 0.6, 2.0  # daily ranges past the record, from which a value is not learned
ACCEPT_AFTER = 2 * DAY
ACCEPT_STUCK_AFTER_HOURS = 7 * 24
HABIT = 1.3  # recent strayings, from which each widens the record by a daily range
GROWTH, FLAT_GROWTH_HOURS = 0.5, 4  # a reading raises a record by at most this share of it, and these hours more
FLAT_SETTLES_DAYS = 8
ACCEPT_SHARE = 1 / 3  # of its age: the less a series has seen, the sooner it gives way
MEMORY = 7 * DAY


@subroutine
def learn(series: Any, views: Array, features: Array, change: float, elapsed: float, slot: float) -> None:
    is_held, is_mature = _hold(series, features), series.stage == MATURE
    for view in range(feature.VIEW_COUNT):
        value = views[view]
        series.seen[view, 0], series.seen[view, 1] = max(series.seen[view, 0], value), max(series.seen[view, 1], -value)
        if view == feature.FLAT:
            _learn_flat(series, change)
        elif is_held:
            if is_mature and series.strays > HABIT:
                learn_view(series, view, value, unit_of(series))
        elif is_mature and view not in (feature.VALUE, feature.LEVEL):
            record = max(series.record[view, 0], series.record[view, 1], LEAST_SCALE * unit_of(series))
            learn_view(series, view, value, GROWTH * record)
        else:
            learn_view(series, view, value, inf)
    fade = exp(-elapsed / MEMORY)
    series.wildness *= fade
    series.strays *= fade
    if is_held:
        _accept_if_lasting(series)
        return
    if is_mature:
        series.wildness += min(elapsed, HOUR) / DAY * min(max(features[feature.HOUR_EXCESS], 0.0), 1.0)
    learn_hour(series, int(slot), unit_of(series))
    if change > 1e-9 * abs(series.value + series.origin) and (change < series.resolution or not series.resolution):
        series.resolution = change
    series.still_share += max(share(elapsed, MEMORY), 1 / series.count) * ((change == 0) - series.still_share)


@subroutine
def _hold(series: Any, features: Array) -> bool:
    limit = HOLD_BEYOND if series.stage == MATURE else HOLD_YOUNG_BEYOND
    if features[feature.VALUE * feature.MEASURE_COUNT + feature.RECORD] <= limit:
        return False
    since_last = series.time - series.held_last
    if since_last > TRIP_PAUSE + 2 * series.gap:
        series.strays += 1
        series.held_time = 0.0 if since_last > DAY else series.held_time
    else:
        series.held_time += since_last
    series.held_last = series.time
    return True


@subroutine
def _accept_if_lasting(series: Any) -> None:
    if series.held_time > min(ACCEPT_AFTER, (series.time - series.born) * ACCEPT_SHARE + HOUR):
        restart(series, series.time, series.value)
        series.stage = YOUNG


@subroutine
def _learn_flat(series: Any, change: float) -> None:
    """A flat episode is learned once it is over, or has lasted too long to be news."""
    if change:
        most = inf if series.days < FLAT_SETTLES_DAYS else GROWTH * series.record[feature.FLAT, 0] + FLAT_GROWTH_HOURS
        learn_view(series, feature.FLAT, series.last_flat_hours, most)
    elif series.stage != MATURE or series.flat_hours > ACCEPT_STUCK_AFTER_HOURS:
        learn_view(series, feature.FLAT, series.flat_hours, inf)
    else:
        learn_view(series, feature.FLAT, 0.0, inf)
