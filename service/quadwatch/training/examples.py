"""Makes labelled examples from unlabelled history: the history is normal, and planted faults are not."""

from dataclasses import dataclass, fields

import numpy as np

from quadwatch.detectors.numeric import layout as at
from quadwatch.detectors.numeric.bank import set_company
from quadwatch.detectors.numeric.kernel import measure
from quadwatch.detectors.numeric.rules import departures
from quadwatch.domain.times import DAY, HOUR
from quadwatch.training.faults import plant
from quadwatch.training.variations import vary

SUSPECT = 1.5
ROWS_PER_FAULT = 4
NORMAL_ROWS = 12_000
READINGS = 1_000_000  # of varied copies, for one training
MOST_ROUNDS = 60
ECHO_DAYS = 0.05
NORMAL = -1


@dataclass(frozen=True)
class History:
    """One series' readings, and which of them were under an incident."""

    readings: at.Table
    suspect: at.Table
    open: at.Table


@dataclass(frozen=True)
class Examples:
    features: at.Table
    kind: at.Table  # NORMAL, or an index into KINDS
    weight: at.Table  # days for normal rows; a fault's rows add up to 1
    time: at.Table

    def __len__(self) -> int:
        return len(self.kind)

    def where(self, chosen: at.Table) -> "Examples":
        return Examples(*(getattr(self, column.name)[chosen] for column in fields(self)))

    @staticmethod
    def join(parts: "list[Examples]") -> "Examples":
        return Examples(
            *(np.concatenate([getattr(part, column.name) for part in parts]) for column in fields(Examples))
        )


def features_of(history: at.Table) -> tuple[at.Table, at.Table]:
    readings = np.zeros(len(history), at.READING)
    for name in ("time", "slot", "value"):
        readings[name] = history[name]
    features, outcomes = measure(np.zeros(1, at.SERIES), readings)
    set_company(features, outcomes, np.column_stack([history[name] for name in ("peers", "neighbours", "joint")]))
    return features, outcomes


def make(histories: list[History], rng: np.random.Generator) -> Examples:
    total = sum(len(history.readings) for history in histories)
    rounds = min(max(READINGS // total, 2), MOST_ROUNDS)
    share = NORMAL_ROWS / total / rounds
    parts = []
    for number in range(rounds):
        for history in histories:
            copy = _varied(history, rng) if number else history
            parts.append(_normal(copy, share, rng))
            parts.append(_faulty(copy, rng))
    return Examples.join(parts)


def _varied(history: History, rng: np.random.Generator) -> History:
    """It may start later, too: a series that has seen little is surprised more often."""
    times = history.readings["time"]
    first = int(np.searchsorted(times, rng.uniform(times[0] - 4 * DAY, max(times[0], times[-1] - 6 * DAY))))
    readings = history.readings[first:].copy()
    readings["value"], readings["slot"] = vary(readings["time"], readings["value"], readings["slot"], rng)
    return History(readings, history.suspect[first:], history.open[first:])


def _normal(history: History, share: float, rng: np.random.Generator) -> Examples:
    """All the odd-looking rows, and a sample of the plain ones."""
    times = history.readings["time"]
    features, outcomes = features_of(history.readings)
    departure = departures(features, outcomes).max(axis=1)
    usable = (outcomes["stage"] == at.MATURE) & ~history.open & ~(history.suspect & (departure >= SUSPECT))
    oddness = np.maximum(
        3 * features[:, [at.HOUR_EXCESS, at.MOVE_EXCESS]].max(axis=1),
        features[:, at.USUAL : at.HOUR_EXCESS : at.MEASURE_COUNT].max(axis=1),
    )
    chance = np.minimum(1, share * (0.3 + 30 * oddness.clip(0, 2) ** 2))
    chosen = np.flatnonzero(usable & (rng.random(len(times)) < chance))
    days = (times[-1] - times[0]) / DAY / len(times) / chance[chosen]
    return Examples(features[chosen], np.full(len(chosen), NORMAL), days, times[chosen])


def _faulty(history: History, rng: np.random.Generator) -> Examples:
    readings = history.readings.copy()
    times = readings["time"]
    planted = plant(times, readings["value"], readings["slot"], times[0] + 2 * DAY, rng)
    readings["value"] = planted.values
    features, outcomes = features_of(readings)
    shown = np.flatnonzero((planted.fault >= 0) & (outcomes["stage"] == at.MATURE))
    fault = planted.fault[shown]
    chosen = shown[rng.random(len(shown)) < ROWS_PER_FAULT / np.bincount(fault)[fault]]
    fault = planted.fault[chosen]
    faults = Examples(
        features[chosen], np.array(planted.kinds, int)[fault], 1 / np.bincount(fault)[fault], times[chosen]
    )
    # The hours after a fault still echo in the averages. They are normal, or no incident would end in time.
    is_changed = planted.values != history.readings["value"]
    since = times - np.maximum.accumulate(np.where(is_changed, times, 0))
    after = np.flatnonzero(
        (since > 0.5 * HOUR)
        & (since < 12 * HOUR)
        & (planted.fault < 0)
        & (outcomes["stage"] == at.MATURE)
        & ~history.suspect
    )
    after = rng.permutation(after)[: 2 * len(planted.kinds)]
    return Examples.join(
        [faults, Examples(features[after], np.full(len(after), NORMAL), np.full(len(after), ECHO_DAYS), times[after])]
    )
