"""Trains a candidate on the earlier history, and judges it against the model in use on the later part."""

import numpy as np
from sklearn.metrics import average_precision_score

from quadwatch.domain.models import TrainingResult
from quadwatch.pipeline.model import RiskModel
from quadwatch.training import cascade, examples
from quadwatch.training.examples import NORMAL, Examples, History

HELD_OUT = 0.2


def train(histories: list[History], current: RiskModel | None, seed: int) -> TrainingResult:
    made = examples.make(histories, np.random.default_rng(seed)) if histories else None
    if made is None or min((made.kind == NORMAL).sum(), (made.kind != NORMAL).sum()) < 50:
        return TrainingResult("refused", "too little history of changing numbers to learn from")
    is_later = made.time > np.quantile(made.time[made.kind == NORMAL], 1 - HELD_OUT)
    artifact = cascade.fit(made.where(~is_later))
    later = made.where(is_later)
    figures = {"candidate": _quality(RiskModel("candidate", artifact), later)}
    if current is None:
        return TrainingResult("promoted", "it is the first model", artifact, figures)
    figures["current"] = _quality(current, later)
    comparison = f"{figures['candidate']:.3f} on held-out rows, against {figures['current']:.3f} for {current.name}"
    if figures["candidate"] < figures["current"]:
        return TrainingResult("refused", comparison, figures=figures)
    return TrainingResult("promoted", comparison, artifact, figures)


def _quality(model: RiskModel, held_out: Examples) -> float:
    scores = model.probability(held_out.features) * model.screen(held_out.features)
    is_fault = held_out.kind != NORMAL
    return float(average_precision_score(is_fault, scores, sample_weight=held_out.weight * np.where(is_fault, 0.01, 1)))
