"""The trainer's process beside a live gateway."""

import logging
import os
import re
import signal
import time

import psutil
import pytest

from quadwatch.domain.commands import Retrain
from quadwatch.operations.models.trainer import Trainer
from quadwatch.store import models
from support.api import api_client
from support.engines import learn
from support.processes import GatewayProcess, wait_for
from support.threaded import LIMIT, GatewayThread
from support.traffic import climate


def trainer_id(text):
    return int(wait_for(lambda: re.search(r"Training the risk model in process (\d+)", text()))[1])


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(("blow", "reason"), [(signal.SIGKILL, "died"), (signal.SIGSTOP, "took too long")])
def test_scoring_goes_on_when_the_trainer_dies_or_hangs(tmp_path, broker, peer, caplog, blow, reason):
    caplog.set_level(logging.INFO, "quadwatch")
    with GatewayThread(broker.url, tmp_path / "data", hard_limits=LIMIT) as live:
        requests = live.pipeline.models.state.requests
        live.send(Retrain(time.time(), "ada"))
        os.kill(pid := trainer_id(lambda: caplog.text), blow)

        peer.publish("campus/a/1/climate", {"co2": 9000})
        assert wait_for(peer.alerts)[0]["kind"] == "limit"
        if blow == signal.SIGSTOP:
            next(service for service in live.gateway._services if isinstance(service, Trainer))._run._deadline = 0
        wait_for(lambda: live.metric("retrains_total", result="failed") == 1 and not requests)
        assert reason in live.ask(lambda: models.runs(live.db))[0].reason
        wait_for(lambda: has_ended(pid))


@pytest.mark.slow
def test_a_killed_gateway_leaves_no_trainer_and_its_request_is_taken_up_again(tmp_path, broker):
    learn(tmp_path / "data", climate("campus/a/1/climate", 1))
    with GatewayProcess(broker.url, tmp_path / "data") as gateway:
        api_client(gateway).post("/models/retrain", json={}).raise_for_status()
        pid = trainer_id(gateway.log)
        gateway.kill()
        wait_for(lambda: has_ended(pid))
        gateway.start()
        wait_for(lambda: gateway.metric("retrains_total") == 1)
