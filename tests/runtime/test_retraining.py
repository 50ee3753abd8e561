"""Real training beside a live gateway, on a clock that the test moves."""

import random
import shutil
import time

import pytest

from quadwatch.domain.events import Entry, Event, Link, TrainingEnded
from quadwatch.domain.models import RISK_JOB
from quadwatch.domain.times import DAY
from quadwatch.store import models
from support.blaster import Blaster
from support.engines import learn, opened_engine
from support.processes import wait_for
from support.threaded import GatewayThread, logged
from support.traffic import MONDAY, climate, merged

pytestmark = pytest.mark.slow

ROOMS = [f"campus/a/{room}/climate" for room in range(6)]
LEARNED_UNTIL = MONDAY + 10 * DAY


class HandClock:
    offset = 0.0

    def __init__(self, not_before):
        self.time = not_before

    def now(self):
        return self.time

    def follow(self):
        return False


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learned")
    learn(folder, merged(*(climate(room, 10) for room in ROOMS)))
    return folder


@pytest.fixture
def folder(learned, tmp_path):
    return shutil.copytree(learned, tmp_path / "data")


def new_ventilation(when, body):
    """A lasting, harmless change: every room's air now comes in gusts."""
    rng = random.Random(f"{when} {body}")
    gust = rng.gauss(0, 1) * (4 if rng.random() < 0.1 else 1)
    return {"temperature": round(body["temperature"] + 0.4 * gust, 2), "co2": round(body["co2"] + 60 * gust)}


def test_drift_leads_to_a_retrain_and_a_promotion_with_ingest_never_paused(folder, broker):
    traffic = merged(*(climate(room, 14, start=LEARNED_UNTIL, change=new_ventilation) for room in ROOMS))
    with GatewayThread(broker.url, folder, clock=HandClock) as live, Blaster(broker.port) as blaster:
        pipeline, db, sent = live.pipeline, live.db, 0
        old_model, start = pipeline.models.risk.name, len(logged(folder, Event))

        def publish(messages):
            nonlocal sent
            blaster.send(messages)
            sent += len(messages)
            deadline = time.monotonic() + 60
            while live.metric("messages_received_total") < sent:
                assert time.monotonic() < deadline
                time.sleep(0.003)

        for at in range(0, len(traffic), len(ROOMS)):
            live.clock.time = traffic[at].received
            publish([(message.topic, message.payload.decode()) for message in traffic[at : at + len(ROOMS)]])
            if RISK_JOB in pipeline.models.state.requests:
                beats = 0
                while (
                    RISK_JOB in pipeline.models.state.requests
                ):  # the site's time waits, so that the outcome is repeatable
                    publish([("campus/a/0/heartbeat", "alive")])
                    beats += 1
                    time.sleep(0.1)
                run = next(run for run in live.ask(lambda: models.runs(db)) if run.job == RISK_JOB)
                if "drift" in run.cause and run.outcome == "promoted":
                    break
        else:
            pytest.fail(f"no promotion after drift: {live.ask(lambda: models.runs(db))}")
        wait_for(lambda: live.metric("model_info", model=run.name) == 1)
        assert run.name != old_model
        assert live.metric("drift_events_total") >= 1 and live.metric("retrains_total", result="promoted") >= 1

    events = logged(folder, Event)[start:]
    assert beats >= 5, "each was stored before the next was sent, while the trainer ran"
    assert sum(isinstance(event, Entry) for event in events) == sent
    assert not any(isinstance(event, Link) for event in events)
    assert any(isinstance(event, TrainingEnded) and event.model == run.name for event in events)


def test_a_damaged_model_is_set_aside_and_trained_again(folder, broker, caplog):
    with opened_engine(folder) as engine:
        damaged = engine.pipeline.models.risk.name
        (data,) = engine.db.execute("SELECT artifact FROM models WHERE name = ?", (damaged,)).fetchone()
        data = data[:5000] + bytes([data[5000] ^ 1]) + data[5001:]
        engine.db.execute("UPDATE models SET artifact = ? WHERE name = ?", (data, damaged))
    with GatewayThread(broker.url, folder, clock=HandClock) as live:
        assert f"Cannot use the model {damaged}" in caplog.text
        assert wait_for(lambda: live.pipeline.models.risk).name != damaged
