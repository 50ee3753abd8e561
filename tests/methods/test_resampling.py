import sys
from typing import get_args

import numpy as np
import pytest

from quadwatch.domain.errors import UsageError
from quadwatch.methods.resampling import resample
from quadwatch.settings.detection import Balance

LABELS = (np.arange(300) < 40).astype(int)
FEATURES = np.random.default_rng(0).normal(size=(300, 3)) + LABELS[:, None]


@pytest.mark.parametrize("balance", [name for name in get_args(Balance) if name != "weights"])
def test_every_sampler_evens_out_the_classes_repeatably(balance):
    features, labels = resample(FEATURES, LABELS, balance, 1)
    assert 0.35 < labels.mean() < 0.65
    assert np.array_equal(features, resample(FEATURES, LABELS, balance, 1)[0])


def test_too_few_rows_of_a_class_stay_as_they_are(caplog):
    assert np.array_equal(resample(FEATURES[38:], LABELS[38:], "smote", 1)[1], LABELS[38:])
    assert "cannot use these rows" in caplog.text


def test_a_missing_extra_is_named(monkeypatch):
    for name in ["imblearn", "imblearn.over_sampling"]:
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(UsageError, match=r"quadwatch\[evaluate\]"):
        resample(FEATURES, LABELS, "smote", 1)
