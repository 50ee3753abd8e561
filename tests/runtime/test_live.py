import json
import time

import pytest

from quadwatch.domain.times import DAY
from support.processes import GatewayProcess, quadwatch, wait_for
from support.traffic import climate, merged, write_recording

ROOM = "campus/alder/101/climate"


@pytest.mark.slow
def test_a_site_learns_its_history_then_alerts_live_with_dart(tmp_path, broker, peer):
    start = time.time() - 6 * DAY
    history = merged(*(climate(f"campus/alder/{room}/climate", 6, start=start) for room in (101, 102, 103)))
    quadwatch(
        "replay",
        write_recording(tmp_path / "past.jsonl", history),
        "--data-dir",
        tmp_path / "data",
        "--timezone",
        "UTC",
    )
    ordinary = json.loads([message for message in history if message.topic == ROOM][-1].payload)

    with GatewayProcess(broker.url, tmp_path / "data") as gateway:
        peer.publish(ROOM, ordinary)
        peer.publish(ROOM, '{"broken')
        wait_for(lambda: gateway.metric("messages_received_total") == 2)
        assert gateway.metric("incidents_total") == 0
        for _ in range(3):
            peer.publish(ROOM, ordinary | {"co2": 9000})
        alert = wait_for(peer.alerts)[0]

        assert (alert["status"], alert["risk"], alert["devices"]) == ("firing", "medium", [ROOM])
        assert alert["model"].startswith("dart-")
        assert "co2 is 9000 ppm" in alert["summary"]
        wait_for(lambda: gateway.metric("rows_scored_total") == 8)
        wait_for(lambda: gateway.metric("incidents_open", risk="medium") == 1)
        assert gateway.metric("messages_rejected_total", reason="bad_json") == 1
        assert gateway.metric("model_info", model=alert["model"]) == 1
        assert gateway.stop() == 0

    wait_for(lambda: ("quadwatch/status", b"offline") in peer.received)
    topics = {topic for topic, _ in peer.received}
    assert {f"quadwatch/alerts/medium/{alert['kind']}", f"quadwatch/active/{alert['id']}"} <= topics
    rows = [json.loads(line) for line in quadwatch("export", "--data-dir", tmp_path / "data").stdout.splitlines()]
    assert len(rows) == 2 * len(history) + 8
    assert (rows[0]["score"], rows[-1]["value"], rows[-1]["risk"]) == (None, 9000, "medium")
