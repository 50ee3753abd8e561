import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.ensemble import IsolationForest
from sklearn.svm import OneClassSVM

from quadwatch.methods.contract import ANOMALOUS, NORMAL
from quadwatch.methods.ensemble import Ensemble
from quadwatch.methods.one_class import SVM, Forest, Network, gaussian_kernel
from quadwatch.methods.packing import pack, unpack
from quadwatch.methods.ssad import KAPPA, NU, SSAD

ROWS = np.random.default_rng(0).normal(size=(400, 4))
OTHERS = np.random.default_rng(1).normal(size=(200, 4)) * 2


def test_the_kept_arrays_score_as_scikit_learn_does():
    forest = IsolationForest(n_estimators=156, max_samples=180, random_state=3).fit(ROWS)
    assert Forest.fit(ROWS, 3).score(OTHERS) == pytest.approx(-forest.score_samples(OTHERS), abs=1e-4)
    svm = OneClassSVM(gamma=0.25, nu=0.1).fit(ROWS)
    assert SVM.fit(ROWS, 3).score(OTHERS) == pytest.approx(-svm.score_samples(OTHERS), abs=0.01)


def test_the_network_finds_rows_far_out_on_either_side():
    network = Network.fit(ROWS, 0)
    assert network.score(np.vstack([np.eye(4), -np.eye(4)]) * 7).min() > np.quantile(network.score(ROWS), 0.96)


def test_majority_and_maximum_count_the_bases_votes():
    majority, maximum = (Ensemble.fit(ROWS, name, 0) for name in ("majority", "maximum"))
    votes = sum(base.score(OTHERS) > origin for base, origin in zip(majority.bases, majority.origins, strict=True))
    assert set(votes) == {0, 1, 2, 3}
    assert np.array_equal(majority.score(OTHERS) > majority.threshold, votes >= 2)
    assert np.array_equal(maximum.score(OTHERS) > maximum.threshold, votes >= 1)


def test_a_stored_ensemble_scores_the_same():
    ensemble = Ensemble.fit(ROWS, "stacking", 0)
    assert np.array_equal(unpack(pack(ensemble), Ensemble).score(OTHERS), ensemble.score(OTHERS))


def test_ssad_solves_its_dual():
    rows, labels = ROWS[:30], np.array([0] * 26 + [NORMAL] * 3 + [ANOMALOUS])
    signs, kernel = np.where(labels == ANOMALOUS, -1, 1), gaussian_kernel(rows, rows)
    best = minimize(
        lambda a: (a * signs) @ kernel @ (a * signs),
        np.full(30, 1 / 28),
        bounds=[(0, 1 if label else 1 / (NU * 30)) for label in labels],
        constraints=[
            {"type": "eq", "fun": lambda a: a @ signs - 1},
            {"type": "ineq", "fun": lambda a: a[26:].sum() - KAPPA},
        ],
        tol=1e-10,
    )
    assert SSAD(rows).fit(labels).score(rows) == pytest.approx(-kernel @ (best.x * signs), abs=0.01)


def test_labels_teach_ssad_that_a_dense_cluster_is_anomalous():
    rows, labels = np.vstack([ROWS, 2.5 + ROWS[:20] / 5]), np.zeros(420, int)
    model = SSAD(rows)
    assert (model.fit(labels).score(rows[400:]) > model.threshold).mean() < 0.3
    labels[400:405], labels[:5] = ANOMALOUS, NORMAL
    assert (model.fit(labels).score(rows[405:]) > model.threshold).mean() > 0.7
