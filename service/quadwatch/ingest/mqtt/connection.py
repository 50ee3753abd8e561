"""A persistent session, driven from the caller's own loop.

paho's thread is not used: an exception would end it unseen, and a second thread doubles the cost of a message.
"""

import logging
import select
import socket
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from paho.mqtt.client import Client, ConnectFlags, DisconnectFlags
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from quadwatch.domain.errors import UsageError
from quadwatch.ingest.mqtt.client import V5 as V5
from quadwatch.ingest.mqtt.client import V311 as V311
from quadwatch.ingest.mqtt.client import build
from quadwatch.ingest.mqtt.client import configured_client as configured_client
from quadwatch.ingest.mqtt.filters import Filters, covers, identifier
from quadwatch.ingest.mqtt.neighbours import ANNOUNCEMENTS, ROOT
from quadwatch.ingest.mqtt.wire import BulkClient, Packet
from quadwatch.settings.broker import BrokerSettings, broker_address

log = logging.getLogger(__name__)

RECEIVE_MAXIMUM = 2_000
SESSION_EXPIRY = 7 * 86400
KEEPALIVE = 20  # also bounds a TLS handshake, during which the loop waits
ANSWER_TIME = 3.0  # some brokers never answer an MQTT 5 connect
LONGEST_RETRY = 5.0
BATCH_MESSAGES, BATCH_TIME = 500, 0.02
LINGER = 0.002  # a batch ends when the socket is idle this long, as it is when the broker's window is full
MAX_UNCONFIRMED = 200


@dataclass
class Batch:
    """What happened in one call of `receive`, in this order."""

    session_present: bool | None = None  # set if the connection came up
    packets: list[Packet] = field(default_factory=list)
    went_down: bool = False


