"""The session with a real Mosquitto."""

import select
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress

import pytest

from quadwatch.domain.events import Link, Loss
from quadwatch.ingest.mqtt import connection, unheard
from quadwatch.ingest.mqtt.client import V5, V311
from support.blaster import Blaster, send
from support.processes import Mosquitto, Peer, wait_for
from support.threaded import LIMIT, GatewayThread, logged, stored_values

ROOM = "campus/a/1/climate"
OPEN = "allow_anonymous true\n"


@contextmanager
def without_mqtt_5(broker, answer):
    """The broker behind a proxy that meets an MQTT 5 connect as an older broker does. None is silence."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            hello = self.request.recv(4096)
            if b"MQTT\5" in hello:
                self.request.recv(1) if answer is None else self.request.sendall(answer)
                return
            with socket.create_connection(("127.0.0.1", broker.port)) as upstream, suppress(OSError):
                upstream.sendall(hello)
                other = {upstream: self.request, self.request: upstream}
                while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                    other[ready].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"mqtt://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


@pytest.fixture(params=["5", "3.1.1"])
def url(request, broker):
    if request.param == "5":
        yield broker.url
    else:
        with without_mqtt_5(broker, b"") as address:
            yield address


@pytest.mark.parametrize("answer", [b"\x20\2\0\1", b"", None], ids=["refuses", "hangs up", "never answers"])
def test_falls_back_to_mqtt_3(tmp_path, broker, peer, monkeypatch, answer):
    monkeypatch.setattr(connection, "ANSWER_TIME", 1.0)
    with without_mqtt_5(broker, answer) as url, GatewayThread(url, tmp_path / "data", hard_limits=LIMIT) as live:
        send(broker, range(100))  # more than the window of 20
        peer.publish(ROOM, {"co2": 9000})
        assert wait_for(peer.alerts)[0]["devices"] == [ROOM]
        assert live.connection.protocol == V311
        assert stored_values(live.data_dir) == [*range(100), 9000]
        assert live.metric("messages_received_total") == 101  # 3.1.1 sends the gateway its own alerts back


def test_the_broker_keeps_messages_while_the_gateway_is_stopped(tmp_path, broker, url):
    with GatewayThread(url, tmp_path / "data") as live:
        send(broker, range(30))
        live.wait_for_value(29)
    send(broker, range(30, 60))
    with live:
        live.wait_for_value(59)
    assert stored_values(live.data_dir) == list(range(60))
    assert not logged(live.data_dir, Loss)


def test_waits_for_a_broker_that_is_away_at_the_start(tmp_path, caplog):
    broker = Mosquitto(tmp_path / "broker")
    with GatewayThread(broker.url, tmp_path / "data", ready=False) as live:
        wait_for(lambda: "No connection to" in caplog.text)
        assert not live.gateway.problem and not live.gateway.is_ready
        with broker:
            live.wait_until_ready()
            send(broker, [1])
            live.wait_for_value(1)
            assert live.connection.protocol == V5
    assert not logged(live.data_dir, Loss)


@pytest.mark.parametrize("persists", [True, False])
def test_a_broker_restart_is_a_loss_only_if_the_session_is_gone(tmp_path, persists):
    config = f"{OPEN}persistence {str(persists).lower()}\npersistence_location {tmp_path}/broker/"
    with Mosquitto(tmp_path / "broker", config) as broker, GatewayThread(broker.url, tmp_path / "data") as live:
        send(broker, range(30))
        live.wait_for_value(29)
        broker.stop()
        wait_for(lambda: not live.gateway.is_ready and live.metric("broker_connected") == 0)
        broker.start()
        live.wait_until_ready()
        send(broker, range(30, 40))
        live.wait_for_value(39)

        assert live.connection.protocol == V5
        assert stored_values(live.data_dir) == list(range(40))
        assert [link.up for link in logged(live.data_dir, Link)] == [True, False, True]
        assert live.metric("messages_lost_total") == (0 if persists else 1)
        assert [alert.kind for alert in live.alerts] == ([] if persists else ["ingest_gap"])


def test_an_overflowing_queue_is_reported_with_its_size(tmp_path):
    with Mosquitto(tmp_path / "broker", f"{OPEN}max_queued_messages 100") as broker, Peer(broker.port) as peer:
        with GatewayThread(broker.url, tmp_path / "data") as live:
            pass
        send(broker, range(350))
        with live:
            live.wait_for_value(99)
            send(broker, [1000])
            alert = wait_for(peer.alerts)[0]
            missing = 351 - len(stored_values(live.data_dir))
            assert missing >= 200
            assert live.metric("messages_lost_total") == missing
    assert alert["kind"] == "ingest_gap"
    assert f"{missing} messages lost" in alert["summary"] and "max_queued_messages" in alert["summary"]


def test_a_refused_login_is_explained_and_a_corrected_password_file_is_picked_up(tmp_path, caplog):
    logins, secret = tmp_path / "logins", tmp_path / "secret"
    subprocess.run(["mosquitto_passwd", "-b", "-c", logins, "gateway", "right horse"], check=True)
    secret.write_text("wrong horse\n")
    with (
        Mosquitto(tmp_path / "broker", f"password_file {logins}") as broker,
        GatewayThread(broker.url, tmp_path / "data", ready=False, username="gateway", password_file=secret) as live,
    ):
        wait_for(lambda: "refused the login" in caplog.text)
        assert not live.gateway.problem and not live.gateway.is_ready
        secret.write_bytes(b"\xef\xbb\xbfright horse\r\n")
        live.wait_until_ready()
        assert live.connection.protocol == V5
    assert "horse" not in caplog.text


def test_overlapping_filters_give_each_message_once(tmp_path, broker, url):
    filters = ("campus/+/1/#", "campus/a/#", "campus/a/2/+", "campus/a/#")
    with GatewayThread(url, tmp_path / "data", topic=filters) as live:
        send(broker, range(30), "campus/b/1/x")
        send(broker, [40, 40], "campus/a/1/x")
        send(broker, [41], "campus/a/2/x")
        send(broker, [42], "campus/b/2/x")
        send(broker, [43], "campus/b/1/x")
        live.wait_for_value(43)
    assert stored_values(live.data_dir) == [*range(30), 40, 40, 41, 43]
    assert not logged(live.data_dir, Loss)


def test_a_filter_removed_from_the_settings_is_unsubscribed(tmp_path, broker, url):
    with GatewayThread(url, tmp_path / "data", topic=("old/#", "campus/a/#")):
        pass
    send(broker, [1], ROOM)
    with GatewayThread(url, tmp_path / "data", topic=("campus/+/1/#", "campus/a/#")) as live:
        send(broker, [2], "old/x")
        send(broker, [3], ROOM)
        live.wait_for_value(3)
    assert stored_values(live.data_dir) == [1, 3]


def test_a_subscription_that_the_acl_keeps_silent_is_named(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(unheard, "PATIENCE", 0.3)
    acl = tmp_path / "acl"
    acl.write_text("topic write campus/#\ntopic readwrite quadwatch/#\n")
    with (
        Mosquitto(tmp_path / "broker", f"{OPEN}acl_file {acl}") as broker,
        GatewayThread(broker.url, tmp_path / "data", topic=("campus/#",)) as live,
    ):
        send(broker, [1])
        wait_for(lambda: "Nothing has arrived on campus/#" in caplog.text)
    assert "ACL" in caplog.text and stored_values(live.data_dir) == []


def test_an_alert_that_the_acl_refuses_is_kept_until_it_is_allowed(tmp_path, caplog):
    acl = tmp_path / "acl"
    acl.write_text("topic readwrite campus/#\ntopic read quadwatch/#\n")
    broker = Mosquitto(tmp_path / "broker", f"{OPEN}acl_file {acl}")
    with broker, GatewayThread(broker.url, tmp_path / "data", hard_limits=LIMIT) as live, Peer(broker.port) as peer:
        peer.publish(ROOM, {"co2": 9000})
        wait_for(lambda: live.alerts and "The broker refused a message" in caplog.text)
    acl.write_text("topic readwrite #\n")
    with broker, Peer(broker.port) as peer, live:
        wait_for(lambda: any(alert["kind"] == "limit" for alert in peer.alerts()))


def test_a_retained_message_is_old_state_not_an_event(tmp_path, broker, peer, url):
    peer.publish(ROOM, {"co2": 9000}, retain=True)
    for value in (1, 2):
        with GatewayThread(url, tmp_path / "data", hard_limits=LIMIT) as live:
            peer.publish("campus/a/2/climate", {"co2": value}, retain=value == 2)
            live.wait_for_value(value)
        assert not live.alerts
    entries = logged(live.data_dir)
    assert {(entry.rows[0].value, entry.retain) for entry in entries} == {(9000, True), (1, False), (2, False)}
    assert url != broker.url or len(entries) == 3  # MQTT 5 does not even send it again


def test_a_payload_of_many_reads_is_refused_and_the_next_is_stored(tmp_path, broker):
    with GatewayThread(broker.url, tmp_path / "data") as live, Blaster(broker.port) as blaster:
        blaster.send([(ROOM, '{"a": "' + "x" * 20_000_000), (ROOM, '{"n": 1}')])
        live.wait_for_value(1)
        wait_for(lambda: live.metric("messages_rejected_total") == 1)
