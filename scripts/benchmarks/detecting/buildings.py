"""Planted faults and false incidents on two real buildings, with each part of the product switched off in turn."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.detecting import baselines, runs
from benchmarks.detecting.faults import HOURS, Fault, with_faults
from benchmarks.detecting.scoring import Score, namings
from benchmarks.detecting.sites import Site, open_smart_home, windesheim
from quadwatch.domain.rows import Message, Risk
from quadwatch.risk import scoring as risk
from quadwatch.risk.model import RiskModel
from quadwatch.risk.training import cascade, examples

Change = Callable[[], AbstractContextManager[Any]]
NORMAL = risk.LEVELS["normal"]
SEEDS = {windesheim: (1, 2, 3), open_smart_home: (1,)}
TIERS: tuple[Risk, ...] = ("medium", "high")


def _level(**changes: float) -> Change:
    return partial(patch.dict, risk.LEVELS, normal=NORMAL._replace(**changes))


def _without_peers(*_: object) -> None:
    return None


SCORING_CHANGES: dict[str, Change] = {
    "The screen": partial(patch.object, RiskModel, "screen", lambda _, features: np.ones(len(features), bool)),
    "Broken records": _level(novelty=np.inf),
}
TRAINING_CHANGES: dict[str, Change] = {
    "Dropout (plain boosting)": partial(patch.dict, cascade.DART, boosting="gbdt"),
    "Varied copies of the history": partial(
        patch.object, examples, "vary", lambda _, values, slots, __: (values, slots)
    ),
    "Snapshot series": partial(patch.object, examples, "synthetic", lambda: examples.from_verdicts([])),
    "Peers and neighbours": partial(patch, "quadwatch.detect.numeric.bank.add_peers", _without_peers),
}


class Buildings:
    def __init__(self, data: Path) -> None:
        self.sites = [
            (site := load(data), [with_faults(site, seed) for seed in seeds]) for load, seeds in SEEDS.items()
        ]
        self._messages: dict[int, list[Message]] = {}
        self.default_models = cache(self._train)

    def product(self) -> dict[Risk, Score]:
        """Every run trains its own models, so the planted faults are in their history."""
        return self._score(
            lambda number, site, is_real: (
                self.default_models()[number] if is_real else runs.learning(self._traffic(site), timezone=site.timezone)
            )
        )

    def changed(
        self, change: Change = nullcontext, retrain: bool = False, use_models: bool = True, **settings: Any
    ) -> dict[Risk, Score]:
        """The runs with faults use the models of the untouched run, which saves most of the time."""
        default = self.default_models()
        with change():
            trained = self._train(**settings) if retrain else default if use_models else [runs.Run() for _ in default]
            return self._score(
                lambda number, site, is_real: (
                    trained[number]
                    if is_real and retrain
                    else runs.with_models_of(trained[number], self._traffic(site), timezone=site.timezone, **settings)
                )
            )

    def at_threshold(self, medium: float) -> Score:
        novelty = NORMAL.novelty if medium <= NORMAL.medium else np.inf
        return self.changed(_level(medium=medium, novelty=novelty))["medium"]

    def baseline(self, scorer: Callable[[list[float]], list[float]], thresholds: tuple[float, ...]) -> list[Score]:
        results = [Score() for _ in thresholds]
        for real, copies in self.sites:
            runs_: list[tuple[Site, list[Fault] | None]] = [(real, None), *copies]
            for site, faults in runs_:
                scores = baselines.scores_of(site, scorer)
                for result, threshold in zip(results, thresholds, strict=True):
                    named = baselines.namings(site, scores, threshold)
                    result.add_untouched(site, named) if faults is None else result.add_faulty(faults, named)
        return results

    def _traffic(self, site: Site) -> list[Message]:
        if id(site) not in self._messages:
            self._messages[id(site)] = site.messages()
        return self._messages[id(site)]

    def _train(self, **settings: Any) -> list[runs.Run]:
        return [runs.learning(self._traffic(site), timezone=site.timezone, **settings) for site, _ in self.sites]

    def _score(self, run: Callable[[int, Site, bool], runs.Run]) -> dict[Risk, Score]:
        scores = {tier: Score() for tier in TIERS}
        for number, (real, copies) in enumerate(self.sites):
            untouched = run(number, real, True).revisions
            faulty = [(faults, run(number, site, False).revisions) for site, faults in copies]
            for tier, score in scores.items():
                score.add_untouched(real, namings(untouched, tier))
                for faults, revisions in faulty:
                    score.add_faulty(faults, namings(revisions, tier))
        return scores


def line(name: str, scores: dict[Risk, Score]) -> None:
    cells = (f"{score.share:.0%} | {score.rate:.2f}" for score in scores.values())
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def value_share(score: Score) -> float:
    """Without silence and floods, which river's scorers cannot see."""
    kinds = [kind for kind in HOURS if kind not in ("silent", "flood")]
    return sum(score.caught[kind] for kind in kinds) / sum(score.planted[kind] for kind in kinds)


