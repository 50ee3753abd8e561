"""river's scorers, one for each series, with findings grouped into incidents as generously as ours."""

from collections.abc import Callable
from typing import Any

import numpy as np
from river import anomaly, preprocessing

from benchmarks.detecting.scoring import Naming
from benchmarks.detecting.sites import Site
from quadwatch.domain.arrays import Array
from quadwatch.domain.times import HOUR

Scores = dict[tuple[str, str], Array]


def gaussian(values: list[float]) -> list[float]:
    scorer, scores = anomaly.GaussianScorer(grace_period=500), []
    for value in values:
        scores.append(scorer.score_one(None, value))
        scorer.learn_one(None, value)
    return scores


def half_space_trees(values: list[float]) -> list[float]:
    model: Any = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=1)
    scores = []
    for value in values:
        scores.append(model.score_one({"value": value}))
        model.learn_one({"value": value})
    return scores


def scores_of(site: Site, scorer: Callable[[list[float]], list[float]]) -> Scores:
    return {key: np.array(scorer(points[:, 1].tolist())) for key, points in site.series.items()}


def namings(site: Site, scores: Scores, threshold: float) -> list[Naming]:
    """A device's incident lasts until it has had an hour with no finding."""
    named = []
    for device in {device for device, _ in scores}:
        times = np.sort(
            np.concatenate([site.series[key][scores[key] >= threshold, 0] for key in scores if key[0] == device])
        )
        named += [
            Naming(time, f"{device} {time}", device, "value")
            for time in times[np.diff(times, prepend=0) > HOUR].tolist()
        ]
    return named
