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


def _wander(times: Array, pace: float, rng: np.random.Generator) -> Array:
    knots = np.arange(times[0] - rng.uniform(0, pace), times[-1] + pace, pace)
    return np.asarray(np.interp(times, knots, rng.normal(0, 1, len(knots))))
