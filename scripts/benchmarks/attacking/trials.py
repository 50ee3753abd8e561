"""Plays scenes, to train the model of attacks and to try it."""

from collections import Counter
from collections.abc import Iterator
from random import Random
from typing import Any, NamedTuple

import lightgbm
import numpy as np

from benchmarks.attacking import scenes
from benchmarks.attacking.sites import Place, Player, learned
from quadwatch.detect.security.detector import Security
from quadwatch.detect.security.logins import Novelty
from quadwatch.detect.security.model import ATTACKS, AttackModel
from quadwatch.domain.findings import Finding
from quadwatch.domain.kinds import Kind
from quadwatch.risk.training.cascade import DART

ROUNDS, LEAVES = 40, 8
MISHAP_WEIGHT = 2.0  # mishaps are the more common by far, and a false page costs trust


class Rules(Security):
    """The plain rules alone. It notes what the model would have been asked."""

    asked: list[tuple[Kind, dict[str, float]]]

    def chance_of(self, kind: Kind, now: float, novelty: Novelty | None) -> float:
        self.asked.append((kind, self.state.measures(now, self.site.calendar.slot(now), kind, novelty)))
        return 0.0


class Trial(NamedTuple):
    scene: str
    attack: Kind | None
    place: Place
    state: bytes
    start: float
    seed: float

    def play(self, kind: type[Security]) -> tuple[list[Finding], list[tuple[Kind, dict[str, float]]]]:
        """What was found, and what the model was asked if the rules judged alone."""
        rng, player, end = Random(self.seed), Player(self.place, kind), self.start + scenes.LENGTH + 120
        player.detector.load(self.state)
        asked = player.detector.asked = []
        parts = (getattr(scenes, self.scene), scenes.coincidence)
        planted = [each for part in parts for each in part(self.place, rng, self.start + 1 + 59 * rng.random())]
        found = player.play([*planted, *self.place.routine(rng, self.start, end)], self.start, end, rng)
        return [each for each in found if isinstance(each, Finding)], asked


def trials(seed: str, places: int, repeats: int) -> Iterator[Trial]:
    rng = Random(seed)
    for _ in range(places):
        state, start = learned(place := Place.drawn(rng), rng)
        for attack, scene in [*scenes.ATTACKS.items(), *((None, each) for each in scenes.MISHAPS)] * repeats:
            yield Trial(scene.__name__, attack, place, state, start, rng.random())


def train(played: Iterator[Trial]) -> AttackModel:
    """Each scene weighs the same, however often the model is asked in it."""
    rows, classes, weights = [], [], []
    for trial in played:
        asked = trial.play(Rules)[1]
        counts = Counter(kind for kind, _ in asked)
        for kind, measures in asked:
            if trial.attack in (kind, None):
                rows.append(measures)
                classes.append(list(ATTACKS).index(kind) + 1 if trial.attack else 0)
                weights.append((1 if trial.attack else MISHAP_WEIGHT) / counts[kind])
    names = list(rows[0])
    data = lightgbm.Dataset(np.array([list(row.values()) for row in rows], float), classes, weight=weights)
    shape = {"num_class": len(ATTACKS) + 1, "num_leaves": LEAVES, "feature_fraction": 0.7, "lambda_l2": 1}
    booster = lightgbm.train(DART | shape | {"objective": "multiclass", "min_sum_hessian_in_leaf": 1}, data, ROUNDS)
    trees = [_nested(tree["tree_structure"], names) for tree in booster.dump_model()["tree_info"]]
    model = AttackModel([trees[first :: len(ATTACKS) + 1] for first in range(len(ATTACKS) + 1)])
    ours = [list(model.chances(row).values()) for row in rows[::10]]
    theirs = booster.predict(np.array([list(row.values()) for row in rows[::10]], float))
    assert np.allclose(ours, theirs[:, 1:], atol=0.01), "the trees were not copied right"
    return model


def _nested(node: dict[str, Any], names: list[str]) -> Any:
    if "leaf_value" in node:
        return round(node["leaf_value"], 4)
    sides = (_nested(node[side], names) for side in ("left_child", "right_child"))
    return [names[node["split_feature"]], node["threshold"], *sides]
