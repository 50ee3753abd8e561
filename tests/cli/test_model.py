import json
import time
from contextlib import closing

import pytest

from quadwatch.domain.models import RISK_JOB, TrainingRequest, TrainingResult
from quadwatch.operations.models.jobs import finish
from quadwatch.runtime.engine import Engine
from quadwatch.settings import Settings
from support.console import run
from support.models import office_model
from support.processes import GatewayProcess, wait_for


@pytest.mark.slow
def test_models_are_listed_shown_rolled_back_and_retrained(tmp_path, broker):
    folder = tmp_path / "data"
    with closing(Engine(Settings(data_dir=folder))) as engine:
        for reason in ("the first", "loss 0.01 against 0.02"):
            request = TrainingRequest(RISK_JOB, time.time(), "readings have drifted")
            result = TrainingResult("promoted", reason, office_model(), {"leaves": 12})
            engine.commit(engine.process([finish(engine.db, request, result, time.time())]))

    def model(*arguments, expect=0):
        return run("model", *arguments, "--data-dir", folder, env={"COLUMNS": "200"}, expect=expect)

    with GatewayProcess(broker.url, folder) as gateway:
        assert "loss 0.01 against 0.02" in model("list").stdout
        assert "leaves" in model("show", "dart-2").stdout
        assert "no model" in model("show", "dart-9", expect=1).stderr
        assert model("rollback").stdout == "dart-1 is now in use.\n"
        model("retrain", "--reason", "new wing")
        wait_for(lambda: gateway.metric("retrains_total", result="refused"))
        newest, _, first = json.loads(model("list", "--json").stdout)
    assert (newest["cause"], newest["outcome"], first["in_use"]) == ("new wing", "refused", True)
    assert "too little history" in newest["reason"]
