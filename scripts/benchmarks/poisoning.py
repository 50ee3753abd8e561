"""The five classifiers of Bugeja and Persson on simulated logs built to their recipe."""

from datetime import datetime
from random import Random
from statistics import mean

from quadwatch.demo.label_log import poisoned_log
from quadwatch.evaluation import trial
from quadwatch.evaluation.catalogue import choose
from quadwatch.evaluation.dataset import Dataset, load
from quadwatch.evaluation.fitting import Options
from quadwatch.ingest.recordings.typed_columns import Table

CLASSIFIERS = ("logistic-regression", "naive-bayes", "knn", "decision-tree", "random-forest")
SEEDS = range(1, 11)


def simulated(seed: int) -> Dataset:
    """As in the paper: the time of day in place of the timestamp, and a random fifth to judge."""
    rows = poisoned_log(seed)
    for row in rows:
        moment = datetime.fromisoformat(str(row.pop("timestamp")))
        row["hour"] = moment.hour + moment.minute / 60
    Random(seed).shuffle(rows)
    table = Table("simulated log", list(rows[0]), [[row[name] for row in rows] for name in rows[0]], [])
    return load(table, len(rows) * 4 // 5, "anomaly", "1")


if __name__ == "__main__":
    print("| Simulated | AUC | Accuracy | F1 |\n|---|---|---|---|")
    for results in zip(
        *(trial.compare(choose(CLASSIFIERS), simulated(seed), Options()) for seed in SEEDS), strict=True
    ):
        figures = (f"{mean(result.figures[key] for result in results):.3f}" for key in ("auc", "accuracy", "f1"))
        print(f"| `{results[0].method}` | {' | '.join(figures)} |")
