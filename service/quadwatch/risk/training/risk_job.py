"""Trains a candidate on the earlier history, and judges it against the model in use on the later part."""

import numpy as np

from quadwatch.domain.models import TrainingResult
from quadwatch.risk.model import RiskModel
from quadwatch.risk.training import cascade, examples
from quadwatch.risk.training.examples import NORMAL, Examples, History, VerdictExample
from quadwatch.settings.detection import Balance

HELD_OUT = 0.15


def train(
    histories: list[History], verdicts: list[VerdictExample], current: RiskModel | None, balance: Balance, seed: int
) -> TrainingResult:
    rng = np.random.default_rng(seed)
    too_little = TrainingResult("refused", "too little history of changing numbers to learn from")
    if not histories or not (made := examples.make(histories, rng)).has_both_classes():
        return too_little
    is_later = made.later(HELD_OUT)
    earlier, later = made.where(~is_later), made.where(is_later)
    if not earlier.has_both_classes() or not later.has_both_classes():
        return too_little
    judged = examples.from_verdicts(verdicts)
    artifact, chosen = cascade.fit(
        Examples.join([examples.synthetic(), earlier, judged]), balance, current.trial if current else None
    )
    # A model that still contradicts the operators has not done as well.
    return gate(
        artifact, current, Examples.join([later, judged]), chosen | {"series": len(histories), "verdicts": len(judged)}
    )


def gate(artifact: bytes, current: RiskModel | None, held_out: Examples, figures: dict[str, float]) -> TrainingResult:
    candidate = RiskModel("candidate", artifact)
    passed, is_fault = candidate.screen(held_out.features), held_out.kind != NORMAL
    figures = figures | {
        "loss": _loss(candidate, held_out),
        "screen_passes_normal": float(np.average(passed[~is_fault], weights=held_out.weight[~is_fault])),
        "screen_passes_faults": float(np.average(passed[is_fault], weights=held_out.weight[is_fault])),
    }
    reason = f"loss {figures['loss']:.4f} on later, held-out rows"
    if current is None:
        return TrainingResult("promoted", f"{reason}, and no model to compare with", artifact, figures)
    figures["loss_of_current"] = _loss(current, held_out)
    reason += f", against {figures['loss_of_current']:.4f} for {current.name}"
    if figures["loss"] > figures["loss_of_current"]:
        return TrainingResult("refused", reason, figures=figures)
    return TrainingResult("promoted", reason, artifact, figures)


def _loss(model: RiskModel, held_out: Examples) -> float:
    return cascade.loss(held_out, model.probability(held_out.features) * model.screen(held_out.features))
