import numpy as np
import pytest

from quadwatch.methods.contract import ANOMALOUS, NORMAL
from quadwatch.methods.ssdo import SSDO, constrained_clusters, distances, propagate


def test_propagation_follows_the_formula():
    score = propagate(0.2, np.array([0.0, 2.0]), np.array([2.0]), reach=2.0)
    assert score == pytest.approx((0.2 + 2.3 * 1.5) / (1 + 2.3 * 2.0))


def test_without_labels_the_prior_stands():
    assert propagate(np.array([0.1, 0.8]), np.zeros((2, 0)), np.zeros((2, 0)), 1.0).tolist() == [0.1, 0.8]


@pytest.mark.parametrize("seed", range(10))
def test_clusters_keep_both_kinds_of_link(seed):
    rng = np.random.default_rng(seed)
    rows, labels = rng.normal(size=(120, 2)), rng.choice([-1, 0, 1], 120, p=[0.3, 0.65, 0.05])
    _, clusters = constrained_clusters(rows, labels, rows[: 2 + seed % 4], link_within=0.4)
    assert not set(clusters[labels == NORMAL]) & set(clusters[labels == ANOMALOUS])
    first, second = np.nonzero((distances(rows, rows) <= 0.4) & (labels[:, None] == labels) & (labels != 0))
    assert (clusters[first] == clusters[second]).all()


def test_labels_overrule_the_prior():
    rng = np.random.default_rng(0)
    rows = np.vstack([rng.normal(0, 1, (300, 2)), rng.normal(9, 0.2, (6, 2))])
    model, labels = SSDO(rows), np.zeros(len(rows), int)
    middle = np.linalg.norm(rows, axis=1).argsort()[:3]
    before = model.fit(labels).score(rows)
    assert before[300:].mean() > 0.5 > before[middle].mean()
    labels[300:303], labels[middle] = NORMAL, ANOMALOUS
    after = model.fit(labels).score(rows)
    assert after[303:].max() < 0.5 < after[middle].min()
