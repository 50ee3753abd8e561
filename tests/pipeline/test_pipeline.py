import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quadwatch.detect.traffic.flood import Flood
from quadwatch.domain.commands import Retrain, RollBack
from quadwatch.domain.events import TrainingEnded
from quadwatch.domain.models import RISK_JOB
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.ingest.decoders.decoder import Decoder
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.risk.drift import DriftWatch
from quadwatch.runtime.readiness import ready_at
from quadwatch.settings import Settings
from support.models import office_model
from support.traffic import MONDAY, climate, merged, message, opened, run_online, times

ROOM = "campus/alder/101/climate"


def fed(messages, pipeline=None):
    options = Settings(timezone="UTC")
    pipeline = pipeline or Pipeline(options, lambda _: office_model())
    return pipeline, pipeline.process([entry for item in messages for entry in Decoder(options).decode(item)])


@pytest.mark.slow
@settings(max_examples=25)
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8),
    st.sampled_from([0, 1, 3600, 10 * DAY]),
)
def test_any_numbers_give_finite_scores_and_state(values, gap):
    wild = [
        message(MONDAY + 4 * DAY + n * gap, ROOM, {"co2": value, "own": value}) for n, value in enumerate(values * 3)
    ]
    calm = climate(ROOM, 4, 3600, change=lambda _, body: body | {"own": values[0]})
    output = run_online([*calm, *wild], office_model())
    assert all(row.score is None or 0 <= row.score <= 1 for event in output.events[1:] for row in event.rows)
    assert all(math.isfinite(feature) for incident in output.incidents for feature in incident.features)
    assert not any("nan" in incident.summary for incident in output.incidents)


@pytest.mark.parametrize(("every", "days"), [(60, 500 / 1440), (1800, 2)])
def test_a_learning_series_says_when_it_will_be_ready(every, days):
    traffic = climate(ROOM, days * 1.1, every)
    pipeline, output = fed(traffic[:20])
    assert output.events[-1].rows[0].score is None
    assert ready_at(pipeline, pipeline.site.devices[ROOM], "co2") == pytest.approx(
        MONDAY + days * DAY, abs=days * HOUR * 2
    )
    assert fed(traffic[20:], pipeline)[1].events[-1].rows[0].score is not None
    assert ready_at(pipeline, pipeline.site.devices[ROOM], "co2") is None


def test_a_series_that_has_paused_is_not_promised_for_the_past():
    pipeline, _ = fed(merged(climate(ROOM, 0.5, 1800), climate("campus/alder/102/climate", 4, 1800)))
    assert ready_at(pipeline, pipeline.site.devices[ROOM], "co2") > pipeline.state.now


def test_a_failing_detector_does_not_stop_the_others(monkeypatch):
    monkeypatch.setattr(Flood, "observe", lambda *_: 1 / 0)
    pipeline, output = fed([*climate(ROOM, 3), message(MONDAY + 3 * DAY, ROOM, {"co2": 9000})])
    assert pipeline.detectors.failures["flood"] == len(output.events) and len(opened(output.incidents)) == 1


def test_commanded_values_do_not_teach_the_devices_own_series():
    commands = [message(time + 5, f"{ROOM}/set", {"co2": 9000}) for time in times(3, 3600)]
    output = run_online(merged(climate(ROOM, 3), commands, [message(MONDAY + 3 * DAY, ROOM, {"co2": 9000})]))
    assert output.events[-1].rows[0].risk == "medium"


def test_a_device_that_is_gone_frees_its_series():
    pipeline, output = fed(merged(climate(ROOM, 95, 3 * HOUR), climate("campus/alder/102/old", 3, 1800)))
    assert list(pipeline.site.devices) == [ROOM] and len(pipeline.bank.state.free) == 2
    assert output.incidents[-1].status == "resolved"
    fed(climate("campus/alder/103/new", 0.1, start=MONDAY + 95 * DAY), pipeline)
    assert pipeline.bank.state.count == 4


def test_a_request_during_a_training_run_is_not_lost():
    pipeline, _ = fed(climate(ROOM, 1))
    now = pipeline.state.now
    pipeline.process([Retrain(now, "ada"), Retrain(now, "ada", force=True)])
    pipeline.process([TrainingEnded(now, RISK_JOB, None, "refused")])
    assert pipeline.models.state.requests[RISK_JOB].force


def requests(residual, days):
    watch, rng, asked = DriftWatch(), np.random.default_rng(0), []
    for now in np.arange(MONDAY, MONDAY + days * DAY, 10 * MINUTE).tolist():
        watch.add(100 * (residual((now - MONDAY) / DAY) + rng.uniform(0, 30)), 100)
        if request := watch.tick(now, has_model=bool(asked)):
            asked.append(((now - MONDAY) / DAY, request.reason))
    return asked


def test_a_steady_site_is_retrained_only_while_its_history_grows():
    asked = requests(lambda day: 0, 80)
    assert asked[-1][0] < 30 and not any("drift" in reason for _, reason in asked)


def test_drift_asks_for_a_retrain_but_not_too_often():
    drifts = [
        day for day, reason in requests(lambda day: 400 * (day > 22 and int(day) % 2 == 0), 150) if "drift" in reason
    ]
    assert 22 < drifts[0] < 42 and min(np.diff(drifts)) >= 7


@pytest.mark.parametrize(("force", "in_use"), [(False, "dart-1"), (True, "dart-3")])
def test_a_rollback_overrules_a_training_under_way_unless_that_was_forced(force, in_use):
    pipeline, _ = fed(climate(ROOM, 1))
    now = pipeline.state.now
    pipeline.process([Retrain(now, "ada", force=force), RollBack(now, "ada", RISK_JOB, "dart-1", "noisy")])
    assert pipeline.models.waiting
    pipeline.process([TrainingEnded(now, RISK_JOB, "dart-3", "better")])
    assert pipeline.models.risk.name == in_use and not pipeline.models.waiting
