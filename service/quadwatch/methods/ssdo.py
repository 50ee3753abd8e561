"""Semi-supervised detection of outliers (Vercruyssen et al., 2018): a clustering prior, moved by nearby labels."""

from typing import Self

import numpy as np

from quadwatch.domain.arrays import Array
from quadwatch.methods.contract import ANOMALOUS, NORMAL, UNKNOWN

ALPHA = 2.3  # what one label at no distance weighs, against the prior's 1
NEIGHBOUR = 30
_TINY = 1e-9


def closeness(distance: Array, reach: float) -> Array:
    """1 at no distance, a half at `reach`."""
    return np.asarray(np.exp2(-np.square(np.asarray(distance) / max(reach, _TINY))))


def propagate(prior: Array | float, to_anomalous: Array, to_normal: Array, reach: float, alpha: float = ALPHA) -> Array:
    """Move a score of 0 to 1 towards the labels nearby. The distances have one label in each column.

    >>> round(float(propagate(0.9, np.array([]), np.array([0.0]), reach=1.0)), 2)
    0.27
    """
    anomalous, normal = closeness(to_anomalous, reach).sum(axis=-1), closeness(to_normal, reach).sum(axis=-1)
    return np.asarray((prior + alpha * anomalous) / (1 + alpha * (anomalous + normal)))


def distances(rows: Array, others: Array) -> Array:
    squares = np.square(rows).sum(axis=1)[:, None] + np.square(others).sum(axis=1) - 2 * rows @ others.T
    return np.asarray(np.sqrt(np.maximum(squares, 0)))


def label_reach(rows: Array) -> float:
    """The harmonic mean of the distances to the 30th neighbour. Repeated rows count once, or it would be 0."""
    from sklearn.neighbors import NearestNeighbors

    distinct = np.unique(rows, axis=0)
    if len(distinct) < 2:
        return 1.0
    found = NearestNeighbors(n_neighbors=min(NEIGHBOUR + 1, len(distinct))).fit(distinct)
    far = found.kneighbors(distinct[:: len(distinct) // 2000 + 1])[0][:, -1]
    return float(1 / np.mean(1 / np.maximum(far, _TINY)))


def constrained_clusters(rows: Array, labels: Array, centres: Array, link_within: float) -> tuple[Array, Array]:
    """COP-k-means from given centres: the new centres, and each row's cluster.

    Cannot-link: no cluster holds both a normal and an anomalous label. Must-link: rows with the same label that are
    within `link_within` of each other share a cluster. Linking all that share a label would allow one kind of normal.
    """
    from scipy.sparse.csgraph import connected_components

    known = np.flatnonzero(labels != UNKNOWN)
    linked = (distances(rows[known], rows[known]) <= link_within) & (labels[known, None] == labels[known])
    count, group_of = connected_components(linked)
    groups = [known[group_of == group] for group in range(count)]
    groups.sort(key=len, reverse=True)
    centres, assigned = centres.copy(), np.full(len(rows), -1)
    for _ in range(30):
        apart = distances(rows, centres)
        clusters, owners = apart.argmin(axis=1), np.full(len(centres), UNKNOWN)
        for group in groups:
            label = labels[group[0]]
            allowed = owners != -label
            if (owners == UNKNOWN).sum() == 1 and label in owners and -label not in owners:
                allowed = owners == label  # the last free cluster is kept for the other label
            best = np.where(allowed, np.square(apart[group]).sum(axis=0), np.inf).argmin()
            clusters[group], owners[best] = best, label
        if np.array_equal(clusters, assigned):
            break
        assigned = clusters
        for cluster in np.unique(assigned):
            centres[cluster] = rows[assigned == cluster].mean(axis=0)
    used, assigned = np.unique(assigned, return_inverse=True)
    return centres[used], assigned


class SSDO:
    threshold = 0.5

    def __init__(self, rows: Array, clusters: int = 10, contamination: float = 0.1, seed: int = 0) -> None:
        """Does the work that labels do not change, so that `fit` is cheap after each new label."""
        from sklearn.cluster import kmeans_plusplus

        self._rows, self._contamination, self._reach = rows, contamination, label_reach(rows)
        self._first_centres = kmeans_plusplus(rows, min(clusters, len(rows)), random_state=seed)[0]

    def fit(self, labels: Array) -> Self:
        rows = self._rows
        self._anomalous, self._normal = rows[labels == ANOMALOUS], rows[labels == NORMAL]
        self._centres, clusters = constrained_clusters(rows, labels, self._first_centres, self._reach)
        radii = np.full(len(self._centres), _TINY)
        np.maximum.at(radii, clusters, np.linalg.norm(rows - self._centres[clusters], axis=1))
        between = distances(self._centres, self._centres)
        gaps = np.maximum(np.sort(between, axis=1)[:, min(1, len(between) - 1)], _TINY)
        sizes = np.bincount(clusters)
        radii = np.where(radii > 1e-6, radii, self._reach)  # a cluster of one repeated row has no size of its own
        self._weights = gaps / gaps.max() / (sizes / sizes.max()) / radii
        self._middle = max(float(np.quantile(self._prior(rows), 1 - self._contamination)), 1e-6)
        return self

    def score(self, rows: Array) -> Array:
        prior = 1 - closeness(self._prior(rows), self._middle)
        return propagate(prior, distances(rows, self._anomalous), distances(rows, self._normal), self._reach)

    def _prior(self, rows: Array) -> Array:
        apart = distances(rows, self._centres)
        return np.asarray(apart.min(axis=1) * self._weights[apart.argmin(axis=1)])
