"""Plants faults of random size and length in a copy of a series."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import ceil, floor

import numpy as np

from quadwatch.detect.numeric import rules
from quadwatch.domain.arrays import Array
from quadwatch.domain.times import DAY, HOUR

LONGEST_FAULT = 3 * DAY  # no planter reaches further


@dataclass
class Whole:
    """The series without faults. Many spots are tried in it, so each of its figures is worked out once."""

    values: Array
    slots: Array

    @cached_property
    def ordered(self) -> Array:
        return np.sort(self.values)

    @cached_property
    def hours(self) -> Array:
        return self.slots % 24

    @cached_property
    def large_step(self) -> float:
        return float(np.percentile(np.abs(np.diff(self.values)), 95))

    def edge(self, sign: int) -> float:
        return float(self.ordered[-1 if sign > 0 else 0])


def _quantile(ordered: Array, share: float) -> float:
    """As numpy's, which takes fifty times as long to set out."""
    place = share * (len(ordered) - 1)
    below, above = ordered[floor(place)], ordered[ceil(place)]
    return float(below + (above - below) * (place % 1))


@dataclass
class Spot:
    """The readings from a fault's start on."""

    hours: Array  # since the start
    values: Array
    slots: Array
    tolerances: Array  # of its virtual sensor, in ranges
    real: Whole
    swing: float
    longest_flat: float  # hours
    rng: np.random.Generator

    def between(self, low: float, high: float) -> float:
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def first(self, hours: float) -> int:
        return int(self.hours.searchsorted(hours))

    def sign(self) -> int:
        return 1 if self.rng.random() < 0.5 else -1


Change = tuple[Array, Array]  # the new values, and which of them show the fault


def spike(spot: Spot) -> Change | None:
    count, sign = int(spot.between(1, 3.5)), spot.sign()
    return np.full(count, spot.real.edge(sign) + sign * spot.between(0.5, 6) * spot.swing), np.ones(count, bool)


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
    beyond = np.maximum(changed - spot.real.edge(1), spot.real.edge(-1) - changed)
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
    spread = max(spot.between(0.2, 1) * spot.swing, 2.5 * spot.real.large_step)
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
    since_start = spot.real.hours - (spot.slots[0] - 0.5) % 24
    then = sign * spot.real.values[np.where(since_start < 0, since_start + 24, since_start) < length + 1]
    share = spot.rng.uniform(90, 99.5) / 100
    busy = sign * _quantile(spot.real.ordered, share if sign > 0 else 1 - share)
    if (room := busy - then.max()) < 0.25 * spot.swing:
        return None
    if room < 0.4 * (rise := busy - _quantile(np.sort(then), 0.5)):
        return None
    ease = np.minimum(1, (spot.hours[:count] + 1e-6) / spot.rng.choice([1e-6, 0.5, 1.5]))
    changed = spot.values[:count] + sign * ease * rise
    return changed, sign * changed > then.max() + 0.7 * room


def passing(spot: Spot) -> Change | None:
    """Equipment that does more than it is told, such as a valve that passes. Only the point's inputs may show it."""
    tolerances = spot.tolerances[: (count := spot.first(spot.between(8, 48)))].astype(float)
    size = spot.between(2.5, 6) * tolerances.max()
    return spot.values[:count] + spot.sign() * size * spot.swing, (tolerances > 0) & (size < 1.5)


def unresponsive(spot: Spot) -> Change | None:
    """Equipment that does little of what it is told, such as a damper whose linkage slips."""
    tolerances = spot.tolerances[: (count := spot.first(spot.between(12, 60)))].astype(float)
    lost = (spot.values[:count] - spot.values[0]) * spot.rng.uniform(0.6, 0.95)
    return spot.values[:count] - lost, (tolerances > 0) & (np.abs(lost) > 2.5 * tolerances * spot.swing)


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
EQUIPMENT_PLANTERS = ((passing, rules.OFFSET), (unresponsive, rules.OFFSET))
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
    return float(max(_quantile(np.sort(ranges), 0.9), 4 * steps[steps > 0].min())) if steps.any() else 0.0


def plant(
    times: Array, values: Array, slots: Array, tolerances: Array, start: float, rng: np.random.Generator
) -> Planted:
    """Plant a fault every few days from `start` on."""
    planted = Planted(values.copy(), np.full(len(values), -1), [])
    swing = swing_of(times, values)
    changes = times[np.flatnonzero(np.diff(values, prepend=np.nan, append=np.nan)).clip(max=len(times) - 1)]
    longest_flat = float(np.sort(np.diff(changes))[-3:][0]) / HOUR  # but for two, which may be gaps or faults
    start += rng.uniform(0, 3 * DAY)
    whole, tries = Whole(values, slots), 0
    planters = PLANTERS + EQUIPMENT_PLANTERS * bool(tolerances.any())
    while swing and (first := int(times.searchsorted(start))) < len(times) - 4:
        if tries % TRIES == 0:
            planter, kind = planters[rng.integers(len(planters))]
        ahead = slice(first, max(int(times.searchsorted(times[first] + LONGEST_FAULT)), first + 4))
        spot = Spot(
            (times[ahead] - times[first]) / HOUR,
            values[ahead],
            slots[ahead],
            tolerances[ahead],
            whole,
            swing,
            longest_flat,
            rng,
        )
        change = planter(spot)
        if change is not None:  # a value that the series has had before is a fault only once it lasts
            is_known = (change[0] >= whole.edge(-1)) & (change[0] <= whole.edge(1))
            change[1][is_known & (spot.hours[: len(change[0])] < 0.4)] = False
        if change is None or not change[1].any():
            start, tries = start + rng.uniform(0, 6 * HOUR), tries + 1
            continue
        end = first + len(change[0])
        planted.values[first:end] = change[0]
        planted.fault[first:end][change[1]] = len(planted.kinds)
        planted.kinds.append(kind)
        start, tries = times[end - 1] + rng.uniform(2, 5) * DAY, 0
    return planted
