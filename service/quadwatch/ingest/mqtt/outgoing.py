"""The publications of one connection: within the broker's limits, and each followed until it is confirmed."""

import logging
import time
from collections import deque
from typing import NamedTuple

from paho.mqtt.client import Client
from paho.mqtt.reasoncodes import ReasonCode

from quadwatch.ingest.mqtt.limits import Limits

log = logging.getLogger(__name__)

MAX_UNCONFIRMED = 200
CONFIRM_TIME = 30.0  # seconds


class Sending(NamedTuple):
    topic: str
    payload: bytes
    retain: bool
    token: int | None = None  # by which the caller knows it


class Outgoing:
    def __init__(self, client: Client, limits: Limits, delivered: list[int]) -> None:
        self._client, self._limits, self._delivered = client, limits, delivered
        self._waiting: deque[Sending] = deque()
        self.unconfirmed: dict[int, Sending] = {}  # by packet id
        self.refused: dict[str, str] = {}  # the reason, by topic
        self._progress_at = 0.0

    @property
    def is_ignored(self) -> bool:
        """RabbitMQ 3.10 neither confirms nor hangs up when a login may not publish."""
        return bool(self.unconfirmed) and time.monotonic() - self._progress_at > CONFIRM_TIME

    @property
    def room(self) -> int:
        return min(MAX_UNCONFIRMED, self._limits.window) - len(self.unconfirmed) - len(self._waiting)

    def add(self, sending: Sending) -> None:
        """One on a refused topic is left out. It would overtake the refused one, which is tried again later."""
        if sending.topic not in self.refused:
            self._waiting.append(sending)
            self.send()

    def send(self) -> None:
        while self._waiting and len(self.unconfirmed) < self._limits.window:
            sending = self._waiting.popleft()
            try:
                self._publish(sending)
            except ValueError as error:  # it would block the outbox for ever
                log.error("Cannot publish on %.200s: %s", sending.topic, error)
                self._done(sending)

    def confirm(self, packet_id: int, reason: ReasonCode) -> None:
        if sending := self.unconfirmed.pop(packet_id, None):
            self._progress_at = time.monotonic()
            if reason.is_failure:
                self.refused[sending.topic] = str(reason)
            else:
                self._done(sending)

    def _publish(self, sending: Sending) -> None:
        limits = self._limits
        if len(sending.payload) > limits.payload_bytes(sending.topic):
            raise ValueError(f"the broker takes no packet above {limits.packet_bytes} bytes")
        sent = self._client.publish(sending.topic, sending.payload, limits.qos, sending.retain and limits.retains)
        if limits.qos:
            if not self.unconfirmed:
                self._progress_at = time.monotonic()
            self.unconfirmed[sent.mid] = sending
        elif not sent.rc:
            self._done(sending)

    def _done(self, sending: Sending) -> None:
        if sending.token is not None:
            self._delivered.append(sending.token)
