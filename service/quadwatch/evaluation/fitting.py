"""Puts each kind of method behind one signature: rows, labels and options in, a scorer and its threshold out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from quadwatch.domain.arrays import Array
from quadwatch.methods.contract import ANOMALOUS, UNKNOWN, cut_off
from quadwatch.methods.ensemble import Ensemble
from quadwatch.methods.one_class import SVM, Forest, Network, distinct_rows
from quadwatch.methods.resampling import resample
from quadwatch.methods.ssad import SSAD
from quadwatch.methods.ssdo import SSDO
from quadwatch.settings.detection import Balance
from quadwatch.settings.joint import Combiner, JointSettings

MAX_NEIGHBOURS = 10_000  # training rows that a search or a stream goes through
MAX_IN_POOL = 3_000  # rows that a semi-supervised method may ask about


@dataclass(frozen=True)
class Options:
    seed: int = 0
    labels: int = 20
    ask: str = "active"
    resampler: Balance | None = None
    folds: int | None = None
    vigilance: float = JointSettings().joint_vigilance
    learning_rate: float = JointSettings().joint_learning_rate


class Scorer(NamedTuple):
    score: Callable[[Array], Array]
    threshold: float  # a score above it is an anomaly


def profile(rows: Array, _: Options) -> Scorer:
    from quadwatch.methods.profile import ProfileModel

    model = ProfileModel().fit(rows)
    return Scorer(model.score, model.threshold)


def fuzzy_art(rows: Array, options: Options) -> Scorer:
    from quadwatch.methods.fuzzy_art import ARTModel

    model = ARTModel(options.vigilance, options.learning_rate).fit(rows)
    return Scorer(model.score, model.threshold)


def half_space_trees(rows: Array, options: Options) -> Scorer:
    from river.anomaly import HalfSpaceTrees

    rows = rows[-MAX_NEIGHBOURS:]
    window = min(250, len(rows) // 3)
    limits = {at: (column.min() - 0.5, column.max() + 0.5) for at, column in enumerate(rows.T)}
    trees: Any = HalfSpaceTrees(window_size=window, limits=limits, seed=options.seed)  # type: ignore[arg-type]

    def stream(rows: Array) -> Array:
        scores = []
        for row in map(dict, map(enumerate, rows.tolist())):
            scores.append(trees.score_one(row))
            trees.learn_one(row)
        return np.array(scores, float)

    return Scorer(stream, cut_off(stream(rows)[window:]))


def base(kind: type[Forest | SVM | Network], rows: Array, options: Options) -> Scorer:
    model = kind.fit(rows, options.seed)
    return Scorer(model.score, cut_off(model.score(rows)))


def ensemble(combiner: Combiner, rows: Array, options: Options) -> Scorer:
    model = Ensemble.fit(rows, combiner, options.seed)
    return Scorer(model.score, model.threshold)


def knn_distance(rows: Array, options: Options) -> Scorer:
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(n_neighbors=5).fit(np.random.default_rng(options.seed).permutation(rows)[:MAX_NEIGHBOURS])
    # Rounded, since the search gives a repeated row a distance of nearly, not exactly, 0.
    return Scorer(
        lambda new: search.kneighbors(new)[0][:, -1].round(4), cut_off(search.kneighbors()[0][:, -1].round(4))
    )


def lof(rows: Array, options: Options) -> Scorer:
    from sklearn.neighbors import LocalOutlierFactor

    distinct = distinct_rows(rows, options.seed)[0]  # repeated rows would have an infinite density
    distinct = distinct if len(distinct) > 1 else rows[:2]
    model = LocalOutlierFactor(n_neighbors=min(20, len(distinct) - 1), novelty=True).fit(distinct)
    return Scorer(lambda new: -model.score_samples(new), cut_off(-model.negative_outlier_factor_))


def cblof(rows: Array, options: Options) -> Scorer:
    """The distance to the nearest of the large clusters, which together hold nine tenths of the rows."""
    from sklearn.cluster import KMeans

    distinct, weights = distinct_rows(rows, options.seed)
    model = KMeans(min(8, len(distinct)), random_state=options.seed).fit(distinct, sample_weight=weights)
    sizes = np.bincount(model.labels_, weights)
    order = np.argsort(-sizes)
    large = order[: np.searchsorted(sizes[order].cumsum(), 0.9) + 1]

    def score(new: Array) -> Array:
        return np.asarray(model.transform(new)[:, large].min(axis=1).round(4))

    return Scorer(score, cut_off(score(rows)))


def questioning(model: SSDO | SSAD, rows: Array, answers: Array, options: Options, step: int = 1) -> Iterator[int]:
    """Fit with no label, then with `step` more at a time, and give the count after each fit.

    The active choice is the row whose score is nearest the threshold. A repeat of an answered row is never asked.
    """
    rng, labels, open_rows = np.random.default_rng(options.seed), np.full(len(rows), UNKNOWN), answers != UNKNOWN
    while True:
        model.fit(labels)
        yield (asked := int(np.count_nonzero(labels)))
        if asked >= options.labels or not open_rows.any():
            return
        certainty = np.abs(model.score(rows) - model.threshold) if options.ask == "active" else rng.random(len(rows))
        for _ in range(min(step, options.labels - asked)):
            if open_rows.any():
                at = np.where(open_rows, certainty, np.inf).argmin()
                labels[at] = answers[at]
                open_rows &= (rows != rows[at]).any(axis=1)


def semi_supervised(kind: type[SSDO | SSAD], rounds: int, rows: Array, labels: Array, options: Options) -> Scorer:
    pool = np.random.default_rng(options.seed).permutation(len(rows))[:MAX_IN_POOL]
    model = kind(rows[pool], seed=options.seed)
    for _ in questioning(model, rows[pool], labels[pool], options, step=max(1, options.labels // rounds)):
        pass
    return Scorer(model.score, model.threshold)


def classifier(name: str, given: dict[str, Any], rows: Array, labels: Array, options: Options) -> Scorer:
    from sklearn.utils.class_weight import compute_sample_weight
    from sklearn.utils.validation import has_fit_parameter

    rows, is_anomaly = rows[labels != UNKNOWN], (labels[labels != UNKNOWN] == ANOMALOUS).astype(int)
    rows, is_anomaly = resample(rows, is_anomaly, options.resampler or "weights", options.seed)
    model = resolve_name(name)(**given)
    if "random_state" in model.get_params():
        model.set_params(random_state=options.seed)
    if "n_neighbors" in model.get_params():
        model.set_params(n_neighbors=min(5, len(rows)))
    is_weighted = options.resampler == "weights" and has_fit_parameter(model, "sample_weight")
    model.fit(
        rows, is_anomaly, **{"sample_weight": compute_sample_weight("balanced", is_anomaly)} if is_weighted else {}
    )
    if hasattr(model, "predict_proba"):
        return Scorer(lambda new: model.predict_proba(new)[:, 1], 0.5)
    return Scorer(model.decision_function, 0.0)
