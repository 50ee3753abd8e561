"""Harmless variations of a series' history.

A few weeks show little of what a building does in a year. Without these, all that the site has not done yet
would look like a fault.
"""

import numpy as np

from quadwatch.domain.arrays import Array
from quadwatch.domain.times import DAY, HOUR

BUSIER = 0.5  # spread of the log of a day's amplitude
IDLE_DAYS = 0.1
LATER = 0.7  # spread of a day's timing, in hours
WEATHER = 1.5  # times the series' own change from day to day
EVENT_EVERY = 7 * DAY
STORM, CROWD = (
    0.7,
    2.0,
)  # the spread of a storm's size, in the series' whole range; the most extra people, in usual ones
WORK_STARTS, WORK_ENDS = 8, 16


def vary(times: Array, values: Array, slots: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """The same days, busier or quieter, earlier or later, in other weather. Returns values and slots."""
    starts = np.flatnonzero(np.diff(times // DAY, prepend=-1))
    lows = np.minimum.reduceat(values, starts)
    rest = np.percentile(values, 20)
    is_idle = np.interp(times, times[starts] + DAY / 2, rng.random(len(starts)) < IDLE_DAYS)
    busy = np.exp(BUSIER * _wander(times, DAY, rng)) * (1 - 0.8 * is_idle)
    weather = WEATHER * np.abs(np.diff(lows, append=lows[0])).mean() * rng.random()
    varied = rest + (values - rest) * busy + weather * _wander(times, 1.5 * DAY, rng)
    # Where the series stood still it must go on doing so, and it cannot pass a floor that it rests on.
    last_change = np.maximum.accumulate(np.where(np.diff(values, prepend=np.nan) != 0, np.arange(len(values)), 0))
    varied = varied[last_change]
    for edge, bound in ((values.min(), np.maximum), (values.max(), np.minimum)):
        if np.mean(values == edge) > 0.02:
            varied = np.where(values == edge, edge, bound(varied, edge))
    steps = np.abs(np.diff(values))
    step = steps[steps > 0].min() if steps.any() else 1.0
    hours = (slots % 24 + LATER * _wander(times, 12 * HOUR, rng)) % 24
    return rest + np.round((varied - rest) / step) * step, slots // 24 * 24 + np.minimum(hours, 23.99)


def with_storms(times: Array, values: Array, rng: np.random.Generator) -> Array:
    """Fronts that arrive within hours, and fade over a day or two."""
    size = np.subtract(*np.percentile(values, [95, 5]))
    for start in _event_times(times, rng):
        since = np.maximum(times - start, 0)
        shape = np.minimum(since / (rng.uniform(0.5, 6) * HOUR), 1) * np.exp(-since / DAY)
        values = values + rng.normal(0, STORM) * size * shape
    return values


def with_crowds(times: Array, values: Array, slots: Array, rng: np.random.Generator) -> Array:
    """A few hours of a workday with far more people than usual."""
    rest = np.percentile(values, 20)
    for start in _event_times(times, rng):
        busy = np.flatnonzero((times >= start) & (slots >= WORK_STARTS) & (slots < WORK_ENDS))
        since = (times - times[busy[0]]) / (rng.uniform(2, 6) * HOUR) if len(busy) else np.zeros(len(times))
        values = values + np.maximum(values - rest, 0) * rng.uniform(0, CROWD) * np.sin(np.pi * since.clip(0, 1))
    return values


def _event_times(times: Array, rng: np.random.Generator) -> Array:
    return rng.uniform(times[0], times[-1], int(rng.poisson((times[-1] - times[0]) / EVENT_EVERY)))


def _wander(times: Array, pace: float, rng: np.random.Generator) -> Array:
    knots = np.arange(times[0] - rng.uniform(0, pace), times[-1] + pace, pace)
    return np.asarray(np.interp(times, knots, rng.normal(0, 1, len(knots))))
