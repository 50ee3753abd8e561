"""What the gateway makes of a session that is lost, renamed or older than the broker's retained alerts."""

import json
import socket

import pytest

from quadwatch.domain.events import Loss
from quadwatch.runtime.outbox_publisher import shortened
from support.blaster import send
from support.console import repeating, run
from support.processes import Mosquitto, Peer, wait_for
from support.strict_broker import StrictBroker
from support.threaded import LIMIT, GatewayThread, logged

ROOM, OTHER = "campus/a/1/climate", "campus/b/2/climate"


@pytest.mark.parametrize(("connack", "pages"), [(b"", 1), (b"\x11\0\0\0\0", 0)], ids=["unannounced", "announced"])
def test_a_broker_that_keeps_no_session_does_not_page_at_each_connection(tmp_path, connack, pages):
    with StrictBroker(connack=connack) as broker:
        live = GatewayThread(broker.url, tmp_path / "data")
        for _ in range(2):
            with live:
                wait_for(lambda: not live.connection.is_sending)
                broker.client.shutdown(socket.SHUT_RDWR)
                wait_for(lambda: live.connection.connects == 2 and live.gateway.is_ready)
    assert len(logged(live.data_dir, Loss)) == pages
    assert any("did not keep the gateway's session" in each for each in live.connection.problems)


def test_a_new_client_id_is_used_and_is_no_loss(tmp_path, broker):
    for number, client_id in enumerate((None, "watch-1", "watch-1")):
        with GatewayThread(broker.url, tmp_path / "data", client_id=client_id) as live:
            send(broker, [number])
            live.wait_for_value(number)
    assert broker.log().count(" as watch-1 ") == 2
    assert not logged(live.data_dir, Loss)


def test_gateways_with_one_client_id_say_so_and_do_not_blame_the_queue(tmp_path, broker):
    one, other = (GatewayThread(broker.url, tmp_path / name, ready=False, client_id="twin") for name in "ab")

    def causes():
        return [loss.cause for live in (one, other) for loss in logged(live.data_dir, Loss)]

    with one, other, repeating(lambda: send(broker, range(10)), 0.05):
        wait_for(lambda: "another client uses the gateway's client id, twin" in causes())
        wait_for(lambda: one.connection.has_rival and other.connection.has_rival)
    assert not [cause for cause in causes() if "max_queued_messages" in cause]


def test_an_alert_is_shortened_for_a_broker_that_takes_only_small_packets(tmp_path):
    with (
        Mosquitto(tmp_path / "broker", "allow_anonymous true\nmax_packet_size 900") as broker,
        Peer(broker.port) as peer,
        GatewayThread(broker.url, tmp_path / "data", hard_limits=LIMIT) as live,
    ):
        peer.publish(ROOM, {"co2": 9000})
        alert = wait_for(peer.alerts)[0]
        assert (alert["shortened"], alert["devices"], live.connection.connects) == (True, [ROOM], 1)
    assert shortened(b"not an alert", 5) == b"not an alert"


def test_after_a_restore_the_alerts_that_the_backup_lacks_are_resolved_and_cleared(tmp_path, broker, peer):
    def alert_of(device, status):
        return wait_for(lambda: [a for a in peer.alerts() if device in a["devices"] and a["status"] == status])[-1]

    with GatewayThread(broker.url, tmp_path / "data", hard_limits=LIMIT):
        peer.publish(ROOM, {"co2": 9000})
        known = alert_of(ROOM, "firing")
        run("backup", tmp_path / "backup.db", "--data-dir", tmp_path / "data")
        peer.publish(OTHER, {"co2": 9000})
        later = alert_of(OTHER, "firing")
    odd = {"1": b"\xff", "2": b"[]", "3": json.dumps(later | {"id": "3", "kind": "#"}).encode()}
    for name, payload in odd.items():
        peer.publish(f"quadwatch/active/{name}", payload, retain=True)
    run("restore", tmp_path / "backup.db", "--data-dir", tmp_path / "restored")
    with GatewayThread(broker.url, tmp_path / "restored", hard_limits=LIMIT):
        resolved = alert_of(OTHER, "resolved")
        wait_for(lambda: (f"quadwatch/active/{later['id']}", b"") in peer.received)
    assert resolved["id"] == later["id"] and resolved["revision"] > later["revision"]
    assert "backup" in resolved["resolution"]
    with Peer(broker.port, "quadwatch/active/+") as late:
        late.publish("elsewhere", "its acknowledgement comes after the retained messages")
        assert {topic.rpartition("/")[2] for topic, _ in late.received} == {known["id"], *odd}
