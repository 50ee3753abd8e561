"""A reading that is called a fault, with what decides how soon someone must act."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from quadwatch.detect.numeric import feature
from quadwatch.detect.numeric.records import MATURE, MEASURED
from quadwatch.detect.numeric.rules import is_misfit, is_outside_band
from quadwatch.detect.rules.oversight import UNSEEN, Oversight
from quadwatch.domain.arrays import Array
from quadwatch.domain.kinds import Kind
from quadwatch.domain.meanings import Meaning
from quadwatch.domain.times import DAY
from quadwatch.risk.anomalies import Anomalies, Anomaly

# Sizes are in the series' usual daily ranges.
FAR = 2.0  # past its record: a fault, whatever the model says
YOUNG_DOUBT = 3  # a young series must be this many times as far out
EXCESS_FROM, EXCESS_UP_TO = 0.6, 2.0  # outside its hour's band
PAGING_EXCESS = 2.0  # range-hours: this pages for a series that no rule covers
NOVELTY, GROSS = 0.05, 2.5  # past its record
COLLAPSED_SHARE = 0.05  # of the lowest that is expected
JUMPY = 0.65  # the usual day's largest step of a series that is switched, and does not drift
STRAYING, STEPPED = 0.5, 0.9  # trips last week, and the share of readings that do not move: such series wander
STRAYING_EXCESS, STRAYING_BEYOND = 8.0, 1.0  # what it takes for one that strays to page
OBEYS_WITHIN = 0.1  # of its distance from the band: so near to its set point, it was sent there
UNEXPLAINED_SHARE = 0.3  # of its distance from the middle of its hour's band
STIRRED_ZONE, STIRRED_PEERS = 0.2, 0.45

_BEYOND = feature.column(feature.VALUE, feature.RECORD)
_STILL, _STILL_BEYOND = (feature.column(feature.FLAT, measure) for measure in (feature.SIZE, feature.RECORD))


def is_far(features: Array, outcomes: Array) -> Array:
    return np.asarray((features[:, _BEYOND] >= FAR * _doubt(outcomes)) & (outcomes["role"] == MEASURED))


def is_collapse(features: Array, outcome: np.void) -> bool:
    """Next to nothing is used where there is always some use. In daily ranges that may be a small step."""
    return bool(features[feature.FOLLOWS_PEOPLE] and 0 <= outcome["observed"] < COLLAPSED_SHARE * outcome["low"])


def is_against_inputs(outcome: np.void) -> bool:
    """Whether to tell of its virtual sensor's band: it is outside that, which is the better or the only one broken."""
    is_outside = 0 < outcome["tolerance"] < abs(outcome["observed"] - outcome["implied"])
    return bool(is_outside and (outcome["is_better"] or outcome["low"] <= outcome["observed"] <= outcome["high"]))


def broken_band(outcome: np.void) -> tuple[float, float]:
    if is_against_inputs(outcome):
        return float(outcome["implied"] - outcome["tolerance"]), float(outcome["implied"] + outcome["tolerance"])
    return float(outcome["low"]), float(outcome["high"])


def pull(features: Array, outcome: np.void) -> float:
    """How fast the integrated excess grows: with the distance from the band."""
    return max(min(float(features[feature.HOUR_EXCESS]), EXCESS_UP_TO) / float(_doubt(outcome)) - EXCESS_FROM, 0.0)


class Call(NamedTuple):
    """What the model or the rules make of a reading."""

    kind: Kind
    score: float
    model: str
    is_doubtful: bool
    is_wanted: bool


@dataclass(slots=True)
class Deviation:
    call: Call
    meaning: Meaning
    features: Array
    outcome: np.void
    index: int
    anomaly: Anomaly
    past: Anomalies
    oversight: Oversight = UNSEEN
    set_points: Sequence[float] = ()  # its own, as the same message gives them

    @property
    def kind(self) -> Kind:
        return self.call.kind

    @property
    def has_moved(self) -> bool:
        return self.call.kind is not Kind.STUCK

    @property
    def lasted(self) -> float:
        return self.anomaly.seen_at - self.anomaly.since

    @property
    def beyond(self) -> float:
        """Daily ranges past its record."""
        return float(self.features[_BEYOND])

    @property
    def still_for(self) -> float:
        return DAY * float(self.features[_STILL])

    @property
    def rests_past_record(self) -> float:
        return float(self.features[_STILL_BEYOND])

    @property
    def is_unknown(self) -> bool:
        """It gets the benefit of the doubt, unless the sensitivity is high."""
        return self.meaning.quantity is None and not self.call.is_wanted

    @property
    def is_young(self) -> bool:
        return bool(self.outcome["stage"] != MATURE)

    @property
    def has_siblings(self) -> bool:
        return bool(self.outcome["siblings"] > 1)

    @property
    def is_only_a_misfit(self) -> bool:
        """By itself it is as ever at this hour."""
        return bool(is_misfit(self.features) and not is_outside_band(self.features))

    @property
    def is_explained(self) -> bool:
        """Its virtual sensor expects it too: to within its usual error, or for the most part."""
        observed, implied, low, high = (float(self.outcome[each]) for each in ("observed", "implied", "low", "high"))
        near = max(float(self.outcome["tolerance"]), UNEXPLAINED_SHARE * abs(observed - (low + high) / 2))
        return bool(self.outcome["tolerance"] and abs(observed - implied) <= near)

    @property
    def is_page(self) -> bool:
        """No rule covers it, it is far out, it stays there, and nothing explains that."""
        meaning = self.meaning
        is_unplaced = meaning.quantity == "temperature" and meaning.context is None
        is_uncovered = meaning.role == "measured" and (meaning.quantity is None or is_unplaced)
        observed, low, high = (float(self.outcome[each]) for each in ("observed", "low", "high"))
        is_cold_spell = meaning.part == "unheated" and observed < low  # a rule watches for frost there
        near = OBEYS_WITHIN * max(observed - high, low - observed)
        if is_cold_spell or any(abs(observed - each) <= near for each in self.set_points):
            return False
        return is_uncovered and _is_unexplained(self.features, self.anomaly.integrated_excess)


def _is_unexplained(features: Array, integrated_excess: float) -> bool:
    if integrated_excess < PAGING_EXCESS or features[feature.STILL_SHARE] >= STEPPED:
        return False
    if features[feature.STRAYS] >= STRAYING and (
        integrated_excess < STRAYING_EXCESS or features[_BEYOND] < STRAYING_BEYOND
    ):
        return False
    is_stirred = features[feature.NEIGHBOURS] >= STIRRED_ZONE or features[feature.PEERS] >= STIRRED_PEERS
    is_switched = features[feature.JUMPINESS] >= JUMPY
    return bool(features[_BEYOND] > (GROSS if is_stirred or is_switched else NOVELTY))


def _doubt(outcomes: Array | np.void) -> Array:
    return np.where(outcomes["stage"] == MATURE, 1, YOUNG_DOUBT)
