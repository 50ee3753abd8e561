import json
import resource

import pytest

from support import kills
from support.processes import GatewayProcess, Mosquitto, wait_for
from support.threaded import LIMIT, stored_values

LIMITS = {"QUADWATCH_HARD_LIMITS": json.dumps(LIMIT)}


@pytest.mark.slow
def test_kills_and_stops_under_load_lose_and_double_nothing(tmp_path):
    with Mosquitto(tmp_path / "broker", kills.BROKER) as broker:
        gateway = GatewayProcess(broker.url, tmp_path / "data", env=LIMITS)
        ways = [gateway.kill, gateway.kill, gateway.stop, gateway.kill]
        exits = []
        try:
            totals, wrong = kills.survive(
                broker.port, gateway.data_dir, gateway.start, lambda: exits.append(ways.pop()()), len(ways)
            )
        finally:
            gateway.stop()

    assert not any(wrong.values()), wrong
    assert totals["messages"] > 1_000 and totals["faults"] > 1
    assert exits == [None, 0, None, None]
    assert "Traceback" not in gateway.log()


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can limit a running process")
def test_a_process_that_cannot_write_fails_its_health_check_and_resumes(tmp_path, broker, peer):
    with GatewayProcess(broker.url, tmp_path / "data", env=LIMITS) as gateway:
        usual = resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (20_000, usual[1]))  # the journal is past this
        for value in (1, 9000, 3):
            peer.publish("campus/a/1/climate", {"co2": value})
        wait_for(lambda: gateway.status("/healthz") == 503)
        wait_for(lambda: ("quadwatch/status", b"offline") in peer.received)
        assert (gateway.metric("store_writable"), gateway.metric("messages_received_total")) == (0, 0)
        assert stored_values(gateway.data_dir) == []

        resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, usual)
        peer.publish("campus/a/1/climate", {"co2": 4})
        wait_for(lambda: 4 in stored_values(gateway.data_dir))
        assert stored_values(gateway.data_dir) == [1, 9000, 3, 4]
        assert wait_for(peer.alerts)[0]["kind"] == "limit"
        assert gateway.status("/healthz") == 200
    assert "work resumes by itself" in gateway.log()
