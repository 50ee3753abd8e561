"""Fits the screen and the two DARTs."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import lightgbm
import numpy as np
from msgspec import msgpack
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeClassifier

from quadwatch.detect.numeric import feature
from quadwatch.detect.numeric.rules import KINDS
from quadwatch.domain.arrays import Array
from quadwatch.methods.resampling import resample
from quadwatch.risk.model import Artifact, Screen, Trial
from quadwatch.risk.training.examples import NORMAL, Examples
from quadwatch.settings.detection import Balance

TRIALS = ((0.05, 12), (0.15, 24), (0.05, 24))  # drop rate and leaves; their number bounds the search's time
ROUNDS = 70
VALIDATION = 0.2
MAX_RESAMPLED = 6_000  # rows; some samplers are quadratic
RESAMPLED_FAULTS = 0.15  # their share of those rows
MISS_COST = 200  # of the screen: missing a fault, against passing a normal row on

DART: dict[str, Any] = {
    "boosting": "dart",
    "learning_rate": 0.3,
    "feature_fraction": 0.3,
    "max_bin": 127,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "seed": 0,
    "verbosity": -1,
}
_RISK = {
    "objective": "binary",
    "monotone_constraints": [each.direction for each in feature.TABLE],
    "lambda_l2": 1,
    "max_delta_step": 2,
}


def fit(examples: Examples, balance: Balance, trial: Trial | None = None) -> tuple[bytes, dict[str, float]]:
    """Return the artifact, and what the search chose. A site is searched once: later fits are given its choice."""
    with ThreadPoolExecutor(1) as beside:  # the fits share nothing, and release the interpreter
        screen, kind = beside.submit(_screen, examples), beside.submit(_fit_kind, examples)
        drop_rate, leaves = trial = trial or _search(examples)
        data, odds = (_weighted(examples), 1.0) if balance == "weights" else _resampled(examples, balance)
        risk = _fit_risk(data, drop_rate, leaves).model_to_string()
    artifact = Artifact(feature.NAMES, screen.result(), risk, kind.result().model_to_string(), odds, trial)
    return msgpack.encode(artifact), {"drop_rate": drop_rate, "leaves": leaves}


def loss(examples: Examples, probability: Array) -> float:
    """Weighted log loss: a confident false alarm and a confident miss both cost dearly."""
    clipped = np.clip(probability, 1e-3, 1 - 1e-3)
    return float(log_loss(examples.kind != NORMAL, clipped, sample_weight=examples.cost(), labels=[False, True]))


def _search(examples: Examples) -> tuple[float, int]:
    is_later = examples.later(VALIDATION)
    earlier, later = examples.where(~is_later), examples.where(is_later)
    if not earlier.has_both_classes() or not later.has_both_classes():
        return TRIALS[0]
    data = _weighted(earlier)
    return min(
        TRIALS,
        key=lambda trial: loss(later, np.asarray(_fit_risk(data, *trial).predict(later.features, num_threads=1))),
    )


def _weighted(examples: Examples) -> lightgbm.Dataset:
    cost = examples.cost()
    return lightgbm.Dataset(examples.features, examples.kind != NORMAL, weight=cost / cost.mean())


def _resampled(examples: Examples, balance: Balance) -> tuple[lightgbm.Dataset, float]:
    """With the factor that brings the odds of a fault back to the real ones, since the thresholds rest on those."""
    cost, is_fault = examples.cost(), examples.kind != NORMAL
    of_faults, of_normal = cost[is_fault].sum(), cost[~is_fault].sum()
    chance = cost * np.where(is_fault, RESAMPLED_FAULTS / of_faults, (1 - RESAMPLED_FAULTS) / of_normal)
    drawn = np.random.default_rng(0).choice(len(cost), min(len(cost), MAX_RESAMPLED), p=chance)
    rows, labels = resample(examples.features[drawn], is_fault[drawn], balance, 0)
    return lightgbm.Dataset(rows, labels), float(of_faults / of_normal * (1 - labels.mean()) / labels.mean())


def _fit_risk(data: lightgbm.Dataset, drop_rate: float, leaves: int) -> lightgbm.Booster:
    return lightgbm.train(DART | _RISK | {"drop_rate": drop_rate, "num_leaves": leaves}, data, ROUNDS)


def _fit_kind(examples: Examples) -> lightgbm.Booster:
    faults = examples.where(examples.kind != NORMAL)
    kinds = lightgbm.Dataset(faults.features, faults.kind, weight=faults.weight)
    return lightgbm.train(DART | {"objective": "multiclass", "num_class": len(KINDS), "num_leaves": 8}, kinds, 12)


def _screen(examples: Examples) -> Screen:
    is_fault = examples.kind != NORMAL
    tree = DecisionTreeClassifier(max_leaf_nodes=16, max_features=0.3, random_state=0)
    nodes = tree.fit(
        examples.features, is_fault, sample_weight=examples.cost() * np.where(is_fault, MISS_COST, 1)
    ).tree_
    passes = nodes.value[:, 0, 1] >= 0.5
    return Screen(
        nodes.feature.tolist(),
        nodes.threshold.tolist(),
        nodes.children_left.tolist(),
        nodes.children_right.tolist(),
        passes.tolist(),
    )