class Connection:
    def __init__(self, settings: BrokerSettings, client_id: str, filters: Filters) -> None:
        self._settings, self.client_id, self._filters = settings, client_id, filters
        self._status_topic = f"{settings.prefix}/status"
        self.protocol = V5
        self._client: BulkClient | None = None
        self._batch = Batch()
        self._unconfirmed: dict[int, tuple[int, str]] = {}  # by packet id: the token and topic of a publication
        self._unanswered: dict[int, str] = {}  # by packet id: a filter being subscribed or unsubscribed
        self._failures, self._retry_at, self._answer_by = 0, 0.0, 0.0
        self._reason = self._told = ""  # what the broker said before it hung up; the last problem logged
        self._refused_filter = self._refused_publication = False
        self.connected, self.connects = False, 0
        self.delivered: list[int] = []  # tokens that the broker has confirmed, for the caller to take
        build(Client, settings, client_id, V5, True)  # bad files should stop the start

    @property
    def subscribed(self) -> bool:
        return self.connected and not self._unanswered and not self._refused_filter

    @property
    def room(self) -> int:
        """How many more publications it will take now."""
        return MAX_UNCONFIRMED - len(self._unconfirmed) if self.connected else 0

    @property
    def is_sending(self) -> bool:
        return bool(self._unconfirmed)

    def receive(self, timeout: float) -> Batch:
        """Wait for messages. Acknowledge the batch before asking for the next."""
        batch = self._batch = Batch()
        if client := self._client or self._connect(timeout):
            try:
                is_open = self._drain(client, timeout) and not client.loop_misc()
            except OSError as error:
                is_open, self._reason = False, self._reason or str(error)
            was_connected = self.connected
            if not is_open or (not self.connected and time.monotonic() > self._answer_by):
                self._failed()
            batch.went_down = was_connected and not self.connected
        return batch

    def acknowledge(self, batch: Batch) -> None:
        """Nothing, once the batch's connection is gone: in another, its ids would acknowledge other messages."""
        if self._client and batch is self._batch and (ids := [packet[1] for packet in batch.packets if packet[1]]):
            self._client.acknowledge(ids)

    def publish(self, topic: str, payload: bytes, retain: bool, token: int) -> None:
        if self._client:
            try:
                self._unconfirmed[self._client.publish(topic, payload, 1, retain).mid] = token, topic
            except ValueError as error:  # it would block the outbox for ever
                log.error("Cannot publish on %.200s: %s", topic, error)
                self.delivered.append(token)

    def drop(self) -> None:
        """Hang up without a word, so that the broker publishes the last will. `receive` connects again."""
        if self._client and (sock := self._client.socket()):
            with suppress(OSError):
                sock.close()
        self._client, self.connected = None, False
        self._unconfirmed.clear()
        self._unanswered.clear()

    def close(self) -> None:
        if self._client and self.connected:
            self._client.publish(self._status_topic, b"offline", 0, True)
            self._client.disconnect()
        self.drop()

    def _connect(self, timeout: float) -> BulkClient | None:
        if (wait := self._retry_at - time.monotonic()) > 0:
            time.sleep(min(wait, timeout))
            return None
        host, port, _ = broker_address(self._settings.broker)
        options: dict[str, Any] = {}
        if self.protocol == V5:
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.SessionExpiryInterval, properties.ReceiveMaximum = SESSION_EXPIRY, RECEIVE_MAXIMUM
            options = {"clean_start": False, "properties": properties}
        try:
            client = build(BulkClient, self._settings, self.client_id, self.protocol, True)
            client.on_connect, client.on_disconnect = self._connected, self._disconnected
            client.on_subscribe, client.on_unsubscribe = self._subscribed, self._unsubscribed
            client.on_publish = self._published
            client.will_set(self._status_topic, b"offline", 1, True)
            client.connect(host, port, KEEPALIVE, **options)
            if isinstance(sock := client.socket(), socket.socket):  # an alert must not wait behind acknowledgements
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        except (OSError, UnicodeError, UsageError) as error:
            self._retry_later(str(error))
            return None
        self._client, self._answer_by, self._reason = client, time.monotonic() + ANSWER_TIME, ""
        return client

    def _drain(self, client: BulkClient, timeout: float) -> bool:
        """Answers whether the connection is still open."""
        deadline, packets = None, self._batch.packets
        while (sock := client.socket()) and len(packets) < BATCH_MESSAGES:
            if client.want_write() and client.loop_write():
                return False
            if not select.select([sock], [], [], LINGER if deadline else timeout)[0]:
                break
            if client.read(packets):
                return False
            deadline = deadline or time.monotonic() + BATCH_TIME
            if time.monotonic() > deadline:
                break
        return client.socket() is not None

    def _failed(self) -> None:
        was_connected = self.connected
        self.drop()
        if not was_connected and self.protocol == V5 and not self._reason.startswith("it refused"):
            self.protocol = V311  # at once, and for this one attempt
        else:
            otherwise = "the connection was lost" if was_connected else "it does not answer as an MQTT broker"
            self._retry_later(self._reason or otherwise)

    def _retry_later(self, why: str) -> None:
        if why != self._told:
            self._told = why
            log.warning("No connection to %s: %s. Trying again.", self._settings.broker, why)
        self._retry_at = time.monotonic() + min(0.05 * 2**self._failures, LONGEST_RETRY)
        self.protocol, self._failures = V5, min(self._failures + 1, 10)

    def _connected(
        self, client: Client, _: Any, flags: ConnectFlags, reason: ReasonCode, properties: Properties | None
    ) -> None:
        if reason.is_failure:
            if reason != "Unsupported protocol version":
                self._reason = f"it refused the login ({reason}); check QUADWATCH_USERNAME and QUADWATCH_PASSWORD"
            return
        log.info("Connected to %s with MQTT %s", self._settings.broker, "5" if self.protocol == V5 else "3.1.1")
        self.connected, self._told, self._batch.session_present = True, "", flags.session_present
        self._refused_filter = self._refused_publication = False
        self.connects += 1
        self._subscribe(client, getattr(properties, "SubscriptionIdentifierAvailable", True))
        client.publish(self._status_topic, b"online", 1, True)
        if not self._status_topic.startswith(ROOT):
            client.publish(ANNOUNCEMENTS + self.client_id, self._settings.prefix, 1, True)

    def _subscribe(self, client: Client, has_identifiers: bool) -> None:
        filters, announcements = self._filters, f"{ANNOUNCEMENTS}+"
        if not any(covers(one, announcements) for one in filters.current):
            client.subscribe(announcements, 0)  # first, so that they come before the neighbours' retained topics
        for one in filters.current:
            if self.protocol == V5:
                properties = Properties(PacketTypes.SUBSCRIBE)  # type: ignore[no-untyped-call]
                if filters.overlap and has_identifiers:
                    properties.SubscriptionIdentifier = identifier(one)
                options = SubscribeOptions(1, noLocal=True, retainHandling=SubscribeOptions.RETAIN_SEND_IF_NEW_SUB)
                _, packet_id = client.subscribe(one, options=options, properties=properties)
            else:
                _, packet_id = client.subscribe(one, 1)
            self._unanswered[packet_id or 0] = one
        for one in filters.removed:
            self._unanswered[client.unsubscribe(one)[1] or 0] = one

    def _subscribed(
        self, _: Client, __: Any, packet_id: int, reasons: list[ReasonCode], ___: Properties | None
    ) -> None:
        self._failures = 0
        if (one := self._unanswered.pop(packet_id, None)) and reasons[0].is_failure:
            self._refused_filter = True
            log.error("The broker refused the subscription to %s (%s). Check its ACL, or --topic.", one, reasons[0])

    def _unsubscribed(self, _: Client, __: Any, packet_id: int, ___: list[ReasonCode], ____: Properties | None) -> None:
        self._unanswered.pop(packet_id, None)

    def _published(self, _: Client, __: Any, packet_id: int, reason: ReasonCode, ___: Properties | None) -> None:
        token, topic = self._unconfirmed.pop(packet_id, (None, self._status_topic))
        if not reason.is_failure:
            self.delivered += [] if token is None else [token]
        elif not self._refused_publication:
            self._refused_publication = True
            log.error(
                "The broker refused a message on %s (%s). Let this login write below %s/. "
                "Refused alerts are sent again at the next connection.",
                *(topic, reason, self._settings.prefix),
            )

    def _disconnected(self, _: Client, __: Any, flags: DisconnectFlags, reason: ReasonCode, ___: Any) -> None:
        if flags.is_disconnect_packet_from_server:
            self._reason = f"it hung up ({reason})"
