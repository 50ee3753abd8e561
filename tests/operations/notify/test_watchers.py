"""What outside systems see of the gateway: its heartbeat, and its sensors in Home Assistant."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from quadwatch.ingest.decoders.decoder import Decoder
from quadwatch.settings import Settings
from support.console import Site
from support.processes import Peer, wait_for

OVEN = "campus/alder/101/oven"


def test_the_heartbeat_stops_while_the_broker_is_away(tmp_path, broker, monkeypatch):
    monkeypatch.setattr("quadwatch.operations.notify.heartbeat.BEAT_EVERY", 0)
    beats = []

    class Watcher(BaseHTTPRequestHandler):
        def do_GET(self):
            beats.append(self.path)
            self.send_response_only(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Watcher) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        with Site(broker, tmp_path / "data", heartbeat_url=f"http://127.0.0.1:{server.server_port}/ping") as site:
            wait_for(lambda: site.metric("heartbeats_total", result="delivered"))
            broker.kill()
            wait_for(lambda: site.metric("broker_connected") == 0)
            before, polls = len(beats), []
            monkeypatch.setattr(site.assembly.notifier, "poll", polls.append)
            wait_for(lambda: len(polls) > 5)
            assert len(beats) <= before + 1  # which may have been on its way
            broker.start()
            wait_for(lambda: len(beats) > before + 1)
        server.shutdown()
    assert set(beats) == {"/ping"}


def test_home_assistant_gets_a_problem_sensor_for_each_building_until_that_is_turned_off(tmp_path, broker, monkeypatch):
    monkeypatch.setattr("quadwatch.operations.notify.home_assistant.UPDATE_EVERY", 0)

    def sensors():
        latest = dict(peer.received)
        found = (json.loads(body) for topic, body in latest.items() if topic.endswith("/config") and body)
        return {each["name"]: latest.get(each["state_topic"], b"") for each in found}

    def states():
        return {name: json.loads(body)["state"] if b"{" in body else body.decode() for name, body in sensors().items()}

    calm = {"Online": "online", "Gateway": "OFF", "Site": "OFF", "alder": "OFF", "Björk hus": "OFF"}
    with Peer(broker.port, "#") as peer:
        with Site(broker, tmp_path / "data", home_assistant=True) as site:
            site.incident("campus/Björk hus/1/cellar", "damp")
            site.incident(OVEN)
            wait_for(lambda: states() == calm | {"Site": "ON", "alder": "ON"})
            assert json.loads(sensors()["Björk hus"])["medium"] == 1
            site.post("/silences", device=OVEN, seconds=3600, reason="known")
            wait_for(lambda: states() == calm)
        topics = {topic for topic, _ in peer.received if not topic.startswith("quadwatch/")}
        assert all(re.fullmatch(r"homeassistant/binary_sensor/quadwatch/[A-Za-z0-9_-]+/config", t) for t in topics)
        assert not any(map(Decoder(Settings(timezone="UTC")).is_traffic, topics))
        with Site(broker, tmp_path / "data"):
            wait_for(lambda: sensors() == {})


def test_a_gateway_does_not_take_retained_discovery_for_traffic(tmp_path, broker, peer):
    peer.publish("ha/binary_sensor/quadwatch/north_site/config", {"name": "Site", "state_topic": "x"}, retain=True)
    with Site(broker, tmp_path / "data", home_assistant="ha") as site:
        peer.publish(OVEN, {"heat": 7})
        site.wait_for_value(7)
        wait_for(lambda: site.metric("rows_scored_total"))
        assert site.metric("messages_received_total") == 1