def headline(buildings: Buildings) -> None:
    scores = buildings.product()
    medium = scores["medium"]
    print(f"{medium.planted.total()} faults, {medium.series_days:.0f} series-days")
    line("Default", scores)
    called = sorted({kind for _, kind in medium.called}, key=lambda kind: [*HOURS, kind].index(kind))
    print(f"| Planted | Caught | As high | {' | '.join(called)} |")
    for kind in HOURS:
        cells = (str(medium.called[kind, name] or "") for name in called)
        caught = f"{medium.caught[kind]} of {medium.planted[kind]}"
        print(f"| {kind} | {caught} | {scores['high'].caught[kind]} | {' | '.join(cells)} |")


def parts(buildings: Buildings) -> None:
    passed, screen = [], RiskModel.screen

    def counted(model: RiskModel, features: Any) -> Any:
        passed.append(screen(model, features))
        return passed[-1]

    line("Nothing", buildings.changed(partial(patch.object, RiskModel, "screen", counted)))
    print(f"The screen passes {np.concatenate(passed).mean():.1%} of the readings")
    line("DART (online detectors alone)", buildings.changed(use_models=False))
    line("Nothing, and the joint detector on", buildings.changed(joint_method="default"))
    for name, change in SCORING_CHANGES.items():
        line(name, buildings.changed(change))


def training(buildings: Buildings) -> None:
    for name, change in TRAINING_CHANGES.items():
        line(name, buildings.changed(change, retrain=True))
    line("Weights (SMOTE instead)", buildings.changed(retrain=True, balance="smote"))


def curves(buildings: Buildings, picture: Path) -> None:
    from matplotlib import pyplot

    results = {
        "Quadwatch": [buildings.at_threshold(medium) for medium in (0.4, NORMAL.medium, 0.75, 0.85, 0.95)],
        "river GaussianScorer": buildings.baseline(
            baselines.gaussian, (0.99, 0.999, 0.9999, 1 - 1e-6, 1 - 1e-9, 1 - 1e-14)
        ),
        "river HalfSpaceTrees": buildings.baseline(baselines.half_space_trees, (0.95, 0.98, 0.99, 0.995, 0.997)),
    }
    figure, axes = pyplot.subplots(figsize=(7, 4), layout="constrained")
    for name, scores in results.items():
        print(name, *(f"{value_share(score):.0%} at {score.rate:.2f};" for score in scores))
        axes.plot([score.rate for score in scores], [100 * value_share(score) for score in scores], "o-", label=name)
    default = results["Quadwatch"][1]
    axes.annotate("default", (default.rate, 100 * value_share(default)), (4, -14), textcoords="offset points")
    axes.set(
        xscale="log",
        ylim=(0, 100),
        xlabel="False incidents per 100 series-days",
        ylabel="Planted value faults caught (%)",
    )
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(picture, dpi=110)
