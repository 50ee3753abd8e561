"""From features to a score: is the reading a fault?"""

from typing import NamedTuple

import numpy as np

from quadwatch.detect.numeric import feature
from quadwatch.detect.numeric.records import LEARNING, MEASURED
from quadwatch.detect.numeric.rules import OUTSIDE, deviations, is_mature, is_misfit, novelty, possible_kinds
from quadwatch.domain.arrays import Array
from quadwatch.risk.model import RiskModel
from quadwatch.settings.detection import Sensitivity


class Level(NamedTuple):
    medium: float  # the score at which a reading is a fault
    novelty: float  # a record broken by this much is a fault too...
    least_doubt: float  # ...unless the model's probability of a fault is below this
    records_alone: bool  # whether records count where there is no model to ask


LEVELS: dict[Sensitivity, Level] = {
    "low": Level(0.8, np.inf, 1.0, False),
    "normal": Level(0.6, 0.05, 0.02, False),
    "high": Level(0.6, 0.05, 0.003, True),
}
STILL_OUT = 0.2  # this far outside its hour's band, in daily ranges, a series keeps its incident open
FEW_ATTRIBUTES = 4
GROSS = 4.0  # a deviation that no model may excuse
GROSS_MISFIT = 5.0  # the same, in tolerances of a virtual sensor
SECONDED = 0.1  # a lesser deviation stands if the model gives a fault this probability
LARGEST_SIZE = 1e4


class Scores(NamedTuple):
    score: Array  # NaN while the series is learning
    by_model: Array  # whether the model judged the reading
    deviations: Array
    is_fault: Array
    is_doubtful: Array  # a fault by the rules alone, with little support from the model
    is_wanted: Array  # the sensitivity asks for every broken record
    is_out: Array  # not a fault, and not well either


def score(features: Array, outcomes: Array, model: RiskModel | None, sensitivity: Sensitivity) -> Scores:
    level = LEVELS[sensitivity]
    found = deviations(features, outcomes)
    deviation = found.max(axis=1).clip(0, 1e6).astype(float)
    scores = 1.5 * deviation**2 / (1 + 1.5 * deviation**2)  # 1 gives 0.6, and 3 gives 0.93
    by_model = is_mature(outcomes) & (model is not None)
    probability = np.zeros(len(features))
    # Each attribute is another chance of a false alarm, so a device with many must show more.
    caution = np.sqrt(np.maximum(outcomes["siblings"] / FEW_ATTRIBUTES, 1))
    record = novelty(features) / (caution * level.novelty) * (outcomes["role"] == MEASURED)
    if model is not None:
        chosen = np.flatnonzero(by_model & (model.screen(features) | (record >= 1)))
        scores[by_model & (deviation < GROSS)] = 0.0
        if len(chosen):
            raw = model.probability(features[chosen])
            probability[chosen] = raw / (raw + caution[chosen] * (1 - raw))
            explained = chosen[possible_kinds(features[chosen]).any(axis=1)]
            scores[explained] = np.maximum(scores[explained], probability[explained])
    broken = (record >= 1) & np.where(by_model, probability >= level.least_doubt, level.records_alone)
    seconded = (deviation >= caution) & (probability >= max(SECONDED, level.least_doubt))
    is_doubtful = (broken | seconded) & (scores < level.medium) & (not level.records_alone)
    scores[broken | seconded] = np.maximum(scores[broken | seconded], level.medium)
    # Nothing else would show it, and a small site's model has seen too few of its kind to be sure.
    is_hidden = by_model & (features[:, feature.HOUR_EXCESS] <= OUTSIDE) & (outcomes["has_new_input"] == 0)
    has_left_inputs = is_hidden & is_misfit(features, GROSS_MISFIT)
    scores[has_left_inputs], is_doubtful[has_left_inputs] = np.maximum(scores[has_left_inputs], level.medium), False
    scores[outcomes["stage"] == LEARNING] = np.nan
    return Scores(
        scores,
        by_model,
        found,
        scores >= level.medium,
        is_doubtful,
        np.full(len(scores), level.records_alone),
        (outcomes["residual"] > STILL_OUT) | is_misfit(features),
    )


def add_traits(features: Array, outcomes: Array, traits: Array) -> None:
    """Fill in the features that the inventory gives. `traits` has the fields of Traits along its last axis."""
    outside = np.maximum(outcomes["observed"] - outcomes["high"], outcomes["low"] - outcomes["observed"])
    outside = np.maximum(outside, features[:, feature.UNEXPLAINED] * outcomes["unit"])
    size = (outside / traits[..., 0]).clip(0, LARGEST_SIZE)
    features[:, feature.MATTERS] = np.where(np.isnan(size), -1, size)
    features[:, feature.FOLLOWS_WEATHER : feature.FOLLOWS_PEOPLE + 1] = traits[..., 1:]
