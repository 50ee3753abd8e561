"""Plants faults of random size and length in a copy of a series."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from quadwatch.detect.numeric import rules
from quadwatch.domain.arrays import Array
from quadwatch.domain.times import DAY, HOUR


@dataclass
class Spot:
    """The readings from a fault's start on."""

    hours: Array  # since the start
    values: Array
    slots: Array
    real: Array  # the whole series
    real_slots: Array
    swing: float
    longest_flat: float  # hours
    rng: np.random.Generator

    def between(self, low: float, high: float) -> float:
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def first(self, hours: float) -> int:
        return int(np.searchsorted(self.hours, hours))

    def sign(self) -> int:
        return 1 if self.rng.random() < 0.5 else -1


Change = tuple[Array, Array]  # the new values, and which of them show the fault


def spike(spot: Spot) -> Change | None:
    count, sign = int(spot.between(1, 3.5)), spot.sign()
    edge = sign * (sign * spot.real).max()
    return np.full(count, edge + sign * spot.between(0.5, 6) * spot.swing), np.ones(count, bool)


def offset(spot: Spot) -> Change | None:
    values = spot.values[: spot.first(spot.between(1, 20))]
    size = spot.between(1.1, 4) * np.minimum(
        1, (spot.hours[: len(values)] + 1e-6) / spot.rng.choice([1e-6, 1e-6, 1e-6, 1])
    )
    return values + spot.sign() * size * spot.swing, size > 1.0


def gain(spot: Spot) -> Change | None:
    """A wrong unit or scale factor, or a sensor that reads zero."""
    values = spot.values[: spot.first(spot.between(0.5, 12))]
    changed = values * spot.rng.choice([0, 0.1, 0.5, 1.8, 3, 10])
    beyond = np.maximum(changed - spot.real.max(), spot.real.min() - changed)
    return changed, beyond > 0.5 * spot.swing


def drift(spot: Spot) -> Change | None:
    length = spot.between(8, 48)
    count = spot.first(length)
    size = spot.between(2, 5) * (spot.hours[:count] / length) ** spot.rng.choice([1, 1, 2])
    return spot.values[:count] + spot.sign() * size * spot.swing, size > 1.5


def runaway(spot: Spot) -> Change | None:
    """Harm: heating, cooling or ventilation is lost, and the reading settles far away."""
    pace = spot.between(1, 10)
    count = spot.first(2.5 * pace)
    size = spot.between(2.5, 10) * (1 - np.exp(-spot.hours[:count] / pace))
    return spot.values[:count] + spot.sign() * size * spot.swing, size > 1.5


def noise(spot: Spot) -> Change | None:
    count = spot.first(spot.between(1.5, 10))
    spread = max(spot.between(0.2, 1) * spot.swing, 2.5 * np.percentile(np.abs(np.diff(spot.real)), 95))
    shapes = spot.rng.normal(0, 1, count), 1.4 * np.sin(np.arange(count) * spot.rng.uniform(1, 3))
    return spot.values[:count] + spread * shapes[int(spot.rng.random() < 0.25)], np.arange(count) >= 5


def stuck(spot: Spot) -> Change | None:
    shows_after = max(2 * spot.longest_flat, 6.0)
    count = spot.first(min(shows_after * spot.between(1.3, 3), 60))
    return np.full(count, spot.values[0]), spot.hours[:count] > shows_after


def odd_hour(spot: Spot) -> Change | None:
    """Values that the series often has, at an hour when it never does."""
    sign = 1 if spot.rng.random() < 0.75 else -1
    length = spot.between(1.5, 5)
    count = spot.first(length)
    since_start = (spot.real_slots - spot.slots[0] + 0.5) % 24
    then = sign * spot.real[since_start < length + 1]
    busy = np.percentile(sign * spot.real, spot.rng.uniform(90, 99.5))
    room = busy - then.max()
    if room < max(0.25 * spot.swing, 0.4 * (busy - np.median(then))):
        return None
    ease = np.minimum(1, (spot.hours[:count] + 1e-6) / spot.rng.choice([1e-6, 0.5, 1.5]))
    changed = spot.values[:count] + sign * ease * (busy - np.median(then))
    return changed, sign * changed > then.max() + 0.7 * room


PLANTERS: tuple[tuple[Callable[[Spot], Change | None], int], ...] = (
    (spike, rules.SPIKE),
    (offset, rules.OFFSET),
    (gain, rules.OFFSET),
    (drift, rules.DRIFT),
    (runaway, rules.DRIFT),
    (noise, rules.NOISE),
    (stuck, rules.STUCK),
    (odd_hour, rules.ODD_HOUR),
    (odd_hour, rules.ODD_HOUR),
)
TRIES = 6  # spots for one kind of fault, before another kind is drawn


@dataclass(frozen=True)
class Planted:
    values: Array
    fault: Array  # for each reading: the number of the fault that it shows, or -1
    kinds: list[int]


def swing_of(times: Array, values: Array) -> float:
    """A lively day's range, or a few of the series' own steps if that is more."""
    starts = np.flatnonzero(np.diff(times // DAY, prepend=-1))
    ranges = np.maximum.reduceat(values, starts) - np.minimum.reduceat(values, starts)
    steps = np.abs(np.diff(values))
    return float(max(np.percentile(ranges, 90), 4 * steps[steps > 0].min())) if steps.any() else 0.0


def plant(times: Array, values: Array, slots: Array, start: float, rng: np.random.Generator) -> Planted:
    """Plant a fault every few days from `start` on."""
    planted = Planted(values.copy(), np.full(len(values), -1), [])
    swing = swing_of(times, values)
    changes = times[np.flatnonzero(np.diff(values, prepend=np.nan, append=np.nan)).clip(max=len(times) - 1)]
    longest_flat = float(np.sort(np.diff(changes))[-3:][0]) / HOUR  # but for two, which may be gaps or faults
    start += rng.uniform(0, 3 * DAY)
    tries = 0
    while swing and (first := int(np.searchsorted(times, start))) < len(times) - 4:
        if tries % TRIES == 0:
            planter, kind = PLANTERS[rng.integers(len(PLANTERS))]
        spot = Spot(
            (times[first:] - times[first]) / HOUR,
            values[first:],
            slots[first:],
            values,
            slots,
            swing,
            longest_flat,
            rng,
        )
        change = planter(spot)
        if change is not None:  # a value that the series has had before is a fault only once it lasts
            change[1][
                (change[0] >= values.min()) & (change[0] <= values.max()) & (spot.hours[: len(change[0])] < 0.4)
            ] = False
        if change is None or not change[1].any():
            start, tries = start + rng.uniform(0, 6 * HOUR), tries + 1
            continue
        end = first + len(change[0])
        planted.values[first:end] = change[0]
        planted.fault[first:end][change[1]] = len(planted.kinds)
        planted.kinds.append(kind)
        start, tries = times[end - 1] + rng.uniform(2, 5) * DAY, 0
    return planted
