"""The broker's session as the data folder knows it. Turns what the connection brings into messages and events."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec import json

from quadwatch.domain.events import Event, Link, Loss, Start
from quadwatch.domain.rows import Message
from quadwatch.ingest.mqtt.client import V5
from quadwatch.ingest.mqtt.connection import Batch, Connection
from quadwatch.ingest.mqtt.filters import Filters
from quadwatch.ingest.mqtt.neighbours import Neighbours
from quadwatch.ingest.mqtt.receipts import REMEMBERED, Receipts
from quadwatch.ingest.mqtt.unheard import Unheard
from quadwatch.ingest.mqtt.wire import RETAIN
from quadwatch.settings import Settings
from quadwatch.store import receipts
from quadwatch.store.database import Database, fact, set_fact

CLIENT_ID, HAD_SESSION, FILTERS, NEIGHBOURS = "client_id", "had_session", "filters", "neighbours"


@dataclass
class Intake:
    items: list[Message | Event] = field(default_factory=list)
    receipts: list[int] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)
    is_new_session: bool = False
    repeats: int = 0

    def record(self, db: Database) -> None:
        """In the transaction that stores the items."""
        if self.is_new_session:
            receipts.clear(db)
        receipts.add(db, self.receipts, REMEMBERED)
        for name, value in self.facts.items():
            set_fact(db, name, value)


class Session:
    def __init__(self, settings: Settings, db: Database, now: Callable[[], float]) -> None:
        self._now = now
        self.pending: list[Message | Event] = [Start(now())]  # for the next batch
        # The session belongs with the data folder, since its acknowledged messages are there.
        if (client_id := fact(db, CLIENT_ID)) is None:
            set_fact(db, CLIENT_ID, client_id := f"quadwatch-{secrets.token_hex(6)}")
        self._filters = Filters(settings.topic, json.decode(fact(db, FILTERS) or "[]"))
        set_fact(db, FILTERS, _text([*self._filters.current, *self._filters.removed]))
        self.connection = Connection(settings, client_id, self._filters)
        self._receipts = Receipts(receipts.read(db))
        self._neighbours = Neighbours(settings.prefix, json.decode(fact(db, NEIGHBOURS) or "{}").items())
        self._had_session = fact(db, HAD_SESSION) is not None
        self._unheard = Unheard((), 0)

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
        messages = self._messages(intake, batch, now) if batch.packets else []
        if self.connection.connected:
            self._unheard.check(messages, time.monotonic())
        intake.items += messages
        if batch.went_down:
            intake.items.append(Link(now, up=False))
        return intake

    def _came_up(self, intake: Intake, session_present: bool, now: float) -> None:
        intake.items.append(Link(now, up=True))
        self._unheard = Unheard(self._filters.current, time.monotonic())
        if not session_present:
            if self._had_session:
                intake.items.append(Loss(now, "the broker no longer had the gateway's session"))
            self._receipts, intake.is_new_session = Receipts(), True
        self._had_session, intake.facts[HAD_SESSION] = True, "yes"

    def _messages(self, intake: Intake, batch: Batch, now: float) -> list[Message]:
        arrived, filters = self._receipts.sort(batch.packets), self._filters
        intake.receipts, packets = arrived.receipts, arrived.new
        intake.repeats = len(batch.packets) - len(packets)
        if filters.overlap:
            packets = [p for p in packets if not filters.is_copy(p[2].decode(errors="replace"), p[3])]
        # On 3.1.1 Mosquitto also numbers the copies that it does not send.
        if arrived.lost and (self.connection.protocol == V5 or not filters.overlap):
            cause = "the broker dropped them; raise its queue limit (max_queued_messages)"
            intake.items.append(Loss(now, cause, arrived.lost if arrived.lost_is_exact else None))
        known = dict(self._neighbours.prefixes)
        messages = self._neighbours.traffic(
            [
                Message(now, topic.decode("utf-8", "replace"), payload, flags & RETAIN == RETAIN)
                for flags, _, topic, _, payload in packets
            ]
        )
        if self._neighbours.prefixes != known:
            intake.facts[NEIGHBOURS] = _text(self._neighbours.prefixes)
        return messages


def _text(value: object) -> str:
    return json.encode(value).decode()
