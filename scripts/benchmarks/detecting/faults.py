"""The faults that the benchmark plants. They share no code with those that the trainer plants."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np

from benchmarks.detecting.sites import WARM_UP, Site
from quadwatch.domain.arrays import Array
from quadwatch.domain.calendar import Calendar
from quadwatch.domain.times import DAY, HOUR

HOURS = {"spike": 1, "offset": 6, "drift": 36, "noise": 4, "stuck": 36, "odd_hour": 3, "silent": 12, "flood": 0.05}
SPACING = 12 * DAY
LEAST_DISTINCT_VALUES = 30


@dataclass(frozen=True)
class Fault:
    kind: str
    device: str
    start: float
    end: float


def with_faults(real: Site, seed: int) -> tuple[Site, list[Fault]]:
    rng, calendar = np.random.default_rng(seed), Calendar(ZoneInfo(real.timezone))
    site = Site(real.name, real.timezone, {key: points.copy() for key, points in real.series.items()})
    faults: list[Fault] = []
    for device, arrivals in real.arrivals().items():
        keys = [
            key
            for key, points in real.series.items()
            if key[0] == device and len(set(points[:, 1])) >= LEAST_DISTINCT_VALUES
        ]
        start = arrivals[0] + WARM_UP + rng.uniform(0, SPACING / 2)
        while keys and start < arrivals[-1] - 3 * DAY:
            key = keys[rng.integers(len(keys))]
            # The kind planted least so far, among those that would stand out in this series.
            for kind in sorted(rng.permutation(list(HOURS)).tolist(), key=[fault.kind for fault in faults].count):
                begin = start + (25 - calendar.slot(start) % 24) * HOUR if kind == "odd_hour" else start
                if _plant(site, key, real.series[key], kind, begin, calendar, rng):
                    faults.append(Fault(kind, device, begin, begin + HOURS[kind] * HOUR))
                    break
            start += SPACING * rng.uniform(0.8, 1.2)
    return site, faults


def _plant(
    site: Site, key: tuple[str, str], real: Array, kind: str, start: float, calendar: Calendar, rng: np.random.Generator
) -> bool:
    points, length = site.series[key], HOURS[kind] * HOUR
    first, stop, soon = np.searchsorted(points[:, 0], [start, start + length, start + HOUR])
    if soon - first < 2:
        return False
    if kind == "silent":
        for own in [own for own in site.series if own[0] == key[0]]:
            times = site.series[own][:, 0]
            site.series[own] = site.series[own][(times < start) | (times >= start + length)]
    elif kind == "flood":
        times = np.arange(start, start + length, 0.5)
        flooded = np.concatenate([points, np.column_stack([times, np.full(len(times), points[first - 1, 1])])])
        site.series[key] = flooded[np.argsort(flooded[:, 0], kind="stable")]
    else:
        changed = _values(kind, points[first:stop, 1], (points[first:stop, 0] - start) / length, real, calendar, rng)
        if changed is None:
            return False
        points[first:stop, 1] = changed
    return True


def _values(
    kind: str, values: Array, progress: Array, real: Array, calendar: Calendar, rng: np.random.Generator
) -> Array | None:
    times, whole = real.T
    swing = np.percentile([np.ptp(day) for day in np.split(whole, np.flatnonzero(np.diff(times // DAY)) + 1)], 90)
    sign = rng.choice([-1, 1])
    match kind:
        case "spike":
            return np.append(sign * ((sign * whole).max() + rng.uniform(0.8, 1.5) * swing), values[1:])
        case "offset":
            return np.asarray(values + sign * rng.uniform(1.5, 2.5) * swing)
        case "drift":
            return np.asarray(values + sign * rng.uniform(2.5, 3.5) * swing * progress)
        case "noise" if np.percentile(np.abs(np.diff(whole)), 95) < 0.13 * swing:
            return np.asarray(values + rng.normal(0, 0.4 * swing, len(values)))
        case "stuck" if np.percentile(np.diff(times[1:][np.diff(whole) != 0]), 99.9) < 12 * HOUR:
            return np.full(len(values), values[0])
        case "odd_hour":
            night = whole[[1 <= calendar.slot(time) % 24 < 4 for time in times.tolist()]]
            rise = np.percentile(whole, 97) - np.median(night)
            if rise > 2 * (night.max() - np.median(night)):
                return np.asarray(values + rise * np.minimum(1, 3 * progress))
    return None
