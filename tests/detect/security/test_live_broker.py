"""A gateway beside its own Mosquitto, with the shipped settings. Minutes pass by moving the gateway's clock."""

import socket
import struct
import time
from contextlib import ExitStack
from itertools import count

import pytest

from quadwatch.domain.broker import BROKER
from quadwatch.domain.events import Tick
from quadwatch.domain.times import MINUTE
from quadwatch.runtime.clock import Clock
from support.shipped import ShippedMosquitto
from support.threaded import GatewayThread, logged
from support.traffic import opened

ACCEPTED, REFUSED = 0, 5


def field(text):
    return struct.pack("!H", len(text.encode())) + text.encode()


def packet(kind, body):
    size = len(body)
    return bytes([kind, size] if size < 128 else [kind, size % 128 | 128, size // 128]) + body


class Campus:
    def __init__(self, folder, stack):
        self._stack, self._skipped, self._markers = stack, 0.0, count(7_000)
        self.broker = ShippedMosquitto(folder / "broker")
        self.device = self.broker.add("dev")
        stack.enter_context(self.broker)
        gateway = GatewayThread(self.broker.url, folder / "data", clock=self._clock, **self.broker.settings())
        self.gateway = stack.enter_context(gateway)
        self.speaker = self.connect("speaker")

    def connect(self, client_id, login=None, answer=ACCEPTED):
        link = self._stack.enter_context(socket.create_connection(("127.0.0.1", self.broker.port), 60))
        names = b"".join(map(field, (client_id, *(login or self.device))))
        link.sendall(packet(0x10, field("MQTT") + b"\x04\xc2\x00\x00" + names))
        assert link.recv(4)[3] == answer
        return link

    def hang_up(self, link):
        """Returns once the broker has noticed."""
        link.shutdown(socket.SHUT_WR)
        assert link.recv(1) == b""
        link.close()

    def publish(self, name, payload):
        self.speaker.sendall(packet(0x30, field(f"campus/dev/{name}") + payload.encode()))

    def wait_minutes(self, minutes):
        self.publish("marker", str(marker := next(self._markers)))
        self.gateway.wait_for_value(marker)
        self._skipped += minutes * MINUTE
        self.gateway.send(Tick(self.gateway.clock.now()))

    def incidents(self):
        self.wait_minutes(6)
        assert not self.gateway.pipeline.detectors.failures
        return [each.kind for each in opened(self.gateway.alerts) if each.category == "security"]

    def _clock(self, not_before):
        return Clock(not_before, lambda: time.time() + self._skipped, lambda: time.monotonic() + self._skipped)


@pytest.fixture
def campus(tmp_path):
    with ExitStack() as stack:
        yield Campus(tmp_path, stack)


def refused_logins(campus):
    for _ in range(60):
        campus.connect("guess", ("dev", "wrong"), REFUSED).close()


def new_login(campus):
    login = campus.broker.add("sleeper")
    for _ in range(22):
        campus.hang_up(campus.connect("sleeper", login))
    campus.connect("tool", login)


def id_clash(campus):
    for _ in range(8):
        campus.connect("twin")


def reconnecting(campus):
    for _ in range(50):
        campus.hang_up(campus.connect("restless"))


def idle_connections(campus):
    for number in range(200):
        campus.connect(f"idle{number}")


def topic_spray(campus):
    for number in range(1_200):
        campus.publish(f"spray/{number}", "words that are no reading at all")


def malformed(campus):
    for _ in range(60):
        campus.publish("air", '{"co2": ')


@pytest.mark.parametrize(
    "trouble", [refused_logins, new_login, id_clash, reconnecting, idle_connections, topic_spray, malformed]
)
def test_each_kind_is_one_incident(campus, trouble):
    campus.wait_minutes(70)
    trouble(campus)
    assert campus.incidents() == [trouble.__name__]


def test_500_devices_that_reconnect_together_are_none(campus):
    links = [campus.connect(f"device{number}") for number in range(500)]
    campus.wait_minutes(70)
    for link in links:
        link.close()
    for number in range(500):
        campus.connect(f"device{number}")
    assert campus.incidents() == []
    rows = [entry.rows[0] for entry in logged(campus.gateway.data_dir, with_broker=True) if entry.device == BROKER]
    assert sum((row.activity, row.principal) == ("connect", "dev") for row in rows) == 1_001
    assert campus.gateway.metric("messages_received_total") == 2 and BROKER not in campus.gateway.pipeline.site.devices
