"""Fits the screen and the two DARTs."""

from typing import Any

import lightgbm
import numpy as np
from msgspec import msgpack
from sklearn.tree import DecisionTreeClassifier

from quadwatch.detectors.numeric import layout as at
from quadwatch.detectors.numeric.rules import KINDS
from quadwatch.pipeline.model import Artifact, Screen
from quadwatch.training.examples import NORMAL, Examples

FAULT_SHARE = 0.02  # of the training weight
_RISING = (
    at.HOUR_EXCESS,
    at.HOUR_TAIL,
    at.MOVE_EXCESS,
    at.MOVE_TAIL,
    at.RESIDUAL_Z,
    at.ENTRY_JUMP,
    at.HOUR_DAYS,
    at.DAYS,
)
_FALLING = (at.PEERS, at.NEIGHBOURS, at.WILDNESS, at.HOUR_WIDTH, at.STRAYS, at.GAP)
_DIRECTIONS = [(index < at.HOUR_EXCESS or index in _RISING) - (index in _FALLING) for index in range(at.FEATURE_COUNT)]
_DART = {
    "boosting": "dart",
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "seed": 0,
    "verbosity": -1,
    "max_bin": 127,
}


def fit(examples: Examples) -> bytes:
    is_fault = examples.kind != NORMAL
    weight = (
        examples.weight
        * np.where(is_fault, FAULT_SHARE / examples.weight[is_fault].sum(), 1 / examples.weight[~is_fault].sum())
        * len(examples)
    )
    risk = _train(
        {
            "objective": "binary",
            "monotone_constraints": _DIRECTIONS,
            "num_leaves": 16,
            "learning_rate": 0.3,
            "drop_rate": 0.1,
            "feature_fraction": 0.4,
            "lambda_l2": 1,
            "max_delta_step": 2,
        },
        examples.features,
        is_fault,
        weight,
        60,
    )
    faults = examples.where(is_fault)
    kind = _train(
        {
            "objective": "multiclass",
            "num_class": len(KINDS),
            "num_leaves": 8,
            "learning_rate": 0.4,
            "feature_fraction": 0.4,
        },
        faults.features,
        faults.kind,
        faults.weight,
        10,
    )
    return msgpack.encode(Artifact(at.FEATURES, _screen(examples.features, is_fault, weight), risk, kind))


def _train(parameters: dict[str, Any], features: at.Table, labels: at.Table, weight: at.Table, rounds: int) -> str:
    return lightgbm.train(
        _DART | parameters, lightgbm.Dataset(features, labels, weight=weight), rounds
    ).model_to_string()


def _screen(features: at.Table, is_fault: at.Table, weight: at.Table) -> Screen:
    """Missing a fault costs far more than passing a normal row on."""
    tree = DecisionTreeClassifier(max_leaf_nodes=16, max_features=0.3, random_state=0)
    nodes = tree.fit(features, is_fault, sample_weight=weight * np.where(is_fault, 300, 1)).tree_
    passes = nodes.value[:, 0, 1] >= 0.5
    return Screen(
        nodes.feature.tolist(),
        nodes.threshold.tolist(),
        nodes.children_left.tolist(),
        nodes.children_right.tolist(),
        passes.tolist(),
    )
