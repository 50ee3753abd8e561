"""Plots what each label gains SSDO on AReM, asked actively and at random.

    scripts/benchmark label_gain DATA_FOLDER PLOT.svg

Cycling is normal, and stretches of walking are mixed into it. Readings are means of ten rows. SSDO learns from
recordings 1 to 5 of each activity, and is judged on recordings 6 to 10.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from quadwatch.domain.arrays import Array
from quadwatch.evaluation.fitting import Options, questioning
from quadwatch.evaluation.results import Result
from quadwatch.ingest.recordings.typed_columns import read_table
from quadwatch.methods.contract import ANOMALOUS, NORMAL, standardiser
from quadwatch.methods.ssdo import SSDO

WINDOW, STRETCH = 10, 50  # rows
BUDGET, REPEATS = 50, 20


def recording(path: Path) -> Array:
    rows = np.array(read_table(path).columns[1:], float).T
    return np.lib.stride_tricks.sliding_window_view(rows, WINDOW, axis=0).mean(axis=2)


def mixed(cycling: list[Array], walking: list[Array], rng: np.random.Generator) -> tuple[Array, Array]:
    stretches = [rows[(start := rng.integers(len(rows) - STRETCH)) : start + STRETCH] for rows in walking]
    rows = np.concatenate([*cycling, *stretches])
    return rows, np.where(np.arange(len(rows)) < sum(map(len, cycling)), NORMAL, ANOMALOUS)


def gains(cycling: list[Array], walking: list[Array], ask: str, seed: int) -> list[tuple[float, float]]:
    rng = np.random.default_rng(seed)
    (rows, answers), (judged, truth) = mixed(cycling[:5], walking[:5], rng), mixed(cycling[5:], walking[5:], rng)
    mean, scale = standardiser(rows)
    rows, judged = (rows - mean) / scale, (judged - mean) / scale
    model, curve = SSDO(rows, seed=seed), []
    for _ in questioning(model, rows, answers, Options(seed=seed, labels=BUDGET, ask=ask)):
        figures = Result("ssdo", "", "", truth, model.score(judged) - model.threshold, 0.0, 0.0).figures
        curve.append((figures["f1"], figures["auc"]))
    return curve


def main(folder: Path, plot: Path) -> None:
    cycling, walking = (
        [recording(folder / name / f"dataset{n}.csv") for n in range(1, 11)] for name in ("cycling", "walking")
    )
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    charts = figure.subplots(1, 2)
    for ask in ("active", "random"):
        curves = np.array([gains(cycling, walking, ask, seed) for seed in range(REPEATS)])
        for chart, name, values in zip(charts, ("F1", "AUC"), curves.transpose(2, 0, 1), strict=True):
            chart.plot(values.mean(axis=0), label=ask)
            chart.fill_between(range(BUDGET + 1), *np.quantile(values, [0.25, 0.75], axis=0), alpha=0.2)
            chart.set(xlabel="Labels", ylabel=name, xlim=(0, BUDGET))
            print(ask, name, {count: round(float(values[:, count].mean()), 2) for count in (0, 5, 10, 20, BUDGET)})
    charts[0].legend()
    figure.suptitle(f"SSDO on AReM, walking mixed into cycling: mean and quartiles of {REPEATS} runs")
    figure.savefig(plot, metadata={"Date": None})


if __name__ == "__main__":
    main(Path(sys.argv[1], "arem"), Path(sys.argv[2]))
