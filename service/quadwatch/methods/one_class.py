"""The three base detectors of the ensembles, for standardised rows. Scores rise with oddness.

scikit-learn fits the forest and the SVM, and only their arrays are kept. So a stored model is plain data, and the
gateway scores a row in a fraction of the 5 ms that a scikit-learn forest takes for each call.
"""

from typing import Self

import numpy as np
from msgspec import Struct

from quadwatch.domain.arrays import Array
from quadwatch.methods.ssdo import distances

MAX_ROWS = 4_000  # distinct ones; an SVM's training time grows with their square
CHUNK = 2_000


def distinct_rows(rows: Array, seed: int) -> tuple[Array, Array]:
    """A bounded sample of the distinct rows, and their weights, which add up to 1."""
    distinct, counts = np.unique(rows, axis=0, return_counts=True)
    kept = np.sort(np.random.default_rng(seed).permutation(len(distinct))[:MAX_ROWS])
    return distinct[kept], counts[kept] / counts[kept].sum()


def chunks(rows: Array) -> list[Array]:
    return [rows[start : start + CHUNK] for start in range(0, len(rows), CHUNK)]


def gaussian_kernel(rows: Array, others: Array) -> Array:
    return np.asarray(np.exp(-np.square(distances(rows, others)) / rows.shape[1]))


class Forest(Struct, array_like=True):
    """An isolation forest, with the nodes of all its trees in one row. A leaf leads to itself."""

    roots: np.ndarray
    features: np.ndarray
    values: np.ndarray  # a split's threshold, or a leaf's path length
    steps: np.ndarray  # from a node to its left and right child
    usual_path: float

    @classmethod
    def fit(cls, rows: Array, seed: int) -> Self:
        from sklearn.ensemble import IsolationForest

        forest = IsolationForest(n_estimators=156, max_samples=min(180, len(rows)), random_state=seed).fit(rows)
        trees = [estimator.tree_ for estimator in forest.estimators_]
        values, steps = [], []
        for tree in trees:
            is_split, children = tree.children_left >= 0, np.column_stack([tree.children_left, tree.children_right])
            paths = tree.compute_node_depths() - 1 + _mean_path(tree.n_node_samples)
            values.append(np.where(is_split, tree.threshold, paths))
            steps.append((children - np.arange(tree.node_count)[:, None]) * is_split[:, None])
        return cls(
            np.cumsum([0, *(tree.node_count for tree in trees[:-1])]),
            np.concatenate([tree.feature.clip(0) for tree in trees]).astype(np.uint16),
            np.concatenate(values).astype(np.float32),
            np.concatenate(steps).astype(np.uint16),
            max(1.0, float(_mean_path(np.array(forest.max_samples_)))),
        )

    def score(self, rows: Array) -> Array:
        return np.concatenate([self._score(chunk) for chunk in chunks(rows.astype(np.float32))])

    def _score(self, rows: Array) -> Array:
        nodes, each = np.tile(self.roots, (len(rows), 1)), np.arange(len(rows))[:, None]
        for _ in range(8):  # the depth of a tree over 180 rows
            nodes += self.steps[nodes, (rows[each, self.features[nodes]] > self.values[nodes]).view(np.uint8)]
        return np.asarray(np.exp2(-self.values[nodes].mean(axis=1, dtype=float) / self.usual_path))


def _mean_path(count: Array) -> Array:
    """Of a failed search in a binary tree over this many rows."""
    return np.where(count > 2, 2 * (np.log(np.maximum(count - 1, 1)) + np.euler_gamma - (count - 1) / count), count - 1)


class SVM(Struct, array_like=True):
    """A one-class SVM with a Gaussian kernel."""

    vectors: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(cls, rows: Array, seed: int) -> Self:
        from sklearn.svm import OneClassSVM

        distinct, weights = distinct_rows(rows, seed)
        svm = OneClassSVM(gamma=1 / rows.shape[1], nu=0.1).fit(distinct, sample_weight=weights * len(weights))
        return cls(svm.support_vectors_, svm.dual_coef_[0])

    def score(self, rows: Array) -> Array:
        return -np.concatenate([gaussian_kernel(chunk, self.vectors) @ self.weights for chunk in chunks(rows)])


class Network(Struct, array_like=True):
    """A one-class network (Chalapathy et al., 2018) with one hidden layer V and output weights w.

    It minimises |w|²/2 + |V|²/2 + mean(max(0, r - w·g(Vx))) / nu - r, where r is the nu-quantile of the outputs.
    g is the bell exp(-z²): with a rising g, rows far out on one side would look more normal than any other.
    """

    hidden: np.ndarray
    output: np.ndarray

    @classmethod
    def fit(cls, rows: Array, seed: int, units: int = 32, nu: float = 0.04, steps: int = 100) -> Self:
        rows, weights = distinct_rows(rows, seed)
        hidden = np.random.default_rng(seed).normal(0, 0.5 / np.sqrt(rows.shape[1]), (rows.shape[1], units))
        output = np.full(units, 1 / units)
        for _ in range(steps):  # few and small: at the very minimum V is 0, and all rows look alike
            sums = rows @ hidden
            active = np.exp(-np.square(sums))
            outputs = active @ output
            below = outputs <= np.quantile(outputs, nu, weights=weights, method="inverted_cdf")
            pull = weights[below] / weights[below].sum()
            hidden -= 0.005 * (hidden + (rows[below].T * pull) @ (2 * sums[below] * active[below] * output))
            output -= 0.005 * (output - pull @ active[below])
        return cls(hidden, output)

    def score(self, rows: Array) -> Array:
        return np.asarray(-np.exp(-np.square(rows @ self.hidden)) @ self.output)
