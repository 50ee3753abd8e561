"""The DART model that names an attack.

It was trained on planted attacks by `scripts/benchmark attacks --write`, and is the same on every site. Its trees
are few and small, so they are walked here: importing LightGBM would stall ingest for a second in mid-attack.
"""

import logging
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from math import exp
from typing import Any

from msgspec import MsgspecError, Struct, json

from quadwatch.domain.kinds import Kind

log = logging.getLogger(__name__)

NAME, FILE = "attack-dart", "model.json"
ATTACKS = {  # in the order of the model's classes, after the harmless one
    Kind.REFUSED_LOGINS: "password guessing",
    Kind.NEW_LOGIN: "a stolen login",
    Kind.IDLE_CONNECTIONS: "an attempt to use up the broker's connections",
    Kind.TOPIC_SPRAY: "a topic spray",
    Kind.MALFORMED: "fuzzing",
}


class AttackModel(Struct, frozen=True):
    classes: list[list[Any]]  # each one's trees: a leaf is a number, a node is [measure, threshold, at most, above]

    def chances(self, measures: Mapping[str, float]) -> dict[Kind, float]:
        scores = [sum(_leaf(tree, measures) for tree in trees) for trees in self.classes]
        odds = [exp(score - max(scores)) for score in scores]
        return {kind: each / sum(odds) for kind, each in zip(ATTACKS, odds[1:], strict=True)}


@cache
def shipped() -> AttackModel | None:
    try:
        return json.decode(files(__package__).joinpath(FILE).read_bytes(), type=AttackModel)
    except (OSError, MsgspecError) as error:
        log.warning("Cannot use the model of attacks (%s). The plain rules judge alone.", error)
        return None


def _leaf(node: Any, measures: Mapping[str, float]) -> float:
    while type(node) is list:
        node = node[2] if measures[node[0]] <= node[1] else node[3]
    return float(node)
