"""Runs one method over a dataset. No row is judged by a model that was told its label."""

import logging
import time
from importlib import import_module

import numpy as np

from quadwatch.domain.arrays import Array
from quadwatch.domain.errors import QuadwatchError
from quadwatch.evaluation.catalogue import METHODS
from quadwatch.evaluation.dataset import LEAST_TRAINING_ROWS, Dataset, filled
from quadwatch.evaluation.fitting import Options
from quadwatch.evaluation.results import Result
from quadwatch.methods.contract import ANOMALOUS, NORMAL, standardiser

log = logging.getLogger(__name__)

FOLDS = 5
LEAST_OF_A_CLASS = 5  # in the training rows, to learn from them alone


class Unsuited(QuadwatchError):
    """This method cannot run on this data."""


def compare(chosen: dict[str, bool], dataset: Dataset, options: Options) -> list[Result]:
    """`chosen` says of each method whether it must run. The baselines come last."""
    results = []
    for number, (name, is_needed) in enumerate(chosen.items(), 1):
        if len(chosen) > 1:
            log.info("Method %d of %d: %s", number, len(chosen), name)
        try:
            results.append(run(name, dataset, options))
        except Unsuited as error:
            if is_needed or (number == len(chosen) and not results):
                raise
            log.warning("Left out: %s.", error)
    return results + baselines(dataset)


def run(name: str, dataset: Dataset, options: Options) -> Result:
    method, training = METHODS[name], dataset.training
    if method.family == "unsupervised":
        if training < LEAST_TRAINING_ROWS:
            raise Unsuited(f"{name} needs at least {LEAST_TRAINING_ROWS} training rows, and has {training}")
        splits = [(np.arange(training), np.arange(training, len(dataset.rows)))]
    else:
        splits = _labelled_splits(name, dataset, options)
    import_module(method.module)
    rows = dataset.rows if method.is_raw else filled(dataset.rows, training)
    margins, fitting, scoring = np.empty(len(rows)), 0.0, 0.0
    for taught, judged in splits:
        mean, scale = (0.0, 1.0) if method.is_raw else standardiser(rows[taught])
        labels = () if method.family == "unsupervised" else (dataset.labels[taught],)
        started = time.process_time()
        scorer = method.fit((rows[taught] - mean) / scale, *labels, options)
        fitted = time.process_time()
        margins[judged] = scorer.score((rows[judged] - mean) / scale) - scorer.threshold
        fitting, scoring = fitting + fitted - started, scoring + time.process_time() - fitted
    protocol = "training rows" if len(splits) == 1 else f"{len(splits)} folds"
    latency = 100 * 1000 * scoring / len(dataset.truth)
    return Result(name, method.family, protocol, dataset.truth, margins[training:], fitting / len(splits), latency)


def baselines(dataset: Dataset) -> list[Result]:
    return [
        Result(name, "baseline", "", dataset.truth, np.full(len(dataset.truth), margin), 0.0, 0.0)
        for name, margin in (("never alarm", -1.0), ("always alarm", 1.0))
    ]


def _labelled_splits(name: str, dataset: Dataset, options: Options) -> list[tuple[Array, Array]]:
    """The training rows if they have both classes; otherwise they and the other folds of the judged rows.

    A fold is a run of each class in the file's order. Shuffled, it would put a row's near twins among those taught.
    """
    everything, training = np.arange(len(dataset.rows)), dataset.training
    if options.folds is None and _rarer_class(dataset.labels[:training]) >= LEAST_OF_A_CLASS:
        return [(everything[:training], everything[training:])]
    count = options.folds or FOLDS
    if (rarer := _rarer_class(dataset.truth)) < count:
        raise Unsuited(f"{name} needs {count} rows of each class for {count} folds, and one class has {rarer}")
    folds = np.full(len(everything), -1)
    for label in np.unique(dataset.truth):
        members = training + np.flatnonzero(dataset.truth == label)
        folds[members] = np.arange(len(members)) * count // len(members)
    return [(everything[folds != fold], everything[folds == fold]) for fold in range(count)]


def _rarer_class(labels: Array) -> int:
    return int(min((labels == NORMAL).sum(), (labels == ANOMALOUS).sum()))
