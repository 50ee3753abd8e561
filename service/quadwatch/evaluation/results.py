"""What a method answered, and the figures that follow. The anomaly is the positive class."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from quadwatch.domain.arrays import Array
from quadwatch.methods.contract import ANOMALOUS, UNKNOWN

HEADINGS = {
    "method": "Method",
    "learned_from": "Learned from",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "weighted_f1": "Weighted F1",
    "accuracy": "Accuracy",
    "false_alarm_rate": "False alarms",
    "auc": "AUC",
    "training_seconds": "Training s",
    "ms_per_100_rows": "ms/100 rows",
}


@dataclass(frozen=True)
class Result:
    method: str
    family: str
    learned_from: str
    truth: Array
    margins: Array  # each judged row's score less the threshold
    training_seconds: float
    ms_per_100_rows: float

    @property
    def predictions(self) -> Array:
        return (self.margins > 0).astype(int)

    @property
    def labelled(self) -> tuple[Array, Array]:
        """Whether each row with a label is an anomaly, and its margin."""
        known = self.truth != UNKNOWN
        return self.truth[known] == ANOMALOUS, self.margins[known]

    @cached_property
    def figures(self) -> dict[str, Any]:
        is_anomaly, margins = self.labelled
        tn, fp, fn, tp = np.bincount(2 * is_anomaly + (margins > 0), minlength=4).tolist()
        f1, normal_f1 = _share(2 * tp, 2 * tp + fp + fn), _share(2 * tn, 2 * tn + fp + fn)
        return {
            "method": self.method,
            "tp": tp,
            "fp": fp,
            "tn": tn,
            "fn": fn,
            "precision": _share(tp, tp + fp),
            "recall": _share(tp, tp + fn),
            "f1": f1,
            "weighted_f1": ((tp + fn) * f1 + (tn + fp) * normal_f1) / len(margins),
            "accuracy": (tp + tn) / len(margins),
            "auc": auc(is_anomaly, margins),
            "false_alarm_rate": _share(fp, fp + tn),
            "family": self.family,
            "learned_from": self.learned_from,
            "training_seconds": self.training_seconds,
            "ms_per_100_rows": self.ms_per_100_rows,
        }

    def cells(self) -> list[str]:
        """Under HEADINGS."""
        values = (self.figures[key] for key in HEADINGS)
        return [f"{value:.3f}" if isinstance(value, float) else value or "-" for value in values]


def auc(is_anomaly: Array, scores: Array) -> float | None:
    """The chance that an anomaly outscores a normal row. Not scikit-learn's, whose import would double the start."""
    normal, anomalous = np.sort(scores[~is_anomaly]), scores[is_anomaly]
    if not len(normal) or not len(anomalous):
        return None
    beaten = np.searchsorted(normal, anomalous, "left") + np.searchsorted(normal, anomalous, "right")
    return float(beaten.mean() / 2 / len(normal))


def _share(part: int, whole: int) -> float:
    return part / whole if whole else 0.0
