import numpy as np
import pytest
from river.linear_model import BayesianLinearRegression

from quadwatch.methods.regression import choose_inputs


def chosen(rows, usable=None):
    inputs, weights = np.zeros(3, np.int64), np.zeros(3)
    usable = np.ones(rows.shape[1], bool) if usable is None else np.array(usable)
    left = choose_inputs(np.cov(rows.T).astype(np.float32), usable, 0, inputs, weights)
    return inputs, weights, left


@pytest.mark.parametrize("seed", range(5))
def test_it_finds_the_true_inputs_and_predicts_as_river_does(seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(0, 1, (600, 8)) + 0.3 * rng.normal(0, 1, (600, 1))
    true = rng.permutation(7)[:3] + 1
    rows[:, 0] = rows[:, true] @ [3, -2, 1] + rng.normal(0, 0.1, 600)
    rows -= rows.mean(axis=0)
    inputs, weights, left = chosen(rows)
    assert inputs.tolist() == true.tolist()
    assert left == pytest.approx(0.01, rel=0.3)
    model = BayesianLinearRegression(alpha=1e-4)
    for row in rows:
        model.learn_one(dict(enumerate(row[inputs])), row[0])
    for row in rows[:20]:
        assert row[inputs] @ weights == pytest.approx(model.predict_one(dict(enumerate(row[inputs]))), abs=1e-3)


def test_it_takes_no_twin_no_constant_and_nothing_unusable():
    cause, noise = np.random.default_rng(0).normal(0, 1, (2, 500))
    rows = np.column_stack([cause + 0.1 * noise, cause, 2 * cause, np.zeros(500), noise])
    inputs, _, _ = chosen(rows, [True, True, True, True, False])
    assert inputs[0] in (1, 2)
    assert inputs[1:].tolist() == [-1, -1]
