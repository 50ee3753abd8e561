"""Listens to a broker, publishing nothing and leaving no session behind."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.rows import Message
from quadwatch.ingest.mqtt.client import V311, configured_client, visitor_id
from quadwatch.ingest.mqtt.refusals import explain_error, explain_refusal, how_to_subscribe
from quadwatch.settings.broker import BrokerSettings, broker_address

log = logging.getLogger(__name__)

ANSWER_TIME = 10.0
WAIT, RETRY_AFTER = 0.1, 1.0


class Tap:
    def __init__(self, settings: BrokerSettings) -> None:
        self._settings = settings
        self._client = configured_client(settings, visitor_id(settings, "t"), V311, False)
        self._client.on_connect, self._client.on_subscribe = self._connected, self._subscribed
        self._client.on_message = self._received
        self._messages: list[Message] = []
        self._refusal: str | None = None
        self._since: float | None = None

    @property
    def seconds(self) -> float:
        """Since the first subscription."""
        return 0.0 if self._since is None else time.monotonic() - self._since

    def listen(self, is_done: Callable[[], bool]) -> Iterator[list[Message]]:
        """What has come, at least ten times a second. The first connection must work; a lost one is made again."""
        self._start()
        try:
            while not is_done():
                if self._client.loop(WAIT):
                    self._reconnect()
                messages, self._messages = self._messages, []
                yield messages
        finally:
            self._client.disconnect()

    def _start(self) -> None:
        host, port, _ = broker_address(self._settings.broker)
        deadline = time.monotonic() + ANSWER_TIME
        try:
            self._client.connect(host, port, keepalive=30)
            while self._since is None and not self._refusal and time.monotonic() < deadline:
                if self._client.loop(WAIT):
                    break
        except (OSError, UnicodeError) as error:
            raise QuadwatchError(f"cannot connect to {self._settings.broker}: {explain_error(error)}") from None
        if self._since is None:
            raise QuadwatchError(f"{self._settings.broker} {self._refusal or 'does not answer as an MQTT broker'}")

    def _reconnect(self) -> None:
        if self._refusal is None:
            self._refusal = "closed the connection"
            log.warning("Lost %s. Messages are missed until it is back.", self._settings.broker)
        time.sleep(RETRY_AFTER)
        with suppress(OSError):
            self._client.reconnect()

    def _connected(self, client: Client, _: Any, __: Any, reason: ReasonCode, ___: Any) -> None:
        if reason.is_failure:
            self._refusal = str(explain_refusal(reason))
        else:
            client.subscribe([(topic, 1) for topic in self._settings.topic])

    def _subscribed(self, _: Client, __: Any, ___: int, reasons: list[ReasonCode], ____: Any) -> None:
        refused = [topic for topic, reason in zip(self._settings.topic, reasons, strict=False) if reason.is_failure]
        if refused:
            advice = how_to_subscribe(refused[0], self._settings.username)
            self._refusal = f"refused the subscription to {', '.join(refused)}. {advice}"
        else:
            self._refusal = None
            self._since = self._since or time.monotonic()
            log.info("Listening to %s", self._settings.broker)

    def _received(self, _: Client, __: Any, packet: MQTTMessage) -> None:
        topic = packet._topic.decode(errors="replace")  # the public property raises on a topic that is not UTF-8
        self._messages.append(Message(time.time(), topic, bytes(packet.payload), bool(packet.retain)))
