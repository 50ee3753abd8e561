"""The trainer sees a series as the live pipeline did."""

import numpy as np
import pytest

from quadwatch.detect.numeric import feature
from quadwatch.detect.numeric.records import MATURE
from quadwatch.domain.models import RISK_JOB, TrainingRequest
from quadwatch.domain.times import DAY
from quadwatch.operations.models import risk_training
from quadwatch.risk.judge import Judge
from quadwatch.risk.training import examples, risk_job
from support.engines import feed, opened_engine
from support.sensors import sensor, totalled, wavy
from support.traffic import MONDAY

DAYS = 2.6


@pytest.mark.parametrize(("name", "every"), [("room_temp_c", 60), ("room_temp_c", 20), ("energy_kwh", 300)])
def test_features_in_training_equal_the_live_ones(tmp_path, monkeypatch, name, every):
    total, live, given, judge = totalled(lambda day: wavy(90, 9, day)), [], [], Judge.judge

    def watched(self, readings, measured, *rest):
        live.append(measured.features[measured.outcomes["stage"] == MATURE])
        return judge(self, readings, measured, *rest)

    def body(day):
        return {name: total(day) if name == "energy_kwh" else -127 if 2.2 < day < 2.21 else wavy(21, 1, day)}

    monkeypatch.setattr(Judge, "judge", watched)
    monkeypatch.setattr(risk_job, "train", lambda histories, *_: given.extend(histories))
    with opened_engine(tmp_path) as engine:
        feed(engine, sensor("campus/alder/1/probe", DAYS, body, every))
        engine.checkpoint()
        risk_training.train(engine.db, engine.settings, TrainingRequest(RISK_JOB, MONDAY + DAYS * DAY, "drift"))

    (history,) = given
    features, outcomes = examples.features_of(history)
    trained, scored = features[outcomes["stage"] == MATURE], np.concatenate(live)
    assert len(scored) > 50
    np.testing.assert_allclose(trained, scored, rtol=1e-3, atol=1e-3)
    assert every != 60 or trained[-1, feature.PACE] == pytest.approx(1.0, abs=0.01)
