"""The trained cascade: a decision tree screens readings, DART gives the risk, and a second DART names the kind."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct, msgpack

from quadwatch.detect.numeric import feature
from quadwatch.detect.numeric.rules import DRIFT, KINDS, SPIKE, possible_kinds
from quadwatch.domain.arrays import Array
from quadwatch.methods.compiled import compiled

if TYPE_CHECKING:
    from lightgbm import Booster


_UNEXPLAINED = 1e-12 * np.isin(range(len(KINDS)), (SPIKE, DRIFT))  # all that a broken record alone can be
Trial = tuple[float, int]  # DART's drop rate and leaves


class Screen(Struct, frozen=True):
    """A decision tree's nodes. A leaf has -1 for children."""

    feature: list[int]
    threshold: list[float]
    left: list[int]
    right: list[int]
    passes: list[bool]


class Artifact(Struct, frozen=True):
    """A model as it is stored. Both DARTs are in LightGBM's own text format."""

    features: tuple[str, ...]
    screen: Screen
    risk: str
    kind: str
    odds: float = 1.0  # a factor on those that the risk DART gives
    trial: Trial | None = None


class RiskModel:
    def __init__(self, name: str, data: bytes) -> None:
        self.name = name
        self._artifact = artifact = msgpack.decode(data, type=Artifact)
        if artifact.features != feature.NAMES[: len(artifact.features)] or len(artifact.features) < feature.MATTERS:
            raise ValueError("it was trained on other features")
        self.trial = artifact.trial
        tree, self._width = artifact.screen, len(artifact.features)
        self._tree = tuple(
            np.array(part) for part in (tree.feature, tree.threshold, tree.left, tree.right, tree.passes)
        )
        self._risk = _booster(artifact.risk)

    def screen(self, features: Array) -> Array:
        passed = np.empty(len(features), np.bool_)
        _walk(features, passed, *self._tree)
        return passed

    def probability(self, features: Array) -> Array:
        raw = (
            np.asarray(self._risk.predict(features[:, : self._width], num_threads=1)) if len(features) else np.zeros(0)
        )
        return np.asarray(raw / (raw + (1 - raw) / self._artifact.odds))

    def kinds(self, features: Array) -> Array:
        """The likeliest of the kinds that the reading could be at all."""
        likelihood = np.asarray(self._kind.predict(features[:, : self._width], num_threads=1)) + 1e-9
        return np.asarray(np.argmax(likelihood * np.where(possible_kinds(features), 1, _UNEXPLAINED), axis=1))

    @cached_property
    def _kind(self) -> "Booster":
        return _booster(self._artifact.kind)


def _booster(text: str) -> "Booster":
    import lightgbm  # a second to import, and not needed until there is a model

    return lightgbm.Booster(model_str=text)


@compiled
def _walk(
    features: Array,
    passed: Array,
    column: Array,
    threshold: Array,
    left: Array,
    right: Array,
    passes: Array,
) -> None:
    for row in range(len(features)):
        node = 0
        while left[node] >= 0:
            node = left[node] if features[row, column[node]] <= threshold[node] else right[node]
        passed[row] = passes[node]
