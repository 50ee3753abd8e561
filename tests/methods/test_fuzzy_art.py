import numpy as np
import pytest

from quadwatch.methods.fuzzy_art import ALPHA, FuzzyART, HeadART


def by_the_formula(inputs, vigilance, rate):
    weights, chosen = [], []
    for coded in inputs:
        overlaps = [np.minimum(coded, w) for w in weights]
        order = sorted(range(len(weights)), key=lambda j: -overlaps[j].sum() / (ALPHA + weights[j].sum()))
        winner = next((j for j in order if overlaps[j].sum() / coded.sum() >= vigilance), len(weights))
        weights[winner : winner + 1] = [
            rate * overlaps[winner] + (1 - rate) * weights[winner] if winner < len(weights) else coded
        ]
        chosen.append(winner)
    return chosen


@pytest.mark.parametrize(("vigilance", "rate"), [(0.61, 1.0), (0.77, 0.5), (0.9, 0.2)])
def test_both_networks_follow_the_formula(vigilance, rate):
    rng = np.random.default_rng(1)
    rows, network = rng.random((150, 3)), FuzzyART.empty(3, 500)
    found = [network.see(10 + 4 * row, np.full(3, 4.0), vigilance, rate).category for row in rows]
    assert list(map(network.names.index, found)) == by_the_formula(np.hstack([rows, 1 - rows]), vigilance, rate)
    categories, head = rng.integers(0, 2, (150, 6)) * 2, HeadART.empty(6, 500)
    found = [head.see(row.astype(float), vigilance, rate).category for row in categories]
    assert list(map(head.names.index, found)) == by_the_formula(np.eye(3)[categories].reshape(150, -1), vigilance, rate)


def test_a_value_outside_the_range_is_new_and_named():
    network, spans = FuzzyART.empty(2, 8), np.ones(2)
    network.see(np.array([1.0, 1.0]), spans, 0.75, 1.0)
    match = network.see(np.array([1.0, 5.0]), spans, 0.75, 1.0)
    assert (match.is_new, match.culprit) == (True, 1)
    assert not network.see(np.array([np.nan, 5.0]), spans, 0.75, 1.0).is_new


def test_a_full_network_gives_up_its_idlest_category():
    network = FuzzyART.empty(1, 3)
    news = [network.see(np.array([float(value)]), np.ones(1), 0.9, 1.0).is_new for value in (0, 1, 2, 0, 3, 0, 1)]
    assert news == [True, True, True, False, True, False, True]
    assert len(network.pairs) == 3
