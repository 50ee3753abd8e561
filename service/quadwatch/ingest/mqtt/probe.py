"""A short visit to the broker with the gateway's login, to find out what works. It leaves no session behind."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Self

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.rows import Message
from quadwatch.ingest.mqtt.client import V5, V311, configured_client, visitor_id
from quadwatch.ingest.mqtt.limits import Limits
from quadwatch.ingest.mqtt.refusals import WRONG_VERSION, explain_refusal
from quadwatch.settings.broker import BrokerSettings, broker_address

ANSWER_TIME = 5.0
MAX_KEPT = 1_000


class Unreachable(QuadwatchError):
    """No MQTT broker answers. The cause, if any, is the socket's error."""


class Denied(QuadwatchError):
    """The broker answers, and says no."""

    def __init__(self, message: str, advice: str | None = None) -> None:
        super().__init__(message)
        self.advice = advice


class Probe:
    def __init__(self, settings: BrokerSettings) -> None:
        self._settings = settings
        self._answers: dict[int, list[ReasonCode]] = {}  # by packet id; 0 is the connection's
        self.protocol, self.limits = V5, Limits()
        self.live: list[Message] = []
        self.retained = 0
        self.counters: dict[str, bytes] = {}  # what the broker retains on $SYS

    def __enter__(self) -> Self:
        for self.protocol in (V5, V311):
            self._client = self._open()
            self.wait(lambda: 0 in self._answers, ANSWER_TIME)
            reason = self._answers.pop(0, [None])[0]
            if reason is not None and not reason.is_failure:
                return self
            self.__exit__()
            if reason is not None and reason != WRONG_VERSION:
                refusal = explain_refusal(reason)
                raise Denied(f"the broker {refusal.what}", refusal.advice)
        raise Unreachable("the port is open, but nothing there answers as an MQTT broker")

    def __exit__(self, *_: object) -> None:
        self._client.disconnect()
        if sock := self._client.socket():
            with suppress(OSError):
                sock.close()

    def subscribe(self, filters: Iterable[str]) -> None:
        for topic in filters:
            self._expect(self._client.subscribe(topic, 0)[1], f"the subscription to {topic}")

    def publish(self, topic: str, payload: bytes) -> None:
        """Only an MQTT 5 broker can say that it refuses; an older one drops the message."""
        self._expect(self._client.publish(topic, payload, self.limits.qos).mid, f"a message on {topic}")

    def wait(self, is_done: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        with suppress(OSError):
            while not is_done() and time.monotonic() < deadline and not self._client.loop(0.05):
                pass
        return bool(is_done())

    def _expect(self, packet_id: int | None, what: str) -> None:
        if packet_id is None or not self.wait(lambda: packet_id in self._answers, ANSWER_TIME):
            raise Denied(f"the broker did not acknowledge {what}")
        if (reason := self._answers.pop(packet_id)[0]).is_failure:
            raise Denied(f"the broker refused {what}: {reason}")

    def _open(self) -> Client:
        client = configured_client(self._settings, visitor_id(self._settings, "p"), self.protocol, False)
        client.on_connect = self._connected
        client.on_subscribe = lambda _, __, packet_id, reasons, ___: self._answers.update({packet_id: reasons})
        client.on_publish = lambda _, __, packet_id, reason, ___: self._answers.update({packet_id: [reason]})
        client.on_message = self._received
        host, port, _ = broker_address(self._settings.broker)
        try:
            client.connect(host, port, keepalive=10)  # it also bounds the TLS handshake
        except (OSError, UnicodeError) as error:
            raise Unreachable(f"cannot connect to {self._settings.broker}: {error}") from error
        return client

    def _connected(self, _: Client, __: Any, ___: Any, reason: ReasonCode, properties: Properties | None) -> None:
        self._answers[0], self.limits = [reason], Limits.of(properties)

    def _received(self, _: Client, __: Any, packet: MQTTMessage) -> None:
        if packet.retain:
            self.retained += 1
            if packet._topic.startswith(b"$SYS/") and len(self.counters) < MAX_KEPT:
                self.counters[packet._topic.decode(errors="replace")] = bytes(packet.payload)
        else:
            self.live.append(Message(time.time(), packet._topic.decode(errors="replace"), bytes(packet.payload)))
            del self.live[:-MAX_KEPT]
