"""Semi-supervised anomaly detection (Görnitz et al., 2013): a one-class SVM that also uses labels.

The convex form's dual, with K the Gaussian kernel and y = -1 for a labelled anomaly and 1 otherwise: minimise
(ay)'K(ay) / 2 with sum(ay) = 1, a labelled rows' sum(a) of at least kappa, and each a within its row's cap.
"""

from typing import Self

import numpy as np

from quadwatch.domain.arrays import Array
from quadwatch.methods.contract import ANOMALOUS, UNKNOWN, cut_off
from quadwatch.methods.one_class import chunks, gaussian_kernel

MAX_UNLABELLED = 1_000
NU = 0.1
KAPPA = 0.5  # how much the margin between the labels counts


class SSAD:
    def __init__(self, rows: Array, seed: int = 0) -> None:
        self._rows, self._order = rows, np.random.default_rng(seed).permutation(len(rows))

    def fit(self, labels: Array) -> Self:
        unlabelled = self._order[labels[self._order] == UNKNOWN][:MAX_UNLABELLED]
        chosen = np.concatenate([unlabelled, np.flatnonzero(labels != UNKNOWN)])
        self._vectors, labels = self._rows[chosen], labels[chosen]
        kernel, is_labelled = gaussian_kernel(self._vectors, self._vectors), labels != UNKNOWN
        signs, caps = np.where(labels == ANOMALOUS, -1.0, 1.0), np.where(is_labelled, 1.0, 1 / (NU * len(chosen)))
        # The margin is the multiplier of the kappa constraint: the least that gives the labels their share.
        low, high = 0.0, 1.0
        self._weights = _solve(kernel, signs, caps, np.zeros(len(chosen)), caps * (signs > 0) / caps[signs > 0].sum())
        if is_labelled.any() and abs(self._weights[is_labelled]).sum() < KAPPA:
            for _ in range(12):
                margin = (low + high) / 2
                self._weights = _solve(kernel, signs, caps, margin * is_labelled, self._weights)
                low, high = (margin, high) if abs(self._weights[is_labelled]).sum() < KAPPA else (low, margin)
        scores = -kernel @ self._weights
        self.threshold = cut_off(scores[signs > 0]) if (signs > 0).any() else -np.inf
        return self

    def score(self, rows: Array) -> Array:
        return -np.concatenate([gaussian_kernel(chunk, self._vectors) @ self._weights for chunk in chunks(rows)])


def _solve(kernel: Array, signs: Array, caps: Array, margins: Array, start: Array) -> Array:
    """Sequential minimal optimisation of the signed weights: move weight between the two that most want it."""
    weights, lowest, highest = start.copy(), np.minimum(signs * caps, 0), np.maximum(signs * caps, 0)
    slopes = kernel @ weights - signs * margins
    for _ in range(20 * len(weights)):
        up, down = np.where(weights < highest, slopes, np.inf), np.where(weights > lowest, slopes, -np.inf)
        taker, giver = up.argmin(), down.argmax()
        if (gap := down[giver] - up[taker]) < 1e-4:
            break
        room = min(highest[taker] - weights[taker], weights[giver] - lowest[giver])
        moved = min(room, gap / max(2 - 2 * kernel[taker, giver], 1e-12))
        weights[taker], weights[giver] = weights[taker] + moved, weights[giver] - moved
        slopes += moved * (kernel[taker] - kernel[giver])
    return weights
