"""Made-up series of the common shapes, mixed into every training.

A site may be small, and a large one is only sampled. The model must still know a shape that it was not shown.
"""

from collections.abc import Callable

import numpy as np
from scipy.signal import lfilter

from quadwatch.domain.arrays import HISTORY, Array
from quadwatch.domain.times import DAY, HOUR
from quadwatch.inventory.traits import Traits

SYNTHETIC_READINGS = 2_000
LEAST_SIZE_SHARES = 0.03, 0.4  # of its whole range


def _lagged(values: Array, hours: Array, memory: float) -> Array:
    keep = np.exp(-(hours[1] - hours[0]) / memory)
    return np.asarray(lfilter([1 - keep], [1, -keep], values - values[0]) + values[0])


def _wandering(hours: Array, memory: float, rng: np.random.Generator) -> Array:
    values = _lagged(np.append(0, rng.normal(0, 1, len(hours) - 1)), hours, memory)
    return np.asarray(values / values.std())


def _in_use(hours: Array, slots: Array, rng: np.random.Generator) -> Array:
    """How full a room is: sessions of random length and size, on workdays."""
    people = np.zeros(len(hours))
    sessions_a_day = rng.uniform(0.7, 4)
    for start in rng.uniform(0, hours[-1], int(hours[-1] / 10 * sessions_a_day)):
        if 8 <= slots[np.searchsorted(hours, start)] < 18:
            people[(hours >= start) & (hours < start + rng.uniform(0.5, 3))] += rng.lognormal(0, 0.4)
    return people


def noise(hours: Array, slots: Array, rng: np.random.Generator) -> Array:
    return rng.standard_t(rng.choice([6, 100]), len(hours)) + rng.uniform(0, 1) * _wandering(hours, 12, rng)


def weather(hours: Array, slots: Array, rng: np.random.Generator) -> Array:
    daily = np.sin(slots / 24 * 2 * np.pi) * (1 + 0.3 * _wandering(hours, 24, rng)) * rng.uniform(0, 2)
    return np.asarray(daily + _lagged(_wandering(hours, 48, rng), hours, 3) + rng.normal(0, 0.03, len(hours)))


def air(hours: Array, slots: Array, rng: np.random.Generator) -> Array:
    breath = _lagged(_in_use(hours, slots, rng), hours, rng.uniform(0.4, 2))
    return np.asarray(1 + breath + 0.02 * _wandering(hours, 6, rng) + rng.normal(0, 0.015, len(hours)))


def load(hours: Array, slots: Array, rng: np.random.Generator) -> Array:
    return np.asarray((0.2 + _in_use(hours, slots, rng)) * rng.lognormal(0, 0.08, len(hours)))


def valve(hours: Array, slots: Array, rng: np.random.Generator) -> Array:
    return np.asarray(np.round(_lagged(_in_use(hours, slots, rng), hours, 0.2).clip(0, 1), 2))


def thermostat(hours: Array, slots: Array, rng: np.random.Generator) -> Array:
    is_on = np.cumsum(rng.uniform(0.5, 1.5, len(hours))) * (hours[1] - hours[0]) / rng.uniform(1, 4) % 1 < 0.4
    return np.asarray(np.round(_lagged(is_on * 4.0, hours, 1) + 0.2 * _wandering(hours, 24, rng), 1))


SHAPES: tuple[Callable[[Array, Array, np.random.Generator], Array], ...] = (
    noise,
    weather,
    air,
    load,
    valve,
    thermostat,
)


def synthetic_series(rng: np.random.Generator) -> tuple[Array, Traits]:
    """One series of a random shape and pace. Half of them are recognised."""
    hours = np.arange(SYNTHETIC_READINGS) * rng.choice([300, 600, 900, 1800]) / HOUR
    since_monday = hours + rng.uniform(0, 7 * 24)
    slots = since_monday % 24 + 24 * (since_monday // 24 % 7 >= 5)
    readings = np.zeros(SYNTHETIC_READINGS, HISTORY)
    readings["time"], readings["slot"] = 20_000 * DAY + since_monday * HOUR, slots
    shape = SHAPES[rng.integers(len(SHAPES))]
    readings["value"] = shape(hours, slots, rng)
    least_size = np.ptp(readings["value"]) * rng.uniform(*LEAST_SIZE_SHARES)
    return readings, Traits(least_size, shape is weather, shape in (air, load)) if rng.random() < 0.5 else Traits()
