"""A persistent session, driven from the caller's own loop.

paho's thread is not used: an exception would end it unseen, and a second thread doubles the cost of a message.
"""

import logging
import select
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from zlib import crc32

from paho.mqtt.client import Client, ConnectFlags, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from quadwatch.domain.errors import UsageError
from quadwatch.domain.rows import Message
from quadwatch.settings.broker import BrokerSettings, broker_address

log = logging.getLogger(__name__)

V5, V311 = MQTTProtocolVersion.MQTTv5, MQTTProtocolVersion.MQTTv311
RECEIVE_MAXIMUM = 2_000
SESSION_EXPIRY = 7 * 86400
ANSWER_TIME = 3.0  # some brokers never answer an MQTT 5 connect
LONGEST_RETRY = 5.0
BATCH_MESSAGES, BATCH_TIME = 500, 0.02
LINGER = 0.002  # a batch ends when the socket is idle this long, as it is when the broker's window is full


@dataclass
class Batch:
    messages: list[Message] = field(default_factory=list)
    packet_ids: list[int] = field(default_factory=list)  # to acknowledge
    redelivered: list[Message] = field(default_factory=list)  # those of the messages that the broker marked so


def configured_client(
    settings: BrokerSettings, client_id: str, protocol: MQTTProtocolVersion, persistent: bool
) -> Client:
    """A client with the login and TLS of the settings, not yet connected."""
    clean = None if protocol == V5 else not persistent
    client = Client(
        CallbackAPIVersion.VERSION2,
        client_id,
        clean,
        protocol=protocol,
        reconnect_on_failure=False,
        manual_ack=persistent,
    )
    if settings.username:
        client.username_pw_set(settings.username, settings.password.get_secret_value() if settings.password else None)
    if broker_address(settings.broker).tls:
        try:
            context = ssl.create_default_context(cafile=settings.ca_file)
            if settings.cert_file:
                context.load_cert_chain(settings.cert_file, settings.key_file)
        except OSError as error:
            raise UsageError(f"cannot use ca_file, cert_file or key_file: {error}") from None
        client.tls_set_context(context)
    return client


