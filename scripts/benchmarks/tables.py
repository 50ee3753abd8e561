"""The unsupervised methods on TLIGHT, SKAB and GECCO, as Markdown. Usage: scripts/benchmark tables DATA_FOLDER"""

import sys
from pathlib import Path
from statistics import mean

import numpy as np

from quadwatch.evaluation import trial
from quadwatch.evaluation.catalogue import choose
from quadwatch.evaluation.dataset import Dataset, load
from quadwatch.evaluation.fitting import Options
from quadwatch.evaluation.results import Result
from quadwatch.ingest.recordings.typed_columns import read_table


def lookup(dataset: Dataset) -> Result:
    """Alarms on any row that is not among the training rows."""
    seen = {row.tobytes() for row in dataset.rows[: dataset.training]}
    margins = np.array([-1 if row.tobytes() in seen else 1 for row in dataset.rows[dataset.training :]])
    return Result("set lookup", "baseline", "", dataset.truth, margins, 0.0, 0.0)


def tlight(folder: Path) -> None:
    train = read_table(folder / "train_dataset.csv")
    sets = [load(read_table(folder / f"test_set_{number}.csv"), train, "class", "-1") for number in range(1, 6)]
    runs = [[*trial.compare(choose(["unsupervised"]), dataset, Options()), lookup(dataset)] for dataset in sets]
    print("| TLIGHT | Weighted F1 on each set | Mean | Mean anomaly F1 |\n|---|---|---|---|")
    for results in zip(*runs, strict=True):
        weighted, plain = ([result.figures[key] for result in results] for key in ("weighted_f1", "f1"))
        each = ", ".join(f"{value:.2f}" for value in weighted)
        print(f"| `{results[0].method}` | {each} | {mean(weighted):.3f} | {mean(plain):.3f} |", flush=True)


def pooled(title: str, sets: list[Dataset]) -> None:
    methods = choose(["default", "fuzzy-art", "isolation-forest", "stacking", "knn-distance"])
    print(f"\n| {title} | F1 | False alarms |\n|---|---|---|")
    for results in zip(*(trial.compare(methods, dataset, Options()) for dataset in sets), strict=True):
        tp, fp, tn, fn = (sum(result.figures[key] for result in results) for key in ("tp", "fp", "tn", "fn"))
        print(f"| `{results[0].method}` | {2 * tp / (2 * tp + fp + fn):.3f} | {fp / (fp + tn):.1%} |", flush=True)


if __name__ == "__main__":
    data = Path(sys.argv[1])
    runs = sorted(data.glob("skab/*/[0-9]*.csv"))
    pooled("SKAB", [load(read_table(path), 400, "anomaly", "1", ("changepoint",)) for path in runs])
    pooled("GECCO", [load(read_table(data / "gecco/water.csv"), 14_000, "EVENT", "1")])
    tlight(data / "tlight")
