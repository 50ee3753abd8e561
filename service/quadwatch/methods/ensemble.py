"""Ways to join an isolation forest, a one-class SVM and a one-class network (Aboah Boateng and Bruce, 2023)."""

from pkgutil import resolve_name
from typing import Self

import numpy as np
from msgspec import Struct

from quadwatch.domain.arrays import Array
from quadwatch.methods.contract import cut_off
from quadwatch.methods.one_class import SVM, Forest, Network
from quadwatch.settings.joint import Combiner

REGRESSORS: dict[Combiner, str] = {
    "weighted-ols": "sklearn.linear_model:LinearRegression",
    "weighted-ridge": "sklearn.linear_model:Ridge",
    "weighted-knn": "sklearn.neighbors:KNeighborsRegressor",
    "weighted-rmse": "sklearn.linear_model:LinearRegression",
}
STACKED = slice(0, 2)  # the forest and the SVM, as in the paper


class Ensemble(Struct, array_like=True):
    """For standardised rows."""

    combiner: Combiner
    bases: tuple[Forest, SVM, Network]
    origins: np.ndarray  # each base's own threshold
    spans: np.ndarray  # of each base's training scores
    weights: np.ndarray
    top: Forest | None = None
    threshold: float = 0.0

    @classmethod
    def fit(cls, rows: Array, combiner: Combiner, seed: int) -> Self:
        bases = Forest.fit(rows, seed), SVM.fit(rows, seed), Network.fit(rows, seed)
        distinct, places = np.unique(rows, axis=0, return_inverse=True)
        scores = np.column_stack([base.score(distinct) for base in bases])[places]
        origins, spans = np.array([cut_off(column) for column in scores.T]), np.ptp(scores, axis=0).clip(1e-6)
        votes = (scores - origins) / spans
        ensemble = cls(combiner, bases, origins, spans, _weights(votes, combiner, seed))
        if combiner == "stacking":
            ensemble.top = Forest.fit(votes[:, STACKED], seed)
        if combiner not in ("majority", "maximum"):
            ensemble.threshold = cut_off(ensemble.score(distinct)[places])
        return ensemble

    def score(self, rows: Array) -> Array:
        votes = (np.column_stack([base.score(rows) for base in self.bases]) - self.origins) / self.spans
        if self.top is not None:
            return self.top.score(votes[:, STACKED])
        if self.combiner == "majority":
            return np.asarray(np.median(votes, axis=1))  # above 0 when two of the three are
        return np.asarray(votes.max(axis=1) if self.combiner == "maximum" else votes @ self.weights)


def _weights(votes: Array, combiner: Combiner, seed: int) -> Array:
    """A detector weighs as much as the other two can predict of its scores."""
    fits = np.ones(3)
    if combiner in REGRESSORS and len(votes) >= 10:
        votes = np.random.default_rng(seed).permutation(votes)[:5_000]
        for base in range(3):
            others, own = np.delete(votes, base, axis=1), votes[:, base]
            error = np.mean(np.square(resolve_name(REGRESSORS[combiner])().fit(others, own).predict(others) - own))
            fits[base] = 1 - (np.sqrt(error) if combiner == "weighted-rmse" else error / max(own.var(), 1e-12))
    fits = fits.clip(1e-6)
    return np.asarray(fits / fits.sum())
