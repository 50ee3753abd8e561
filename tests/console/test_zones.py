import json

import pytest

from quadwatch.domain.times import DAY
from support.api import api_client
from support.combinations import INTRUSION, ROOM, room
from support.console import run
from support.processes import GatewayProcess, quadwatch, wait_for
from support.traffic import write_recording


@pytest.mark.slow
def test_controls_reach_a_live_gateway_and_outlast_a_kill(broker, peer, tmp_path):
    folder, url = tmp_path / "data", f"mqtt://127.0.0.1:{broker.port}"
    with GatewayProcess(url, folder, env={"QUADWATCH_JOINT_METHOD": "fuzzy-art"}) as gateway:
        api = api_client(gateway)

        def publish():
            for device in ("alder/101/lamp", "alder/101/climate", "alder/102/door"):
                peer.publish(device, {"level": 1, "heat": 2})

        def zones():
            return {zone["zone"]: zone for zone in api.get("/joint").json()["zones"]}

        publish()
        wait_for(lambda: len(zones()) == 2)
        said = run("zones", "tune", "alder", "--vigilance", 0.9, "--interval", 2, "--data-dir", folder).stdout
        assert said == "Tuned 3 devices.\n"
        assert api.post("/joint/tune", json={"target": "alder/101", "paused": True}).json() == {"devices": 2}
        assert api.post("/joint/regroup", json={"target": "alder/102/door", "zone": "alder/101"}).status_code == 200
        assert api.post("/joint/clear", json={"target": "alder/101/lamp"}).json() == {"devices": 1}
        assert api.post("/joint/clear", json={"target": "birch"}).status_code == 404
        assert api.post("/joint/tune", json={"target": "alder", "vigilance": 1.5}).status_code == 422
        assert api.post("/joint/tune", json={"target": "alder"}).status_code == 400
        publish()
        wait_for(lambda: zones()["alder/101"]["readings"] == 6)
        gateway.kill()
        gateway.start()
        (zone,) = zones().values()
        assert (zone["state"], zone["vigilance"], zone["interval_minutes"]) == ("paused", 0.9, 2)
        assert "vigilance 0.9" in run("zones", "list", "--data-dir", folder).stdout
        api.post("/joint/tune", json={"target": "alder", "reset": True, "paused": False})
        assert (zones()["alder/101"]["state"], zones()["alder/101"]["vigilance"]) == ("learning", 0.75)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["stacking", "majority"])
def test_the_trainer_fits_an_ensemble_that_catches_a_combination(tmp_path, method):
    later = INTRUSION[0] + DAY, INTRUSION[1] + DAY
    traffic = [
        each
        for each in room(11, unseen=later)
        if not (each.topic.endswith("lamp") and 0 < each.received - INTRUSION[0] < DAY / 2)
    ]
    recording = write_recording(tmp_path / "room.jsonl", traffic)
    done = quadwatch("replay", recording, "--timezone", "UTC", "--alerts", "-", env={"QUADWATCH_JOINT_METHOD": method})
    alerts = [json.loads(line) for line in done.stdout.splitlines()]
    (alert,) = [each for each in alerts if each["kind"] == "combination" and each["status"] == "firing"]
    assert (alert["zone"], alert["evidence"][0]["detector"]) == (ROOM, "ensemble")
    assert alert["starts_at"].startswith("2026-01-15T09")
