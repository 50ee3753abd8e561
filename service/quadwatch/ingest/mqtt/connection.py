"""A persistent session, driven from the caller's own loop.

paho's thread is not used: an exception would end it unseen, and a second thread doubles the cost of a message.

The first attempt asks for everything: MQTT 5, a retained last will, the broker's own topics, and the right to publish.
What the broker turns down is left out of the next attempt, so that the gateway gets as much as that broker gives.
"""

import logging
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import inf
from typing import Any

from paho.mqtt.client import Client, ConnectFlags, DisconnectFlags
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from quadwatch.domain.errors import UsageError
from quadwatch.ingest.mqtt import refusals
from quadwatch.ingest.mqtt.client import V5, V311, build
from quadwatch.ingest.mqtt.filters import Filters
from quadwatch.ingest.mqtt.hang_ups import STEADY_AFTER, HangUps
from quadwatch.ingest.mqtt.limits import Limits
from quadwatch.ingest.mqtt.neighbours import ANNOUNCEMENTS, ROOT
from quadwatch.ingest.mqtt.outgoing import Outgoing, Sending
from quadwatch.ingest.mqtt.problems import Problems
from quadwatch.ingest.mqtt.subscriptions import Request, Subscriptions
from quadwatch.ingest.mqtt.system_topics import PROBE, SystemTopics
from quadwatch.ingest.mqtt.wire import QOS, RETAIN, BulkClient, Packet
from quadwatch.settings.broker import BrokerSettings, broker_address

log = logging.getLogger(__name__)

RECEIVE_MAXIMUM = 2_000
SESSION_EXPIRY = 7 * 86400
KEEPALIVE = 20  # also bounds a TLS handshake, during which the loop waits
ANSWER_TIME = 3.0  # some brokers never answer an MQTT 5 connect
FIRST_RETRY, LONGEST_RETRY = 0.05, 5.0
FIRST_PUBLISH_RETRY, LONGEST_PUBLISH_RETRY = 30.0, 900.0  # after the broker has refused a publication
BATCH_MESSAGES, BATCH_TIME = 1_000, 0.02  # twice as many cost a large site more, as they overflow the cache
LINGER = 0.002  # a batch ends when the socket is idle this long, as it is when the broker's window is full
# Each QoS 0 message that Mosquitto had queued takes a place in the window until the connection ends.
RENEW_AFTER_BACKLOG = RECEIVE_MAXIMUM // 2
NO_ANSWER = "it no longer answers"
CONNECTING, SUBSCRIBING, PUBLISHING, RIVAL = "connecting", "subscribing", "publishing", "rival"  # kinds of problem


@dataclass
class Batch:
    """What happened in one call of `receive`, in this order."""

    session_present: bool | None = None  # set if the connection came up
    packets: list[Packet] = field(default_factory=list)
    went_down: bool = False


@dataclass
class _Attempt:
    """One socket's life."""

    client: BulkClient
    subscriptions: Subscriptions
    has_will: bool
    since: float = field(default_factory=time.monotonic)
    outgoing: Outgoing | None = None  # set once the broker has accepted it
    refusal: ReasonCode | None = None
    farewell: str = ""  # why it ended, if the broker or the system said
    backlog: int = 0  # QoS 0 messages that came before any answer
    is_caught_up: bool = False
    leave_by: float | None = None  # set once the gateway has said goodbye

    def leave(self) -> None:
        """To connect again at once, with no last will published and nothing left unread."""
        self.leave_by = time.monotonic() + ANSWER_TIME
        self.client.say_goodbye()


