"""The broker's session as the data folder knows it. Turns what the connection brings into messages and events."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf

from msgspec import json

from quadwatch.domain.events import Event, Link, Loss, Start
from quadwatch.domain.rows import Message, Recall
from quadwatch.domain.times import HOUR
from quadwatch.ingest.mqtt.client import V5
from quadwatch.ingest.mqtt.connection import Batch, Connection
from quadwatch.ingest.mqtt.filters import Filters
from quadwatch.ingest.mqtt.neighbour_view import NeighbourView
from quadwatch.ingest.mqtt.neighbours import Neighbours, state_filters
from quadwatch.ingest.mqtt.recall import Recaller
from quadwatch.ingest.mqtt.receipts import REMEMBERED, Receipts, Sorted
from quadwatch.ingest.mqtt.unheard import Unheard
from quadwatch.ingest.mqtt.wire import RETAIN
from quadwatch.runtime.stale_alerts import ACTIVE, withdraw_if_stale
from quadwatch.settings import Settings
from quadwatch.store import receipts
from quadwatch.store.database import RESTORED, Database, fact, set_fact

CLIENT_ID, HAD_SESSION, FILTERS, NEIGHBOURS = "client_id", "had_session", "filters", "neighbours"
NEIGHBOURS_ONLINE = "neighbours_online"
SESSION_ID = "session_client_id"  # the id of the last connection; a setting may override the folder's own
SESSION_LOST = "session_lost"  # at the last connection
CHECKS_ALERTS = "checks_retained_alerts"
RETAINED_TIME = 60.0  # seconds after subscribing, by which the retained messages have come
RIVAL_TOLD_EVERY = HOUR
NO_SESSION = (
    "The broker did not keep the gateway's session, so what is published while the gateway is away is lost. "
    "If it is Mosquitto, set `persistence true`."
)


@dataclass
class Intake:
    items: list[Message | Event] = field(default_factory=list)
    receipts: list[int] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)
    is_new_session: bool = False
    repeats: int = 0
    retained_alerts: list[Message] = field(default_factory=list)

    def record(self, db: Database) -> None:
        """In the transaction that stores the items."""
        if self.is_new_session:
            receipts.clear(db)
        receipts.add(db, self.receipts, REMEMBERED)
        for message in self.retained_alerts:
            withdraw_if_stale(db, message)
        for name, value in self.facts.items():
            set_fact(db, name, value)


class Session:
    def __init__(self, settings: Settings, db: Database, now: Callable[[], float]) -> None:
        self._now = now
        self.pending: list[Message | Event] = [Start(now())]  # for the next batch
        # The session belongs with the data folder, since its acknowledged messages are there.
        if (client_id := fact(db, CLIENT_ID)) is None:
            set_fact(db, CLIENT_ID, client_id := f"quadwatch-{secrets.token_hex(6)}")
        last_id, client_id = fact(db, SESSION_ID) or client_id, settings.client_id or client_id
        self._subscribed_before: list[str] = json.decode(fact(db, FILTERS) or "[]")
        self._filters = Filters(settings.topic, self._subscribed_before)
        set_fact(db, FILTERS, _text([*self._filters.current, *self._filters.removed]))
        self.connection = Connection(settings, client_id, self._filters)
        self._recaller = Recaller(self.connection)
        self.ask_retained = self._recaller.want
        self._receipts = Receipts(receipts.read(db))
        self._neighbours = Neighbours(settings.prefix, json.decode(fact(db, NEIGHBOURS) or "{}").items())
        self.view = NeighbourView(settings.prefix, json.decode(fact(db, NEIGHBOURS_ONLINE) or "[]"))
        self._online, self._followed = set(self.view.online), {settings.prefix}
        self._prefix = settings.prefix
        self._had_session = fact(db, HAD_SESSION) is not None and client_id == last_id
        self._was_lost = fact(db, SESSION_LOST) == "yes"
        self._active, self._retained_by = f"{settings.prefix}/{ACTIVE}", inf
        if fact(db, RESTORED) == "yes":
            set_fact(db, CHECKS_ALERTS, "yes")
        if fact(db, CHECKS_ALERTS) == "yes":
            self.connection.wanted_retained = [f"{self._active}+"]
        self._unheard, self._rival_told_at = Unheard((), 0), -inf

    def hang_up(self) -> None:
        if self.connection.connected:
            self.pending.append(Link(self._now(), up=False))
        self.connection.drop()

    def take(self, batch: Batch, now: float) -> Intake:
        intake, self.pending = Intake(self.pending), []
        if batch.session_present is not None:
            self._came_up(intake, batch.session_present, now)
        if self._filters.removed and self.connection.subscribed:
            self._filters.removed, intake.facts[FILTERS] = [], _text(self._filters.current)
        has_messages = batch.packets or self.connection.system_topics.has_released
        messages = self._messages(intake, batch, now) if has_messages else []
        self._follow_neighbours(intake)
        if self.connection.wanted_retained:
            self._look_for_alerts(intake, batch, now)
        if self.connection.connected:
            self._unheard.check(messages, time.monotonic())
        intake.items += messages
        self._recaller.ask(len(batch.packets))
        if batch.went_down:
            intake.items.append(Link(now, up=False))
        return intake

    def _follow_neighbours(self, intake: Intake) -> None:
        if self.connection.connected and (new := set(self._neighbours.prefixes.values()) - self._followed):
            self._followed = {self._prefix, *self._neighbours.prefixes.values()}
            self.connection.follow(state_filters(sorted(new)))
        self.view.settle(self.connection.subscribed and self._recaller.has_asked)
        if self.view.online != self._online:
            self._online = set(self.view.online)
            intake.facts[NEIGHBOURS_ONLINE] = _text(sorted(self._online))

    def _came_up(self, intake: Intake, session_present: bool, now: float) -> None:
        intake.items.append(Link(now, up=True))
        self.view.begin()
        self._followed = {self._prefix}
        self._unheard = Unheard(self._filters.current, time.monotonic())
        connection, is_lost = self.connection, self._had_session and not session_present
        is_resumed = session_present and connection.protocol == V5  # otherwise subscribing brings what is retained
        self._recaller.begin(each for each in self._filters.current if is_resumed and each in self._subscribed_before)
        self._subscribed_before = self._filters.current
        if session_present and self._had_session:
            self._receipts.resume()
        else:
            self._receipts, intake.is_new_session = Receipts(), True
        # A broker that never keeps a session is a standing problem, and not news at each connection.
        if not connection.limits.keeps_sessions or (is_lost and (self._was_lost or connection.was_thrown_out)):
            connection.problems.report(SESSION_LOST, NO_SESSION)
        else:
            connection.problems.clear(SESSION_LOST)
            if is_lost:
                intake.items.append(Loss(now, "the broker no longer had the gateway's session"))
        self._had_session, self._was_lost = True, is_lost
        intake.facts |= {HAD_SESSION: "yes", SESSION_ID: connection.client_id, SESSION_LOST: "yes" if is_lost else "no"}

    def _look_for_alerts(self, intake: Intake, batch: Batch, now: float) -> None:
        """Only after a restore. At other times, an unknown alert is more likely another gateway's."""
        for flags, _, topic, _, payload in batch.packets:
            if flags & RETAIN and (name := topic.decode(errors="replace")).startswith(self._active):
                intake.retained_alerts.append(Message(now, name, payload, retain=True))
                intake.facts[CHECKS_ALERTS] = "yes"  # so that there is something to commit
        self._retained_by = min(self._retained_by, now + RETAINED_TIME) if self.connection.subscribed else inf
        if now >= self._retained_by:
            self.connection.wanted_retained, intake.facts[CHECKS_ALERTS] = (), "no"

    def _messages(self, intake: Intake, batch: Batch, now: float) -> list[Message]:
        arrived, filters = self._receipts.sort(batch.packets), self._filters
        intake.receipts, packets = arrived.receipts, arrived.new
        intake.repeats = len(batch.packets) - len(packets)
        if filters.overlap:
            packets = [p for p in packets if not filters.is_copy(p[2].decode(errors="replace"), p[3])]
        packets = self.connection.believable(packets)
        # Only Mosquitto is known to number what it drops, and it speaks MQTT 5.
        if arrived.lost and self.connection.protocol == V5:
            intake.items += self._losses(arrived, now)
        known = dict(self._neighbours.prefixes)
        heard = [
            Message(now, topic.decode("utf-8", "replace"), payload, flags & RETAIN == RETAIN)
            for flags, _, topic, _, payload in packets
        ]
        if len(messages := self._neighbours.traffic(heard)) < len(heard):
            intake.items += self.view.read(self._neighbours.outputs(heard))
        messages = [
            _as_recall(each) if each.retain and self._recaller.is_answer(each.topic) else each for each in messages
        ]
        if self._neighbours.prefixes != known:
            intake.facts[NEIGHBOURS] = _text(self._neighbours.prefixes)
        return messages

    def _losses(self, arrived: Sorted, now: float) -> list[Loss]:
        if self.connection.has_rival:  # which takes some every few seconds
            if now < self._rival_told_at + RIVAL_TOLD_EVERY:
                return []
            self._rival_told_at = now
            return [Loss(now, f"another client uses the gateway's client id, {self.connection.client_id}")]
        if arrived.lost_between_connections:
            cause = "the broker dropped them, or gave them to another gateway with the same client id"
        else:
            cause = "the broker dropped them; raise its queue limit (max_queued_messages)"
        return [Loss(now, cause, arrived.lost if arrived.lost_is_exact else None)]


def _as_recall(message: Message) -> Message:
    return Recall(message.received, message.topic, message.payload, retain=True)


def _text(value: object) -> str:
    return json.encode(value).decode()
