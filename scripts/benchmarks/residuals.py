"""Methods on SKAB, given the readings and given what virtual sensors leave of them."""

from pathlib import Path

import click
import numpy as np

from quadwatch.detect.numeric.virtual_sensors import INPUTS, SPREADS
from quadwatch.domain.arrays import Array
from quadwatch.evaluation.catalogue import METHODS
from quadwatch.evaluation.fitting import Options
from quadwatch.methods.contract import standardiser
from quadwatch.methods.regression import choose_inputs

TRAINING_ROWS = 400  # of each run, as SKAB's makers prescribe
BAND = "outside the band"


def residuals(rows: Array) -> Array:
    offsets = rows - rows[:TRAINING_ROWS].mean(axis=0)
    covariance, left = np.cov(offsets[:TRAINING_ROWS].T).astype(np.float32), offsets.copy()
    inputs, weights = np.zeros(INPUTS, np.int64), np.zeros(INPUTS)
    for target in range(rows.shape[1]):
        choose_inputs(covariance, np.ones(rows.shape[1], np.bool_), target, inputs, weights)
        left[:, target] -= offsets[:, inputs] @ weights
    return left


def flagged(name: str, rows: Array) -> Array:
    mean, spread = standardiser(rows[:TRAINING_ROWS])
    if name == BAND:
        return np.asarray((np.abs(rows - mean) > SPREADS * spread).any(axis=1)[TRAINING_ROWS:])
    rows = rows if METHODS[name].is_raw else (rows - mean) / spread
    scorer = METHODS[name].fit(rows[:TRAINING_ROWS], Options())
    return np.asarray(scorer.score(rows[TRAINING_ROWS:]) > scorer.threshold)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data: Path) -> None:
    paths = sorted((data / "skab").glob("*/[0-9]*.csv"))
    runs = [np.loadtxt(path, delimiter=";", skiprows=1, usecols=range(1, 10)) for path in paths]
    truth = np.concatenate([run[TRAINING_ROWS:, -1] == 1 for run in runs])
    print("| Method | Readings: F1 | False alarms | Residuals: F1 | False alarms |\n" + "|---" * 5 + "|")
    for name in ("default", BAND, "fuzzy-art", "majority", "stacking"):
        cells = []
        for view in (np.asarray, residuals):
            found = np.concatenate([flagged(name, view(run[:, :-1])) for run in runs])
            cells += [f"{2 * (truth & found).sum() / (truth.sum() + found.sum()):.2f}", f"{found[~truth].mean():.0%}"]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