class Connection:
    def __init__(self, settings: BrokerSettings, client_id: str, filters: Filters) -> None:
        self._settings, self.client_id, self._filters = settings, client_id, filters
        self._status_topic = f"{settings.prefix}/status"
        self.protocol, self.limits, self.problems = V5, Limits(), Problems()
        self.wanted_retained: Sequence[str] = ()  # filters whose retained messages each connection asks for
        self._attempt: _Attempt | None = None
        self._batch, self._hang_ups = Batch(), HangUps()
        self._retry_at, self._retry_after = 0.0, FIRST_RETRY
        self._publish_again_at, self._publish_again_after = inf, FIRST_PUBLISH_RETRY
        self._tries_will, self.system_topics = True, SystemTopics()
        self.connected, self.connects = False, 0
        self.rounds = 0  # when this changes, all that is not confirmed must be published again
        self.delivered: list[int] = []  # tokens that the broker has confirmed, for the caller to take
        build(Client, settings, client_id, V5, True)  # bad files should stop the start

    @property
    def subscribed(self) -> bool:
        attempt = self._attempt
        return self.connected and attempt is not None and attempt.subscriptions.are_made

    @property
    def listens_only(self) -> bool:
        return PUBLISHING in self._hang_ups.culprits

    @property
    def has_rival(self) -> bool:
        return self.problems.has(RIVAL)

    @property
    def was_thrown_out(self) -> bool:
        """The connection before this one seems to have ended over one of the gateway's requests."""
        return self._hang_ups.suspect is not None

    @property
    def room(self) -> int:
        """How many more publications it will take now."""
        return outgoing.room if (outgoing := self._outgoing) else 0

    @property
    def is_sending(self) -> bool:
        return bool(self._outgoing and self._outgoing.unconfirmed)

    @property
    def _outgoing(self) -> Outgoing | None:
        attempt = self._attempt
        return attempt.outgoing if attempt and attempt.leave_by is None and not self.listens_only else None

    def receive(self, timeout: float) -> Batch:
        """Wait for messages. Acknowledge the batch before asking for the next."""
        batch = self._batch = Batch()
        if attempt := self._attempt or self._connect(timeout):
            try:
                self._renew_if_due(attempt)
                is_open = self._drain(attempt, timeout) and self._tend(attempt)
            except OSError as error:
                is_open, attempt.farewell = False, attempt.farewell or refusals.explain_error(error)
            if not is_open:
                batch.went_down = self.connected
                self._ended(attempt)
        return batch

    def acknowledge(self, batch: Batch) -> None:
        """Nothing, once the batch's connection is gone: in another, its ids would acknowledge other messages."""
        attempt, ids = self._attempt, [packet[1] for packet in batch.packets if packet[1]]
        if ids and attempt and attempt.leave_by is None and batch is self._batch:
            attempt.client.acknowledge(ids)

    def publish(self, topic: str, payload: bytes, retain: bool, token: int | None) -> None:
        if outgoing := self._outgoing:
            outgoing.add(Sending(topic, payload, retain, token))

    def believable(self, packets: list[Packet]) -> list[Packet]:
        """Without those on $SYS, unless the broker protects that."""
        return self.system_topics.screen(packets, self._outgoing if self.protocol == V5 and self.limits.qos else None)

    def follow(self, filters: Sequence[str]) -> None:
        """Also subscribe to these, which are no traffic, until the connection ends."""
        if self._attempt and self.connected and self._attempt.leave_by is None:
            self._attempt.subscriptions.follow(filters)

    def ask_retained(self, topic_filter: str) -> None:
        if self._attempt and self.subscribed and self._attempt.leave_by is None:
            self._attempt.subscriptions.ask_retained(topic_filter)

    def drop(self) -> None:
        """Hang up without a word, so that the broker publishes the last will. `receive` connects again."""
        if self._attempt and (sock := self._attempt.client.socket()):
            with suppress(OSError):
                sock.close()
        self._attempt, self.connected = None, False

    def close(self) -> None:
        if self._attempt and self.connected:
            if self._outgoing:
                self._attempt.client.publish(self._status_topic, b"offline", 0, self.limits.retains)
            self._attempt.client.disconnect()
        self.drop()

    def _connect(self, timeout: float) -> _Attempt | None:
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
            client.on_subscribe = client.on_unsubscribe = self._answered
            client.on_publish = self._published
            if has_will := self._tries_will and not self.listens_only:
                client.will_set(self._status_topic, b"offline", self.limits.qos, self.limits.retains)
            client.connect(host, port, KEEPALIVE, **options)
            sock = getattr(client.socket(), "_socket", client.socket())  # the one below a WebSocket
            if isinstance(sock, socket.socket):  # an alert must not wait behind acknowledgements
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        except (OSError, UnicodeError, UsageError) as error:
            self._retry_later(refusals.explain_error(error))
            return None
        self._attempt = _Attempt(client, Subscriptions(client, self._hang_ups.culprits), has_will)
        client.user_data_set(self._attempt)
        return self._attempt

    def _drain(self, attempt: _Attempt, timeout: float) -> bool:
        """Answers whether the connection is still open."""
        client, deadline, packets = attempt.client, None, self._batch.packets
        may_be_backlog, attempt.is_caught_up = not attempt.subscriptions.has_answer, False
        while client.socket() and len(packets) < BATCH_MESSAGES:
            if client.want_write():
                client.loop_write()
            if not client.wait(LINGER if deadline else timeout):
                break
            if client.read(packets):
                return False
            deadline = deadline or time.monotonic() + BATCH_TIME
            if time.monotonic() > deadline:
                break
        if may_be_backlog:
            attempt.backlog += sum(not packet[0] & (QOS | RETAIN) for packet in packets)
        if attempt.backlog >= RENEW_AFTER_BACKLOG and self.protocol == V5:
            attempt.is_caught_up = not attempt.subscriptions.unanswered and not client.wait(0)
        return client.socket() is not None

    def _renew_if_due(self, attempt: _Attempt) -> None:
        """Only when the broker has nothing more to send, since it forgets the QoS 0 messages that it has not sent."""
        if attempt.is_caught_up and attempt.leave_by is None and not self.is_sending:
            log.info("%d queued messages came at QoS 0. Connecting again, or Mosquitto stops QoS 1.", attempt.backlog)
            attempt.leave()

    def _tend(self, attempt: _Attempt) -> bool:
        """Does what is due, and answers whether the connection is worth keeping."""
        now = time.monotonic()
        if attempt.outgoing is None:
            return now < attempt.since + ANSWER_TIME
        if attempt.leave_by is not None:
            return now < attempt.leave_by or attempt.client.wait(0)
        self._tend_publishing(attempt, attempt.outgoing, now)
        if now >= attempt.since + STEADY_AFTER and not attempt.outgoing.unconfirmed:
            self._hang_ups.note_steady()
            self._retry_after = FIRST_RETRY
            self.problems.clear(RIVAL)
        if attempt.leave_by is None and not attempt.client.keep_alive(self.limits.keepalive or KEEPALIVE):
            attempt.farewell = NO_ANSWER
            return False
        return True

    def _tend_publishing(self, attempt: _Attempt, outgoing: Outgoing, now: float) -> None:
        outgoing.send()
        if outgoing.is_ignored and not attempt.client.wait(0):
            if self._publish_again_at == inf:
                self._cannot_publish("The broker confirms nothing that the gateway publishes, so it only listens.")
            elif now >= self._publish_again_at:
                attempt.leave()
        elif now >= self._publish_again_at and not outgoing.unconfirmed:
            self._hang_ups.culprits.discard(PUBLISHING)
            self._start_publishing(outgoing)

    def _ended(self, attempt: _Attempt) -> None:
        self.drop()
        if attempt.leave_by is not None:
            return
        if attempt.outgoing:
            self._learn_from_hang_up(attempt, attempt.outgoing)
            self._retry_later(attempt.farewell or "the connection was lost")
        elif not self._ask_for_less(attempt):
            why = attempt.refusal is not None and f"it {refusals.explain_refusal(attempt.refusal)}"
            self._retry_later(why or attempt.farewell or "it does not answer as an MQTT broker")

    def _ask_for_less(self, attempt: _Attempt) -> bool:
        """Answers whether there is something to leave out of another attempt, which is then made at once."""
        refusal = None if attempt.refusal is None else str(attempt.refusal)
        if refusal == refusals.NO_RETAIN and self.limits.retains:
            self.limits = replace(self.limits, retains=False)
        elif refusal == refusals.NO_QOS and self.limits.qos:
            self.limits = replace(self.limits, qos=0)
        elif refusal in (None, refusals.WRONG_VERSION) and self.protocol == V5:
            self.protocol = V311
        elif refusal == refusals.NOT_AUTHORIZED and attempt.has_will:
            self._tries_will = False  # some brokers refuse a login that may not publish its will
        else:
            return False
        return True

    def _learn_from_hang_up(self, attempt: _Attempt, outgoing: Outgoing) -> None:
        hang_ups, is_taken_over = self._hang_ups, refusals.TAKEN_OVER in attempt.farewell
        suspect = next(iter(attempt.subscriptions.unanswered.values()), PUBLISHING if outgoing.unconfirmed else None)
        if attempt.farewell == NO_ANSWER:  # the network's doing
            return
        hang_ups.note(None if is_taken_over else suspect)
        if is_taken_over or hang_ups.suggest_a_rival:
            self.problems.report(
                RIVAL,
                f"Another client {'uses' if is_taken_over else 'seems to use'} the client id {self.client_id}, so the "
                "broker throws each out in turn and each misses messages. If a second gateway runs on a copy of this "
                "data folder, stop it or give it its own client_id and prefix.",
            )
        elif suspect == PUBLISHING and self.listens_only:
            self._cannot_publish("The broker hangs up when the gateway publishes, so the gateway only listens.")
        elif isinstance(suspect, Request) and suspect in hang_ups.culprits:
            if suspect.is_needed:
                self._cannot_subscribe(suspect.filters[0], "it hangs up")
            else:
                log.info("The broker hangs up over %s. Working without.", ", ".join(suspect.filters))

    def _retry_later(self, why: str) -> None:
        self.problems.report(CONNECTING, f"No connection to {self._settings.broker}: {why.rstrip('.')}. Trying again.")
        self._retry_at = time.monotonic() + self._retry_after
        self._retry_after = min(2 * self._retry_after, LONGEST_RETRY)
        self.protocol, self._tries_will = V5, True

    def _cannot_subscribe(self, one: str, reason: str) -> None:
        advice = refusals.how_to_subscribe(one, self._settings.username)
        self.problems.report(SUBSCRIBING, f"The broker refused the subscription to {one} ({reason}). {advice}")

    def _cannot_publish(self, what: str) -> None:
        advice = f"Let this login write below {self._settings.prefix}/. Until then, alerts for MQTT are kept."
        self.problems.report(PUBLISHING, f"{what} {advice}")
        self._publish_again_at = time.monotonic() + self._publish_again_after
        self._publish_again_after = min(2 * self._publish_again_after, LONGEST_PUBLISH_RETRY)

    def _start_publishing(self, outgoing: Outgoing) -> None:
        self._publish_again_at, self.rounds = inf, self.rounds + 1
        outgoing.refused.clear()
        if not self._status_topic.startswith(ROOT):  # first, or another gateway would take the status for a device's
            outgoing.add(Sending(ANNOUNCEMENTS + self.client_id, self._settings.prefix.encode(), retain=True))
        outgoing.add(Sending(self._status_topic, b"online", retain=True))

    def _connected(
        self, client: Client, attempt: _Attempt, flags: ConnectFlags, reason: ReasonCode, properties: Properties | None
    ) -> None:
        if reason.is_failure:
            attempt.refusal = reason
            return
        log.info("Connected to %s with MQTT %s", self._settings.broker, "5" if self.protocol == V5 else "3.1.1")
        self.connected, self._batch.session_present, self.limits = True, flags.session_present, Limits.of(properties)
        self.connects += 1
        self.system_topics.begin()
        self.problems.clear(CONNECTING)
        attempt.subscriptions.make(self._filters, self.limits.has_identifiers, self.wanted_retained)
        attempt.outgoing = Outgoing(client, self.limits, self.delivered)
        if not self.listens_only:
            self._start_publishing(attempt.outgoing)

    def _answered(self, _: Client, attempt: _Attempt, packet_id: int, reasons: list[ReasonCode], __: Any) -> None:
        attempt.subscriptions.answer(packet_id, reasons)
        if attempt.subscriptions.refused:
            self._cannot_subscribe(*next(iter(attempt.subscriptions.refused.items())))
        elif attempt.subscriptions.are_made:
            self.problems.clear(SUBSCRIBING)

    def _published(self, _: Client, attempt: _Attempt, packet_id: int, reason: ReasonCode, __: Any) -> None:
        if outgoing := attempt.outgoing:
            if (sending := outgoing.unconfirmed.get(packet_id)) and sending.topic == PROBE:
                del outgoing.unconfirmed[packet_id]
                self.system_topics.answer(str(reason))
            outgoing.confirm(packet_id, reason)
            if not outgoing.refused and not outgoing.unconfirmed:
                self.problems.clear(PUBLISHING)
                self._publish_again_at = inf
            elif outgoing.refused and self._publish_again_at == inf:
                topic, why = next(iter(outgoing.refused.items()))
                self._cannot_publish(f"The broker refused a message on {topic} ({why}).")

    def _disconnected(self, _: Client, attempt: _Attempt, flags: DisconnectFlags, reason: ReasonCode, __: Any) -> None:
        if flags.is_disconnect_packet_from_server:
            attempt.farewell = f"it hung up ({reason})"
