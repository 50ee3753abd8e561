"""What the methods have in common."""

import numpy as np

from quadwatch.domain.arrays import Array

NORMAL, UNKNOWN, ANOMALOUS = -1, 0, 1  # what a semi-supervised method is told of a row
CONTAMINATION = 0.05  # the share of the training rows that a fitted threshold calls anomalous


def cut_off(training_scores: Array) -> float:
    """Scores above it are anomalies. It has a little room, so that rounding cannot lift a tied score above it."""
    quantile = float(np.quantile(training_scores, 1 - CONTAMINATION))
    return quantile + 1e-9 * max(1.0, abs(quantile))


def standardiser(rows: Array) -> tuple[Array, Array]:
    """Each column's mean and standard deviation. A constant column keeps its unit."""
    return rows.mean(axis=0), np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), 1.0)
