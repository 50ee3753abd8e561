"""From features to a score and a risk."""

from dataclasses import dataclass

import numpy as np

from quadwatch.detectors.numeric import layout as at
from quadwatch.detectors.numeric.rules import departures
from quadwatch.pipeline.model import RiskModel
from quadwatch.settings.detection import Sensitivity

# The scores at which a reading is medium and high risk.
THRESHOLDS: dict[Sensitivity, tuple[float, float]] = {"low": (0.75, 0.95), "normal": (0.5, 0.9), "high": (0.3, 0.8)}
GROSS = 4.0  # a departure that no model may excuse


@dataclass(frozen=True)
class Scores:
    score: at.Table  # NaN while the series is learning
    by_model: at.Table  # whether the model judged the reading
    departures: at.Table


def score(features: at.Table, outcomes: at.Table, model: RiskModel | None, sensitivity: Sensitivity) -> Scores:
    found = departures(features, outcomes)
    departure = found.max(axis=1).clip(0, 1e6).astype(float)
    scores = departure**2 / (1 + departure**2)
    by_model = np.zeros(len(features), np.bool_)
    if model is not None:
        by_model = (outcomes["stage"] == at.MATURE) & (outcomes["role"] == at.MEASURED)
        scores[by_model & (departure < GROSS)] = 0.0
        chosen = np.flatnonzero(by_model & model.screen(features))
        scores[chosen] = np.maximum(scores[chosen], model.probability(features[chosen]))
    scores[outcomes["stage"] == at.LEARNING] = np.nan
    return Scores(scores, by_model, found)
