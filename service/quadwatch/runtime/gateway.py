"""The live loop: read, score, commit, acknowledge, deliver. One thread does it all."""

import secrets
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from quadwatch.domain.events import Command, Event, Link, Loss, Start, Tick
from quadwatch.domain.findings import Publication
from quadwatch.domain.incidents import Incident
from quadwatch.domain.rows import Message
from quadwatch.incidents.handover import END_OF_REPLAY
from quadwatch.metrics.core import Metrics
from quadwatch.mqtt import topics
from quadwatch.mqtt.connection import Connection
from quadwatch.mqtt.receipts import REMEMBERED, Receipts
from quadwatch.pipeline.pipeline import Output
from quadwatch.runtime.engine import CHECKPOINT_EVENTS, Engine
from quadwatch.runtime.replay import REPLAYED
from quadwatch.runtime.services import SERVICES
from quadwatch.settings import Settings
from quadwatch.store import log, outbox
from quadwatch.store.database import Database, fact, set_fact, transaction

Answer = TypeVar("Answer")
IDLE_WAIT = 0.05
POLL_EVERY = 0.2
CHECKPOINT_EVERY = 1800.0
STALLED_AFTER = 30.0
SESSION_START = "session_start"  # a fact: the log position at which the broker's session began


class Gateway:
    def __init__(self, settings: Settings, on_alert: Callable[[Incident], None] = lambda _: None) -> None:
        self.settings, self._on_alert = settings, on_alert
        self.engine, self.metrics = Engine(settings), Metrics()
        db = self.engine.db
        self.connection = Connection(settings, _client_id(db), self._up, self._down, self._delivered)
        self._receipts = Receipts(log.receipts(db, int(fact(db, SESSION_START) or 0), REMEMBERED))
        self._link_events: list[Event] = []
        self._questions: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        self._sent_up_to = 0
        self._delivered_ids: list[int] = []
        self._beat = time.monotonic()
        self.stopping = threading.Event()
        self._take_over()
        self.services = [service(self) for service in SERVICES]

    @property
    def is_healthy(self) -> bool:
        return time.monotonic() - self._beat < STALLED_AFTER

    @property
    def is_ready(self) -> bool:
        return self.is_healthy and self.connection.subscribed

    def ask(self, question: Callable[[], Answer], timeout: float = 10.0) -> Answer:
        """From another thread: run something short on the ingest thread, between two batches."""
        future: Future[Answer] = Future()
        self._questions.put((question, future))
        return future.result(timeout)

    def command(self, name: str, author: str, **arguments: Any) -> None:
        """From another thread: log a command and apply it. It is committed when this returns."""
        self.ask(lambda: self.handle([Command(time.time(), name, arguments, author)]))

    def publish(self, db: Database, publication: Publication, key: str | None = None) -> None:
        """Queue a message below the gateway's prefix, inside a transaction."""
        outbox.put(db, outbox.MQTT, publication, key)

    def run(self) -> None:
        polled = saved = time.monotonic()
        try:
            while not self.stopping.is_set():
                self._ingest()
                self._answer()
                self._beat = time.monotonic()
                if self._beat - polled >= POLL_EVERY:
                    polled = self._beat
                    for service in self.services:
                        service.poll(time.time())
                self._deliver()
                if self.engine.unsaved_events >= CHECKPOINT_EVENTS or self._beat - saved >= CHECKPOINT_EVERY:
                    saved = self._beat
                    self.engine.checkpoint()
            self.engine.checkpoint()
        finally:
            for service in self.services:
                service.close()
            self.connection.close()
            self.engine.close()

    def handle(self, items: Sequence[Message | Event]) -> None:
        """On the ingest thread: process and commit."""
        step = self.engine.process(items)
        self.engine.commit(step, self._record)
        metrics = self.metrics
        if step.messages:
            metrics.received.inc(step.messages)
            metrics.rows.inc(step.output.rows)
            metrics.last_message.set_to_current_time()
        for rejection in step.rejections:
            metrics.rejected.labels(rejection.reason).inc()
        for incident in step.output.incidents:
            if incident.revision == 1:
                metrics.incidents.labels(incident.kind, incident.risk).inc()
            self._on_alert(incident)

    def _take_over(self) -> None:
        """Begin as disconnected. What a replay left open is closed, and not delivered."""
        engine, events = self.engine, list[Event]()
        if fact(engine.db, REPLAYED) == "yes":
            events.append(Command(engine.pipeline.state.now, END_OF_REPLAY))
        engine.commit(engine.process(events), lambda db, _: set_fact(db, REPLAYED, "no"))
        self._link_events.append(Start(time.time()))

    def _ingest(self) -> None:
        batch = self.connection.receive(IDLE_WAIT)
        messages, now = self._receipts.new_messages(batch), time.time()
        items: list[Message | Event] = [*self._link_events, *messages]
        self._link_events = []
        if now >= self.engine.pipeline.state.next_tick:
            items.append(Tick(now))
        if items:
            self.handle(items)
        self.connection.acknowledge(batch)
        self.metrics.lag.set(time.time() - messages[0].received if messages else 0)

    def _record(self, db: Database, output: Output) -> None:
        for incident in output.incidents:
            for publication in topics.publications(incident):
                self.publish(db, publication, f"{incident.id} {incident.revision}")
        for publication in output.publications:
            self.publish(db, publication)
        for service in self.services:
            service.record(db, output)

    def _answer(self) -> None:
        while not self._questions.empty():
            question, future = self._questions.get()
            try:
                future.set_result(question())
            except Exception as error:
                future.set_exception(error)

    def _deliver(self) -> None:
        db = self.engine.db
        if self._delivered_ids:
            with transaction(db):
                outbox.remove(db, self._delivered_ids)
            self._delivered_ids = []
        if self.connection.connected:
            for letter in outbox.waiting(db, outbox.MQTT, self._sent_up_to):
                self.connection.publish(
                    f"{self.settings.prefix}/{letter.topic}", letter.payload, bool(letter.retain), letter.id
                )
                self._sent_up_to = letter.id

    def _up(self, session_present: bool) -> None:
        db, now = self.engine.db, time.time()
        self._sent_up_to = 0
        self._link_events.append(Link(now, up=True))
        if not session_present:
            if fact(db, SESSION_START) is not None:
                self._link_events.append(Loss(now, "the broker no longer had the gateway's session"))
            set_fact(db, SESSION_START, log.end(db))
            self._receipts = Receipts()

    def _down(self) -> None:
        self._link_events.append(Link(time.time(), up=False))

    def _delivered(self, letter_id: int) -> None:
        self._delivered_ids.append(letter_id)


def _client_id(db: Database) -> str:
    """The broker's session belongs with the data folder: its acknowledged messages are there."""
    if (client_id := fact(db, "client_id")) is None:
        set_fact(db, "client_id", client_id := f"quadwatch-{secrets.token_hex(6)}")
    return client_id
