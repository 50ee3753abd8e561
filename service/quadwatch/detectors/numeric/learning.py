"""Decides what a series learns from a reading that has been scored.

A fault must not become the baseline, yet a lasting change or a new habit must be accepted in the end.
"""

from math import exp, inf
from typing import Any

from quadwatch.detectors.numeric import layout as at
from quadwatch.detectors.numeric.baseline import learn_view, restart
from quadwatch.detectors.numeric.features import unit_of
from quadwatch.detectors.numeric.profile import learn_hour
from quadwatch.detectors.numeric.views import share
from quadwatch.domain.times import DAY, HOUR
from quadwatch.methods.compiled import compiled

HOLD_BEYOND, HOLD_YOUNG_BEYOND = 0.6, 2.0  # daily ranges past the record, from which a value is not learned
ACCEPT_AFTER = 2 * DAY
ACCEPT_STUCK_AFTER_HOURS = 7 * 24
HABIT = 1.3  # recent strayings, from which each widens the record by a daily range
MEMORY = 7 * DAY


@compiled
def learn(series: Any, views: at.Table, features: at.Table, change: float, elapsed: float, slot: float) -> None:
    is_held, is_mature = _hold(series, features), series.stage == at.MATURE
    for view in range(at.VIEW_COUNT):
        value = views[view]
        series.seen[view, 0], series.seen[view, 1] = max(series.seen[view, 0], value), max(series.seen[view, 1], -value)
        if view == at.FLAT:
            _learn_flat(series, change)
        elif is_held:
            if is_mature and series.strays > HABIT:
                learn_view(series, view, value, unit_of(series))
        elif is_mature and view not in (at.VALUE, at.LEVEL):
            learn_view(
                series, view, value, 0.5 * max(series.record[view, 0], series.record[view, 1], 0.1 * unit_of(series))
            )
        else:
            learn_view(series, view, value, inf)
    fade = exp(-elapsed / MEMORY)
    series.wildness *= fade
    series.strays *= fade
    if is_held:
        _accept_if_lasting(series)
        return
    if is_mature:
        series.wildness += min(elapsed, HOUR) / DAY * min(max(features[at.HOUR_EXCESS], 0.0), 1.0)
    learn_hour(series, int(slot), unit_of(series))
    if change > 1e-9 * abs(series.value + series.origin) and (change < series.resolution or not series.resolution):
        series.resolution = change
    series.still_share += max(share(elapsed, MEMORY), 1 / series.count) * ((change == 0) - series.still_share)


@compiled
def _hold(series: Any, features: at.Table) -> bool:
    limit = HOLD_BEYOND if series.stage == at.MATURE else HOLD_YOUNG_BEYOND
    if features[at.VALUE * at.MEASURE_COUNT + at.RECORD] <= limit:
        return False
    since_last = series.time - series.held_last
    if since_last > 2 * HOUR + 2 * series.gap:
        series.strays += 1
        series.held_time = 0.0 if since_last > DAY else series.held_time
    else:
        series.held_time += since_last
    series.held_last = series.time
    return True


@compiled
def _accept_if_lasting(series: Any) -> None:
    """The less a series has seen, the sooner it gives way."""
    if series.held_time > min(ACCEPT_AFTER, (series.time - series.born) / 3 + HOUR):
        restart(series, series.time, series.value)
        series.stage = at.YOUNG


@compiled
def _learn_flat(series: Any, change: float) -> None:
    """A flat spell is learned once it is over, or has lasted too long to be news."""
    if change:
        learn_view(
            series, at.FLAT, series.last_flat_hours, inf if series.days < 8 else 0.5 * series.record[at.FLAT, 0] + 4
        )
    elif series.stage != at.MATURE or series.flat_hours > ACCEPT_STUCK_AFTER_HOURS:
        learn_view(series, at.FLAT, series.flat_hours, inf)
    else:
        learn_view(series, at.FLAT, 0.0, inf)