class Connection:
    def __init__(
        self,
        settings: BrokerSettings,
        client_id: str,
        on_up: Callable[[bool], None],
        on_down: Callable[[], None],
        on_delivered: Callable[[int], None],
    ) -> None:
        """`on_up` is told whether the broker still had the session; `on_delivered` gets a `publish` token."""
        self._settings, self._client_id = settings, client_id
        self._on_up, self._on_down, self._on_delivered = on_up, on_down, on_delivered
        self._status_topic = f"{settings.prefix}/status"
        self._protocol = V5
        self._client: Client | None = None
        self._batch = Batch()
        self._tokens: dict[int, int] = {}
        self._failures, self._retry_at, self._answer_by, self._problem = 0, 0.0, 0.0, ""
        self.connected = self.subscribed = False
        configured_client(settings, client_id, V5, True)  # bad TLS files should stop the start

    def receive(self, timeout: float) -> Batch:
        """Wait for messages. Acknowledge the batch before asking for the next."""
        batch = self._batch = Batch()
        client = self._client or self._connect(timeout)
        if client is None:
            return batch
        code = self._drain(client, timeout) or client.loop_misc()
        if not self.connected and (code or time.monotonic() > self._answer_by):
            self._protocol = V311 if self._protocol == V5 else V5
            self._drop(
                "the broker did not accept the connection", quietly=self._failures == 0 and self._protocol == V311
            )
        elif code:
            self._drop("the connection was lost")
        return batch

    def acknowledge(self, batch: Batch) -> None:
        if self._client:
            for packet_id in batch.packet_ids:
                self._client.ack(packet_id, 1)

    def publish(self, topic: str, payload: bytes, retain: bool, token: int) -> None:
        if self._client:
            self._tokens[self._client.publish(topic, payload, 1, retain).mid] = token

    def close(self) -> None:
        if self._client and self.connected:
            self._client.publish(self._status_topic, b"offline", 0, True)
            self._client.disconnect()

    def _connect(self, timeout: float) -> Client | None:
        if (wait := self._retry_at - time.monotonic()) > 0:
            time.sleep(min(wait, timeout))
            return None
        client = configured_client(self._settings, self._client_id, self._protocol, True)
        client.on_connect, client.on_subscribe = self._connected, self._subscribed
        client.on_message, client.on_publish = self._received, self._published
        client.will_set(self._status_topic, b"offline", 1, True)
        host, port, _ = broker_address(self._settings.broker)
        options: dict[str, Any] = {}
        if self._protocol == V5:
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.SessionExpiryInterval, properties.ReceiveMaximum = SESSION_EXPIRY, RECEIVE_MAXIMUM
            options = {"clean_start": False, "properties": properties}
        try:
            client.connect(host, port, **options)
        except OSError as error:
            self._drop(str(error))
            return None
        self._client, self._answer_by = client, time.monotonic() + ANSWER_TIME
        return client

    def _drain(self, client: Client, timeout: float) -> MQTTErrorCode:
        deadline = None
        while (sock := client.socket()) and len(self._batch.messages) < BATCH_MESSAGES:
            if client.want_write():
                client.loop_write()
            is_buffered = isinstance(sock, ssl.SSLSocket) and sock.pending()
            if not is_buffered and not select.select([sock], [], [], LINGER if deadline else timeout)[0]:
                break
            if code := client.loop_read():
                return code
            deadline = deadline or time.monotonic() + BATCH_TIME
            if time.monotonic() > deadline:
                break
        return MQTTErrorCode.MQTT_ERR_SUCCESS if client.socket() else MQTTErrorCode.MQTT_ERR_CONN_LOST

    def _drop(self, why: str, quietly: bool = False) -> None:
        if self._client and (sock := self._client.socket()):
            with suppress(OSError):
                sock.close()
        if not quietly and not self._problem:
            self._problem = why
            log.warning("No connection to %s: %s. Trying again.", self._settings.broker, why)
        self._retry_at = time.monotonic() + min(0.05 * 2**self._failures, LONGEST_RETRY)
        self._client, self._failures = None, min(self._failures + 1, 10)
        self._batch.packet_ids.clear()  # in another session they would acknowledge other messages
        self._tokens.clear()
        was_connected, self.connected, self.subscribed = self.connected, False, False
        if was_connected:
            self._on_down()

    def _connected(
        self, client: Client, _: Any, flags: ConnectFlags, reason: ReasonCode, __: Properties | None
    ) -> None:
        if reason.is_failure:
            if reason != "Unsupported protocol version" and self._problem != str(reason):
                self._problem = str(reason)
                log.error(
                    "%s refused the connection: %s. Check QUADWATCH_USERNAME and QUADWATCH_PASSWORD.",
                    self._settings.broker,
                    reason,
                )
            return
        log.info("Connected to %s with MQTT %s", self._settings.broker, "5" if self._protocol == V5 else "3.1.1")
        self.connected, self._failures, self._problem = True, 0, ""
        options = SubscribeOptions(qos=1, noLocal=True, retainHandling=SubscribeOptions.RETAIN_SEND_IF_NEW_SUB)
        if self._protocol == V5:
            client.subscribe([(topic, options) for topic in self._settings.topic])
        else:
            client.subscribe([(topic, 1) for topic in self._settings.topic])
        client.publish(self._status_topic, b"online", 1, True)
        self._on_up(flags.session_present)

    def _subscribed(self, _: Client, __: Any, ___: int, reasons: list[ReasonCode], ____: Properties | None) -> None:
        refused = [topic for topic, reason in zip(self._settings.topic, reasons, strict=False) if reason.is_failure]
        if refused:
            log.error("The broker refused the subscription to %s", ", ".join(refused))
        self.subscribed = not refused

    def _received(self, _: Client, __: Any, packet: MQTTMessage) -> None:
        raw_topic = packet._topic  # the public property raises on a topic that is not UTF-8
        message = Message(time.time(), raw_topic.decode(errors="replace"), bytes(packet.payload), packet.retain)
        self._batch.messages.append(message)
        if packet.qos:
            message.receipt = packet.mid << 32 | crc32(packet.payload, crc32(raw_topic))
            self._batch.packet_ids.append(packet.mid)
            if packet.dup:
                self._batch.redelivered.append(message)

    def _published(self, _: Client, __: Any, packet_id: int, ___: ReasonCode, ____: Properties | None) -> None:
        if (token := self._tokens.pop(packet_id, None)) is not None:
            self._on_delivered(token)
