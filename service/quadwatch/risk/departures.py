"""Reads a fault's features for what decides how soon someone must act."""

from typing import NamedTuple

import numpy as np

from quadwatch.detect.numeric import feature
from quadwatch.detect.numeric.records import MATURE, MEASURED
from quadwatch.detect.numeric.rules import OUTSIDE, new_ground
from quadwatch.domain.arrays import Array
from quadwatch.domain.kinds import Kind
from quadwatch.domain.times import DAY, MINUTE
from quadwatch.incidents.consequence import Departure
from quadwatch.risk.troubles import Trouble

# Sizes are in the series' usual daily ranges.
FAR = 2.0  # past its record: a fault, whatever the model says
YOUNG_DOUBT = 3  # a young series must be this many times as far out
STRAIN_FROM, STRAIN_UP_TO = 0.6, 2.0  # outside its hour's band
NEW_GROUND, HABIT_BEYOND, GROSS = 0.05, 0.3, 3.0  # past its record
COLLAPSED_SHARE = 0.05  # of the lowest that is expected
PLAINLY_OUT = 0.5  # of its hour's band
JUMPY = 0.7  # the usual day's largest step of a series that is switched, and does not drift
STRAYING, STEPPED = 0.5, 0.9  # trips last week, and the share of readings that do not move: such series wander
CALM_ZONE, SHARED_ZONE, STIRRED_ZONE = 0.003, 0.04, 0.2
CALM_PEERS, STIRRED_PEERS = 0.05, 0.45
SLOW_GAP = 25 * MINUTE  # between readings; such a series has seen few, so it breaks its records easily
SLOW_NEW_GROUND, SINGLE_BEYOND = 0.15, 0.8

_BEYOND = feature.column(feature.VALUE, feature.RECORD)
_STILL, _STILL_BEYOND = (feature.column(feature.FLAT, measure) for measure in (feature.SIZE, feature.RECORD))


def is_far(features: Array, outcomes: Array) -> Array:
    return np.asarray((features[:, _BEYOND] >= FAR * _doubt(outcomes)) & (outcomes["role"] == MEASURED))


def is_collapse(features: Array, outcome: np.void) -> bool:
    """Next to nothing is used where there is always some use. In daily ranges that may be a small step."""
    return bool(features[feature.FOLLOWS_PEOPLE] and 0 <= outcome["observed"] < COLLAPSED_SHARE * outcome["low"])


def pull(features: Array, outcome: np.void) -> float:
    """How fast strain grows: the distance from the band, where the series is not given to being there."""
    return max(min(float(features[feature.HOUR_EXCESS]), STRAIN_UP_TO) / float(_doubt(outcome)) - STRAIN_FROM, 0.0)


class Call(NamedTuple):
    """What the model or the rules make of a reading."""

    kind: Kind
    score: float
    model: str
    is_doubtful: bool
    is_wanted: bool


def departure(call: Call, trouble: Trouble, features: Array, outcome: np.void) -> Departure:
    kind, is_doubtful = call.kind, call.is_doubtful
    lasted, is_stuck, is_slow = trouble.seen_at - trouble.since, kind is Kind.STUCK, outcome["gap"] >= SLOW_GAP
    has_siblings = bool(outcome["siblings"] > 1)
    return Departure(
        kind,
        size=float(features[feature.MATTERS]),
        beyond=float(features[_STILL_BEYOND if is_stuck else _BEYOND]),
        lasted=DAY * float(features[_STILL]) if is_stuck else lasted,
        strain=trouble.strain if _is_unexplained(features) else 0.0,
        is_doubtful=is_doubtful,
        is_wanted=call.is_wanted,
        is_shared=bool(has_siblings and features[feature.NEIGHBOURS] >= SHARED_ZONE and features[_BEYOND] < FAR),
        is_single=bool(is_slow and not lasted and features[_BEYOND] < SINGLE_BEYOND),
        is_habit=bool(has_siblings and features[feature.STRAYS] >= STRAYING and features[_BEYOND] < HABIT_BEYOND),
        is_clear=is_doubtful and _is_clear(features, is_slow, has_siblings, kind),
        is_young=bool(outcome["stage"] != MATURE),
        is_stall=bool(outcome["is_rate"] and not outcome["observed"]),
    )


def _is_clear(features: Array, is_slow: bool, has_siblings: bool, kind: Kind) -> bool:
    is_calm = features[feature.NEIGHBOURS] < CALM_ZONE and features[feature.PEERS] < CALM_PEERS
    is_calm = is_calm or (not has_siblings and features[feature.HOUR_EXCESS] >= PLAINLY_OUT)
    is_out = kind in (Kind.STUCK, Kind.NOISE) or features[feature.HOUR_EXCESS] > OUTSIDE
    return bool(is_calm and is_out and not (is_slow and NEW_GROUND <= new_ground(features[None])[0] < SLOW_NEW_GROUND))


def _is_unexplained(features: Array) -> bool:
    if features[feature.STRAYS] >= STRAYING or features[feature.STILL_SHARE] >= STEPPED:
        return False
    is_stirred = features[feature.NEIGHBOURS] >= STIRRED_ZONE or features[feature.PEERS] >= STIRRED_PEERS
    is_switched = features[feature.JUMPINESS] >= JUMPY
    return bool(features[_BEYOND] > (GROSS if is_stirred or is_switched else NEW_GROUND))


def _doubt(outcomes: Array | np.void) -> Array:
    return np.where(outcomes["stage"] == MATURE, 1, YOUNG_DOUBT)
