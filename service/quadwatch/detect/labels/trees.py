"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), grown only along the path of one question.

No tree is kept, so there is nothing to refit or to store: an example counts from the moment that it is added, and
is gone without trace when it is removed. A library forest would stall ingest with every refit.
"""

import numpy as np

from quadwatch.domain.arrays import Array
from quadwatch.methods.compiled import compiled, subroutine

CUTS_TRIED = 4
MAX_CUTS = 24
SAMPLE = 64  # examples that a cut is rated on
SMALLEST_NODE, SMALLEST_PURE_NODE = 3, 12


@compiled
def class_shares(columns: Array, classes: Array, weights: Array, question: Array, trees: int, caution: float) -> Array:
    """How likely each class is. `columns` has one row a feature, and NaN where a value is unknown.

    `caution` is how many examples the node above counts for in each node: more, and a wrong example matters less.
    """
    everyone = np.flatnonzero(weights > 0)
    count = classes.max() + 1
    answer, node, left = np.zeros(count), np.zeros(count), np.zeros(count)
    at_root = np.zeros(count)
    _tally(at_root, everyone, classes, weights)
    random = np.ones(1, np.int64)
    for _ in range(trees):
        members, shares = everyone.copy(), at_root / at_root.sum()
        for _ in range(MAX_CUTS):
            feature, cut = _best_cut(columns, classes, weights, question, members, node, left, random)
            if feature < 0:
                continue
            kept, side = 0, question[feature] <= cut
            for member in members:
                members[kept] = member
                kept += (columns[feature, member] <= cut) == side
            members = members[:kept]
            total = _tally(node, members, classes, weights)
            for index in range(count):
                shares[index] = (node[index] + caution * shares[index]) / (total + caution)
            if kept <= SMALLEST_NODE or (kept <= SMALLEST_PURE_NODE and node.max() >= total):
                break
        answer += shares
    return answer / trees


@subroutine
def _best_cut(
    columns: Array,
    classes: Array,
    weights: Array,
    question: Array,
    members: Array,
    node: Array,
    left: Array,
    random: Array,
) -> tuple[int, float]:
    """The one of a few random cuts that lowers Gini impurity most, or feature -1."""
    stride = (len(members) - 1) // SAMPLE + 1
    sample = members[int(_draw(random) * stride) :: stride]
    total = _tally(node, sample, classes, weights)
    best, best_feature, best_cut = 0.0, -1, 0.0
    for _ in range(CUTS_TRIED):
        feature = int(_draw(random) * len(question))
        if np.isnan(question[feature]):
            continue
        first = columns[feature, sample[int(_draw(random) * len(sample))]]
        second = columns[feature, sample[int(_draw(random) * len(sample))]]
        cut = first + (second - first) * _draw(random)
        left[:] = 0.0
        for member in sample:
            left[classes[member]] += weights[member] * (columns[feature, member] <= cut)
        below, purity = left.sum(), 0.0
        if 1e-6 < below < total - 1e-6:
            for index in range(len(node)):
                purity += left[index] ** 2 / below + (node[index] - left[index]) ** 2 / (total - below)
        if purity > best:
            best, best_feature, best_cut = purity, feature, cut
    return best_feature, best_cut


@subroutine
def _tally(by_class: Array, members: Array, classes: Array, weights: Array) -> float:
    by_class[:] = 0.0
    for member in members:
        by_class[classes[member]] += weights[member]
    return float(by_class.sum())


@subroutine
def _draw(random: Array) -> float:
    """Park and Miller's generator, so that no global random state is touched."""
    random[0] = random[0] * 48271 % 2147483647
    return float(random[0] / 2147483647)


def warm_up() -> None:
    """Compile, or load what was compiled, before a label has to wait for it."""
    one = np.ones(1, np.float32)
    class_shares(np.frombuffer(one.tobytes(), np.float32).reshape(1, 1), np.zeros(1, np.int64), one, one, 1, 1.0)
