"""Makes labelled examples from unlabelled history: the history is normal, and planted faults are not."""

from dataclasses import dataclass, fields

import numpy as np

from quadwatch.detectors.numeric import layout as at
from quadwatch.detectors.numeric.bank import set_company
from quadwatch.detectors.numeric.kernel import measure
from quadwatch.detectors.numeric.rules import departures
from quadwatch.domain.times import DAY
from quadwatch.training.faults import plant

FAULTS = 2_500
ROWS_PER_FAULT = 6
NORMAL_ROWS = 25_000
MOST_READINGS = 3_000_000  # run through the kernel for one training
NORMAL = -1


@dataclass(frozen=True)
class History:
    """One series' readings, and which of them were under an incident."""

    readings: at.Table
    suspect: at.Table


@dataclass(frozen=True)
class Examples:
    features: at.Table
    kind: at.Table  # NORMAL, or an index into KINDS
    weight: at.Table  # days for normal rows; a fault's rows add up to 1
    time: at.Table
    case: at.Table  # the fault, or the series and day

    def __len__(self) -> int:
        return len(self.kind)

    def where(self, chosen: at.Table) -> "Examples":
        return Examples(*(getattr(self, column.name)[chosen] for column in fields(self)))

    @staticmethod
    def join(parts: "list[Examples]") -> "Examples":
        return Examples(
            *(np.concatenate([getattr(part, column.name) for part in parts]) for column in fields(Examples))
        )


def features_of(history: at.Table, values: at.Table) -> tuple[at.Table, at.Table]:
    readings = np.zeros(len(history), at.READING)
    readings["time"], readings["slot"], readings["value"] = history["time"], history["slot"], values
    features, outcomes = measure(np.zeros(1, at.SERIES), readings)
    set_company(features, outcomes, np.column_stack([history[name] for name in ("peers", "neighbours", "joint")]))
    return features, outcomes


def make(histories: list[History], rng: np.random.Generator) -> Examples | None:
    total = sum(len(history.readings) for history in histories)
    parts = [_normal(history, number, NORMAL_ROWS / total, rng) for number, history in enumerate(histories)]
    faults = 0
    for _ in range(min(MOST_READINGS // total + 1, 200)):
        for history in histories:
            parts.append(_faulty(history, faults, rng))
            faults = max(faults, int(parts[-1].case.max(initial=-1)) + 1)
        if faults >= FAULTS:
            break
    return Examples.join(parts) if faults else None


def _normal(history: History, number: int, share: float, rng: np.random.Generator) -> Examples:
    """All the odd-looking rows, and a sample of the plain ones."""
    times = history.readings["time"]
    features, outcomes = features_of(history.readings, history.readings["value"])
    usable = (outcomes["stage"] == at.MATURE) & ~history.suspect
    oddness = np.maximum(
        departures(features, outcomes).max(axis=1),
        features[:, at.USUAL : at.HOUR_EXCESS : at.MEASURE_COUNT].max(axis=1),
    )
    chance = np.minimum(1, share * (0.4 + 20 * oddness.clip(0, 0.5)))
    chosen = np.flatnonzero(usable & (rng.random(len(times)) < chance))
    days = (times[-1] - times[0]) / DAY / len(times) / chance[chosen]
    return Examples(
        features[chosen],
        np.full(len(chosen), NORMAL),
        days,
        times[chosen],
        number * 100_000 + (times[chosen] // DAY).astype(int),
    )


def _faulty(history: History, first_case: int, rng: np.random.Generator) -> Examples:
    readings = history.readings
    times = readings["time"]
    planted = plant(times, readings["value"], readings["slot"], times[0] + 2 * DAY, rng)
    features, outcomes = features_of(readings, planted.values)
    shown = np.flatnonzero((planted.fault >= 0) & (outcomes["stage"] == at.MATURE))
    fault = planted.fault[shown]
    chosen = shown[rng.random(len(shown)) < ROWS_PER_FAULT / np.bincount(fault)[fault]]
    fault = planted.fault[chosen]
    return Examples(
        features[chosen],
        np.array(planted.kinds, int)[fault],
        1 / np.bincount(fault)[fault],
        times[chosen],
        first_case + fault,
    )
