"""Settings for the detectors and the trainer."""

from typing import Literal

from quadwatch.domain.adjustments import Sensitivity as Sensitivity

Balance = Literal[
    "weights",
    "random-over",
    "random-under",
    "cluster-centroids",
    "smote",
    "borderline-1",
    "borderline-2",
    "svm-smote",
    "adasyn",
    "smote-tomek",
    "smote-enn",
]
