"""Makes labelled examples from unlabelled history: the history is normal, and planted faults are not."""

from dataclasses import dataclass, fields, replace
from functools import cache

import numpy as np

from quadwatch.detect.numeric import feature
from quadwatch.detect.numeric.bank import measure_alone
from quadwatch.detect.numeric.records import MATURE
from quadwatch.detect.numeric.rules import KINDS, deviations, possible_kinds
from quadwatch.detect.numeric.virtual_sensors import LARGEST
from quadwatch.domain.arrays import Array
from quadwatch.domain.times import DAY, HOUR
from quadwatch.inventory.traits import Traits
from quadwatch.risk.scoring import add_traits
from quadwatch.risk.training.faults import plant, swing_of
from quadwatch.risk.training.synthetic import SYNTHETIC_READINGS, synthetic_series
from quadwatch.risk.training.variations import vary, with_crowds, with_storms

NORMAL = -1
READINGS = 600_000  # in all the varied copies of one training; this bounds its time and memory
SYNTHETIC_SERIES = 120
MAX_COPIES = 100
PLAIN_ROWS = 3_000
MAX_ODD_ROWS = 12_000
ROWS_PER_FAULT = 4
FAULT_COST = 0.1  # a planted fault weighs as much as this many normal days
ECHO_DAYS = 0.03
VERDICT_DAYS, VERDICT_FAULTS = 3.0, 10.0  # the weight of an operator's "false" and "true"
CLEAR_DEVIATION = 1.0
UNKNOWN = Traits()
MOST_UNEXPLAINED = 0.6  # of a harmless variation
NAMELESS_SHARE = 0.3  # of the varied copies lose their traits, since many series cannot be recognised


@dataclass(frozen=True)
class History:
    """One series' readings."""

    readings: Array
    excluded: Array  # never normal: under an open incident, or one that an operator confirmed
    traits: Traits = UNKNOWN
    may_count: bool = True


@dataclass(frozen=True)
class VerdictExample:
    """An operator's verdict on an incident."""

    features: tuple[float, ...]
    kind: str
    is_fault: bool


@dataclass(frozen=True)
class Examples:
    features: Array
    kind: Array  # NORMAL, or an index into KINDS
    weight: Array  # days for normal rows; a fault's rows add up to 1
    time: Array

    def __len__(self) -> int:
        return len(self.kind)

    def where(self, chosen: Array) -> "Examples":
        return Examples(*(getattr(self, column.name)[chosen] for column in fields(self)))

    def cost(self) -> Array:
        return np.asarray(self.weight * np.where(self.kind == NORMAL, 1, FAULT_COST))

    def later(self, share: float) -> Array:
        return np.asarray(self.time > np.quantile(self.time, 1 - share))

    def has_both_classes(self) -> bool:
        return 20 <= int(np.count_nonzero(self.kind == NORMAL)) <= len(self) - 20

    @staticmethod
    def join(parts: "list[Examples]") -> "Examples":
        return Examples(
            *(np.concatenate([getattr(part, column.name) for part in parts]) for column in fields(Examples))
        )


