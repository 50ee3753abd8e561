import json
from pathlib import Path

import pytest

from quadwatch.store import checkpoints
from support.api import api_client
from support.blaster import Blaster
from support.processes import GatewayProcess, quadwatch, wait_for


@pytest.mark.slow
def test_an_action_needs_only_a_package_a_route_and_a_command(broker, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("new_action")), prepend=":")
    folder = tmp_path / "data"

    def alarmed_after(gateway, *devices):
        with Blaster(broker.port) as blaster:
            blaster.send([(device, json.dumps({"fault": True})) for device in devices])
        with api_client(gateway, "ada") as api:

            def alarmed():
                return {name for incident in api.get("/incidents").json() for name in incident["devices"]}

            wait_for(lambda: devices[-1] in alarmed())
            assert "hush" in [entry["kind"] for entry in api.get("/audit").json()]
            return alarmed()

    with GatewayProcess(broker.url, folder) as gateway:
        quadwatch("hush", "alder/1/sink", "--data-dir", folder)
        assert alarmed_after(gateway, "alder/1/sink", "birch/1/sink") == {"birch/1/sink"}
    for file in checkpoints.files(folder):
        file.unlink()
    with GatewayProcess(broker.url, folder) as gateway:
        assert alarmed_after(gateway, "alder/1/sink", "cedar/1/sink") == {"birch/1/sink", "cedar/1/sink"}
