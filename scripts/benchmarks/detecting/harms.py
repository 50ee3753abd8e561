"""Harm of a physical size, planted in a copy of a real site."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks.detecting.faults import Fault
from benchmarks.detecting.sites import WARM_UP, Site
from quadwatch.domain.arrays import Array
from quadwatch.domain.times import DAY, HOUR

SPACING, LATEST_START, TRIES = 14 * DAY, 10 * DAY, 20  # for each device
LONGEST_GAP = 1.5 * HOUR  # from a day before the harm until its end
FAHRENHEIT_FROM = 50
CO2_RISE, CO2_MOST = 1_000, 4_000  # ppm an hour, and ppm


class Harm(NamedTuple):
    values: Callable[[Array, Array], Array]  # from the real ones, and the hours since the start
    lasts: float
    must_page_within: float


def _settling(celsius: float, time_constant_hours: float, real: Array, hours: Array) -> Array:
    goal = 32 + 1.8 * celsius if np.median(real) > FAHRENHEIT_FROM else celsius
    return np.asarray(real - (goal - real[0]) * np.expm1(-hours / time_constant_hours))


HOT_ROOM = Harm(partial(_settling, 40, 1.5), 6 * HOUR, 4 * HOUR)
COLD_ROOM = Harm(partial(_settling, 4, 8), DAY, 14 * HOUR)
STALE_AIR = Harm(lambda real, hours: real + (CO2_RISE * hours).clip(max=CO2_MOST), 6 * HOUR, 4 * HOUR)
COLD_BOILER = Harm(partial(_settling, 20, 1), 8 * HOUR, 4 * HOUR)
Exposure = Mapping[str, tuple[Harm, ...]]  # what each attribute can suffer


def with_harms(real: Site, exposure: Exposure, seed: int) -> tuple[Site, list[Fault]]:
    """Each fault ends at the time by which it must have paged."""
    site = Site(real.name, real.timezone, {key: points.copy() for key, points in real.series.items()})
    rng, planted = np.random.default_rng(seed), []
    for device, arrivals in real.arrivals().items():
        possible = [(key, harm) for key in site.series if key[0] == device for harm in exposure.get(key[1], ())]
        for earliest in np.arange(arrivals[0] + WARM_UP, arrivals[-1] - DAY, SPACING) if possible else ():
            key, harm = possible[rng.integers(len(possible))]
            for start in np.floor(earliest + rng.uniform(0, LATEST_START, TRIES)).tolist():
                if _plant(site.series[key], harm, start):
                    planted.append(Fault("harm", device, start, start + harm.must_page_within))
                    break
    return site, planted


def _plant(points: Array, harm: Harm, start: float) -> bool:
    times, end = points[:, 0], start + harm.lasts
    lead, first, stop = np.searchsorted(times, [start - DAY, start, end])
    if np.diff(times[lead:stop], prepend=start - DAY, append=end).max() > LONGEST_GAP:
        return False
    points[first:stop, 1] = harm.values(points[first:stop, 1], (times[first:stop] - start) / HOUR).round(2)
    return True