def make(histories: list[History], rng: np.random.Generator) -> Examples:
    histories = [_without_likely_faults(history) for history in histories]
    total = sum(len(history.readings) for history in histories)
    copies = min(max(READINGS // total, 2), MAX_COPIES)
    normal, faulty = [], []
    for number in range(copies):
        for history in histories:
            copy = _varied(history, rng) if number else history
            normal.append(_normal(copy, PLAIN_ROWS / total / copies, rng))
            faulty.append(_faulty(copy, rng))
    return Examples.join([_thinned(Examples.join(normal), MAX_ODD_ROWS, rng), *faulty])


@cache
def synthetic() -> Examples:
    """They count as earlier than any of the site's rows, so they are trained on and never held out."""
    rng, nowhere = np.random.default_rng(0), np.zeros(SYNTHETIC_READINGS, bool)
    shapes = (synthetic_series(rng) for _ in range(SYNTHETIC_SERIES))
    histories = [_eventful(History(readings, nowhere, traits), rng) for readings, traits in shapes]
    normal = Examples.join([_normal(history, PLAIN_ROWS / READINGS, rng) for history in histories])
    made = Examples.join([_thinned(normal, MAX_ODD_ROWS // 3, rng), *(_faulty(history, rng) for history in histories)])
    return replace(made, time=np.zeros(len(made)))


def from_verdicts(verdicts: list[VerdictExample]) -> Examples:
    usable = [verdict for verdict in verdicts if len(verdict.features) >= feature.MATTERS and verdict.kind in KINDS]
    # One from before a feature was added counts as a series that is not recognised, and has no virtual sensor.
    rows = [
        (*own, *(-1, 0, 0, own[feature.HOUR_EXCESS], 0, 0)[len(own) - feature.MATTERS :])
        for own in (verdict.features for verdict in usable)
    ]
    return Examples(
        np.array(rows, np.float32).reshape(-1, feature.COUNT),
        np.array([KINDS.index(verdict.kind) if verdict.is_fault else NORMAL for verdict in usable], int),
        np.array([VERDICT_FAULTS if verdict.is_fault else VERDICT_DAYS for verdict in usable], float),
        np.zeros(len(usable)),
    )


def features_of(history: History) -> tuple[Array, Array]:
    features, outcomes = measure_alone(history.readings, history.may_count)
    add_traits(features, outcomes, np.array(history.traits, np.float32))
    return features, outcomes


def _without_likely_faults(history: History) -> History:
    """Also exclude each odd episode in which the online detectors found a deviation.

    They decide, and not the incidents: else a fault that one model missed would be normal to the next, and a false
    alarm would never be unlearned.
    """
    features, outcomes = features_of(history)
    is_odd = possible_kinds(features).any(axis=1)
    episode = np.cumsum(~is_odd)
    is_clear = deviations(features, outcomes).max(axis=1) >= CLEAR_DEVIATION
    return replace(history, excluded=history.excluded | (is_odd & np.isin(episode, episode[is_odd & is_clear])))


def _varied(history: History, rng: np.random.Generator) -> History:
    """It may start later, too: a series that has seen little is surprised more often."""
    times = history.readings["time"]
    first = int(np.searchsorted(times, rng.uniform(times[0] - 4 * DAY, max(times[0], times[-1] - 6 * DAY))))
    readings = history.readings[first:].copy()
    values, readings["slot"] = vary(readings["time"], readings["value"], readings["slot"], rng)
    _change(readings, values, rng.uniform(0, MOST_UNEXPLAINED))
    traits = UNKNOWN if rng.random() < NAMELESS_SHARE else history.traits
    return _eventful(History(readings, history.excluded[first:], traits, history.may_count), rng)


def _change(readings: Array, values: Array, unexplained: float) -> None:
    """Its inputs follow the change, but for that share of it."""
    if readings["tolerance"].any() and (swing := swing_of(readings["time"], readings["value"])):
        misfit = readings["misfit"] + unexplained * (values - readings["value"]) / swing
        readings["misfit"] = misfit.clip(-LARGEST, LARGEST)
    readings["value"] = values


def _eventful(history: History, rng: np.random.Generator) -> History:
    """With the harmless events that its traits allow."""
    readings = history.readings
    if history.traits.follows_weather:
        _change(readings, with_storms(readings["time"], readings["value"], rng), rng.random())
    elif history.traits.follows_people:
        _change(readings, with_crowds(readings["time"], readings["value"], readings["slot"], rng), rng.random())
    return history


def _normal(history: History, plain_share: float, rng: np.random.Generator) -> Examples:
    """The rows that show some sign of a fault, and a sample of the plain ones."""
    times = history.readings["time"]
    features, outcomes = features_of(history)
    usable = (outcomes["stage"] == MATURE) & ~history.excluded
    chance = np.where(possible_kinds(features).any(axis=1), 1, min(plain_share, 1))
    chosen = np.flatnonzero(usable & (rng.random(len(times)) < chance))
    days = np.median(np.diff(times)) / DAY / chance[chosen] if len(chosen) else np.zeros(0)
    return Examples(features[chosen], np.full(len(chosen), NORMAL), days, times[chosen])


def _thinned(normal: Examples, most: int, rng: np.random.Generator) -> Examples:
    """Keep the oddest rows for sure, and let the others stand for those that are dropped."""
    features = normal.features
    oddness = np.maximum(
        features[:, feature.HOUR_EXCESS],
        0.3 * features[:, feature.USUAL : feature.HOUR_EXCESS : feature.MEASURE_COUNT].max(axis=1),
    )
    need = oddness.clip(0.1, 1) ** 2
    chance = np.minimum(1, need * most / max(need.sum(), 1))
    chance[~possible_kinds(features).any(axis=1)] = 1
    return Examples(features, normal.kind, normal.weight / chance, normal.time).where(rng.random(len(normal)) < chance)


def _faulty(history: History, rng: np.random.Generator) -> Examples:
    readings = history.readings.copy()
    times = readings["time"]
    planted = plant(times, readings["value"], readings["slot"], readings["tolerance"], times[0] + 2 * DAY, rng)
    _change(readings, planted.values, 1.0)
    features, outcomes = features_of(replace(history, readings=readings))
    usable = (outcomes["stage"] == MATURE) & possible_kinds(features).any(axis=1)
    shown = np.flatnonzero(usable & (planted.fault >= 0))
    chosen = shown[rng.random(len(shown)) < ROWS_PER_FAULT / np.bincount(planted.fault[shown])[planted.fault[shown]]]
    fault = planted.fault[chosen]
    faults = Examples(
        features[chosen], np.array(planted.kinds, int)[fault], 1 / np.bincount(fault)[fault], times[chosen]
    )

    # The hours after a fault still echo in the averages. They are normal, or no incident would end in time.
    since = times - np.maximum.accumulate(np.where(planted.values != history.readings["value"], times, 0))
    is_echo = (since > 0.5 * HOUR) & (since < 12 * HOUR) & (planted.fault < 0) & ~history.excluded
    echo = rng.permutation(np.flatnonzero(usable & is_echo))[: len(planted.kinds)]
    return Examples.join(
        [faults, Examples(features[echo], np.full(len(echo), NORMAL), np.full(len(echo), ECHO_DAYS), times[echo])]
    )
