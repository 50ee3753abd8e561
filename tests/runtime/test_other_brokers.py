"""Delivery, restarts and alerts on real brokers. Each is started once, so each test keeps to topics of its own."""

import json
import secrets
import time

import pytest

from quadwatch.domain.events import Loss
from quadwatch.ingest.mqtt import outgoing
from quadwatch.operations.doctor.checkup import checks
from quadwatch.runtime.engine import Engine
from quadwatch.settings import Settings
from support import kills
from support.blaster import send
from support.console import repeating
from support.other_brokers import PASSWORD, READER, Nats, RabbitMq
from support.processes import GatewayProcess, Peer, wait_for
from support.threaded import LIMIT, GatewayThread, logged, stored_values

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=[RabbitMq, Nats])
def broker(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("broker")) as running:
        yield running


@pytest.fixture
def site():
    return f"site{secrets.token_hex(4)}"


def gateway(broker, tmp_path, site, url=None, **settings):
    own = {"topic": (f"{site}/#",), "prefix": f"quadwatch/{site}", "hard_limits": LIMIT}
    return GatewayThread(url or broker.url, tmp_path / "data", **own | settings)


@pytest.mark.parametrize("transport", ["tcp", "websockets"])
def test_messages_are_stored_and_an_alert_is_published(broker, tmp_path, site, transport):
    url = None if transport == "tcp" else f"ws://127.0.0.1:{broker.websocket_port}{broker.websocket_path}"
    room = f"{site}/a/1/climate"
    with Peer(broker.port, f"quadwatch/{site}/#") as peer, gateway(broker, tmp_path, site, url, topic=("#",)) as live:
        send(broker, range(1000), room)
        peer.publish(room, {"co2": 9000})
        alert = wait_for(lambda: [alert for alert in peer.alerts() if alert["kind"] == "limit"])[0]
        assert alert["devices"] == [room]
        # NATS repeats what a slow machine does not acknowledge in time.
        assert list(dict.fromkeys(stored_values(live.data_dir))) == [*range(1000), 9000]
        wait_for(lambda: live.metric("messages_received_total") == len(stored_values(live.data_dir)))
        assert (live.connection.connects, list(live.connection.problems)) == (1, [])
        with Peer(broker.port, f"quadwatch/{site}/active/{alert['id']}") as late:
            assert json.loads(wait_for(lambda: late.received)[0][1])["status"] == "firing"


def test_restarts_lose_nothing_and_report_no_loss(broker, tmp_path, site):
    live, room, sent = gateway(broker, tmp_path, site), f"{site}/a/1/climate", []
    for count in (5_000, 30, 30):  # past the ids that a broker might be reusing, and short of them
        with live:
            send(broker, values := range(len(sent), len(sent) + count), room)
            sent.extend(values)
            wait_for(lambda: set(stored_values(live.data_dir)) == set(sent), what="every message")
        send(broker, values := range(len(sent), len(sent) + 30), room)
        sent.extend(values)
    assert not logged(live.data_dir, Loss)


def test_kills_under_load_lose_nothing_and_announce_each_fault_once(broker, tmp_path):
    env = {"QUADWATCH_HARD_LIMITS": json.dumps(LIMIT)}
    process = GatewayProcess(broker.url, tmp_path / "data", "--topic", "load/#", env=env)

    def kill():
        process.kill()
        time.sleep(broker.redelivers_after)  # so that what was in flight comes before the run's last message

    try:
        totals, wrong = kills.survive(broker.port, process.data_dir, process.start, kill, 3)
    finally:
        process.stop()
    assert wrong.pop("stored twice") <= 3 * 1024  # at most what was in flight at each kill
    assert not any(wrong.values()), wrong
    assert totals["messages"] > 500


def test_a_login_that_may_not_publish_listens_without_a_storm_of_connections(broker, tmp_path, site, monkeypatch):
    monkeypatch.setattr(outgoing, "CONFIRM_TIME", 0.5)
    with gateway(broker, tmp_path, site, username=READER, password=PASSWORD) as live:
        if isinstance(broker, RabbitMq):  # NATS acknowledges what it refuses, so there is nothing to notice
            wait_for(lambda: "only listens" in " ".join(live.connection.problems) and live.gateway.is_ready)
        with Peer(broker.port) as peer:
            peer.publish(f"{site}/a/1/climate", {"co2": 9000})
        wait_for(lambda: live.alerts)
        send(broker, range(100), f"{site}/a/1/climate")
        live.wait_for_value(99)
        assert live.connection.connects <= 4
    assert live.alerts[0].kind == "limit" and not logged(live.data_dir, Loss)


def test_what_a_client_publishes_as_the_brokers_log_is_left_out(broker, tmp_path, site, monkeypatch, caplog):
    items, process = [], Engine.process
    monkeypatch.setattr(Engine, "process", lambda engine, batch, *_: process(engine, items.extend(batch) or batch))
    with gateway(broker, tmp_path, site, topic=("#", "$SYS/#")) as live, Peer(broker.port) as peer:
        peer.publish("$SYS/broker/log/N", "1: Client x disconnected, not authorised.")
        peer.publish(f"{site}/a/1/climate", "7")
        live.wait_for_value(7)
        wait_for(lambda: not live.connection.is_sending, what="the broker's answer to the probe")
        peer.publish("$SYS/broker/log/N", "2: Client x disconnected, not authorised.")
        peer.publish(f"{site}/a/1/climate", "8")
        live.wait_for_value(8)
    assert not [item for item in items if getattr(item, "topic", "").startswith("$SYS")]
    assert ("lets clients publish below $SYS" in caplog.text) == isinstance(broker, RabbitMq)  # NATS has no MQTT 5


def test_the_doctor_finds_nothing_wrong(broker, tmp_path, site):
    settings = Settings(broker=broker.url, data_dir=tmp_path, topic=(f"{site}/#",))
    with repeating(lambda: send(broker, range(20), f"{site}/a/1/climate"), 0.2):
        results = {check.name: check.result for check in checks(settings, 60)}
    assert [results[name] for name in ("broker", "login", "messages", "alerts", "log")] == [*["ok"] * 4, "skipped"]
