"""What the model of attacks adds to the plain rules, on planted attacks and mishaps that it was not trained on.

    scripts/benchmark attacks [--write]

With --write it first trains the model again, and replaces the one in the source tree.
"""

import time
from collections import Counter
from pathlib import Path

import click
from msgspec import json

from benchmarks.attacking.trials import Rules, train, trials
from quadwatch.detect.security import model
from quadwatch.detect.security.detector import Security

TRAINING_PLACES, REPEATS = 50, 6


@click.command(help=__doc__)
@click.option("--write", is_flag=True)
@click.option("--places", type=click.IntRange(1), default=20, show_default=True, help="Made-up sites to try it on.")
@click.option("--seed", default="held out", show_default=True)
def main(write: bool, places: int, seed: str) -> None:
    if write:
        began, trained = time.process_time(), train(trials("training", TRAINING_PLACES, REPEATS))
        Path(model.__file__).with_name(model.FILE).write_bytes(json.encode(trained) + b"\n")
        model.shipped.cache_clear()
        print(f"Playing the scenes and training took {time.process_time() - began:.0f} s of CPU.")
    counts: dict[str, Counter[object]] = {}
    for trial in trials(seed, places, REPEATS // 2):
        count = counts.setdefault(trial.scene, Counter())
        count["scenes"] += 1
        for judge in (Rules, Security):
            risks = {each.risk for each in trial.play(judge)[0] if trial.attack in (None, each.kind)}
            count[judge, "incident"] += bool(risks)
            count[judge, "page"] += "high" in risks
    print("| Scene | Played | Incident: rules | with DART | Page: rules | with DART |\n|---|---|---|---|---|---|")
    for scene, count in counts.items():
        cells = (count[judge, what] for what in ("incident", "page") for judge in (Rules, Security))
        print(f"| {scene.replace('_', ' ').capitalize()} | {count['scenes']} |", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    main()
