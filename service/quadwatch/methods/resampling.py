"""Ways to even out the classes of a training set, from imbalanced-learn."""

import logging
from pkgutil import resolve_name
from typing import Any

import numpy as np

from quadwatch.domain.arrays import Array
from quadwatch.domain.errors import UsageError
from quadwatch.settings.detection import Balance

log = logging.getLogger(__name__)

SAMPLERS: dict[Balance, tuple[str, dict[str, Any]]] = {
    "random-over": ("over_sampling:RandomOverSampler", {}),
    "random-under": ("under_sampling:RandomUnderSampler", {}),
    "cluster-centroids": ("under_sampling:ClusterCentroids", {}),
    "smote": ("over_sampling:SMOTE", {}),
    "borderline-1": ("over_sampling:BorderlineSMOTE", {"kind": "borderline-1"}),
    "borderline-2": ("over_sampling:BorderlineSMOTE", {"kind": "borderline-2"}),
    "svm-smote": ("over_sampling:SVMSMOTE", {}),
    "adasyn": ("over_sampling:ADASYN", {}),
    "smote-tomek": ("combine:SMOTETomek", {}),
    "smote-enn": ("combine:SMOTEENN", {}),
}


def resample(features: Array, labels: Array, balance: Balance, seed: int) -> tuple[Array, Array]:
    """The features must be finite. "weights" changes nothing: the caller weighs the classes instead."""
    if balance == "weights":
        return features, labels
    name, options = SAMPLERS[balance]
    try:
        sampler = resolve_name(f"imblearn.{name}")(random_state=seed % 2**32, **options)
    except ImportError as error:
        raise UsageError(f"the {balance} resampler needs an extra: pip install 'quadwatch[evaluate]'") from error
    try:
        new_features, new_labels = sampler.fit_resample(features, labels)
    except (ValueError, RuntimeError) as error:  # too few rows of a class, or no border between the classes
        log.warning("The %s resampler cannot use these rows, so they stay as they are: %s", balance, error)
        return features, labels
    if len(np.unique(new_labels)) < len(np.unique(labels)):
        log.warning("The %s resampler would remove a whole class, so the rows stay as they are.", balance)
        return features, labels
    return new_features, new_labels
