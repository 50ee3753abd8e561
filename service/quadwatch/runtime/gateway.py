"""The live loop: read, score, commit, deliver, acknowledge. One thread does it all.

Invariant: between two batches, memory holds just what the store holds. A commit that the disk refuses is tried
again until it succeeds. After any other failure, memory is loaded again from the store.
"""

import gc
import logging
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing
from queue import SimpleQueue
from typing import Any, TypeVar

from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.events import Command, Event, Link, Loss, Start, Tick
from quadwatch.domain.findings import Publication
from quadwatch.domain.incidents import Incident
from quadwatch.domain.rows import Message, Rejection
from quadwatch.incidents.handover import END_OF_REPLAY
from quadwatch.metrics.core import Metrics
from quadwatch.mqtt import topics
from quadwatch.pipeline.pipeline import Output
from quadwatch.runtime.clock import Clock
from quadwatch.runtime.courier import Courier
from quadwatch.runtime.engine import Engine, Step
from quadwatch.runtime.fence import Fence
from quadwatch.runtime.housekeeping import Housekeeping
from quadwatch.runtime.quarantine import Quarantine
from quadwatch.runtime.replay import REPLAYED
from quadwatch.runtime.service import Service
from quadwatch.runtime.services import SERVICES
from quadwatch.runtime.session import Intake, Session
from quadwatch.runtime.warm_up import warm_up
from quadwatch.settings import Settings
from quadwatch.store import outbox
from quadwatch.store.database import Database, fact, savepoint, set_fact
from quadwatch.store.failures import explained, is_damage, may_pass

log = logging.getLogger(__name__)

Answer = TypeVar("Answer")
Item = Message | Rejection | Event
IDLE_WAIT, SAVING_WAIT = 0.05, 0.005
POLL_EVERY = 0.2
CHECKPOINT_EVERY, CHECKPOINT_RETRY = 1800.0, 30.0
# These bound what a restart must run again. A larger state is written more rarely, so a message's share stays small.
CHECKPOINT_EVENTS, CHECKPOINT_EVENTS_PER_SERIES = 100_000, 2.8
STALLED_AFTER = 30.0
WRITE_RETRY = 0.5


class Gateway:
    def __init__(self, settings: Settings, on_alert: Callable[[Incident], None] = lambda _: None) -> None:
        self.settings, self._on_alert = settings, on_alert
        self.metrics, self.stopping = Metrics(), threading.Event()
        self._fence, self._quarantine = Fence(self.metrics.service_failures), Quarantine()
        self._questions: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        self._unwritable: str | None = None
        self._is_ahead = False  # of the store; only for good if the gateway is about to end
        self._is_subscribed = False  # and the start of the session is committed
        self.wants_checkpoint = False
        with ExitStack() as stack, explained(settings.data_dir):
            self.engine = stack.enter_context(closing(Engine(settings)))
            self.clock = Clock(self.engine.pipeline.state.now)
            self._session = Session(settings, self.engine.db)
            self.connection = self._session.connection
            self._courier = Courier(self.engine.db, self.connection, settings.prefix)
            self._end_replay()
            warm_up(self.engine.pipeline)
            self._pending: list[Event] = [Start(self.clock.now())]  # for the next batch
            self._beat = self._saved = time.monotonic()
            self._may_save = 0.0
            self.services = [service(self) for service in (*SERVICES, Housekeeping)]
            self._recorders = [service for service in self.services if type(service).record is not Service.record]
            stack.pop_all()

    @property
    def problem(self) -> str | None:
        """Why the gateway is not healthy."""
        return self._unwritable or ("ingest has stalled" if time.monotonic() - self._beat > STALLED_AFTER else None)

    @property
    def is_healthy(self) -> bool:
        return self.problem is None

    @property
    def is_ready(self) -> bool:
        return self.is_healthy and self._is_subscribed

    def ask(self, question: Callable[[], Answer], timeout: float = 10.0) -> Answer:
        """From another thread: run something short on the ingest thread, between two batches."""
        if self._unwritable:
            raise QuadwatchError(self._unwritable)
        future: Future[Answer] = Future()
        self._questions.put((question, future))
        try:
            return future.result(timeout)
        finally:
            future.cancel()  # what the caller gave up on must not happen later

    def command(self, name: str, author: str, **arguments: Any) -> None:
        """From another thread: log a command and apply it. It is committed when this returns."""
        self.ask(lambda: self.handle([Command(self.clock.now(), name, arguments, author)]))

    def publish(self, db: Database, publication: Publication, key: str | None = None) -> None:
        """Queue a message below the gateway's prefix, inside a transaction."""
        outbox.put(db, outbox.MQTT, publication, key)

    def run(self) -> None:
        sys.setswitchinterval(0.001)  # each call into SQLite or a socket hands the interpreter to other threads
        gc.freeze()  # a full collection would walk every device's state, for a tenth of a second
        try:
            with explained(self.settings.data_dir):
                self._reconcile()
                self._loop()
                with self._fence.around("delivery"):
                    self._courier.flush()
                with self._fence.around("checkpoint"):
                    self.engine.checkpoint()
        finally:
            for service in self.services:
                with self._fence.around(_name(service)):
                    service.close()
            self.connection.close()
            self.engine.close()
            gc.unfreeze()

    def handle(self, items: Sequence[Item], also: Callable[[Database], None] | None = None) -> None:
        """On the ingest thread: process and commit, all or nothing. It waits while the disk is full."""
        self._check_level()
        now = self.clock.now()
        for item in items:
            if not isinstance(item, (Message, Rejection)):  # the machine's clock must not move the pipeline's
                item.time = min(item.time, now)
        self._is_ahead = True
        try:
            step = self.engine.process(items)
            self._commit(step, also)
        except Exception as error:
            if not (may_pass(error) or is_damage(error)):
                self.engine.reload()
                self._is_ahead = False
            raise
        self._is_ahead = False
        self._count(step)

    def _loop(self) -> None:
        polled = 0.0
        while not self.stopping.is_set():
            self._ingest()
            self._answer()
            if self._beat - polled >= POLL_EVERY:
                polled = self._beat
                for service in self.services:
                    with self._fence.around(_name(service)):
                        service.poll(self.clock.now())
            self._check_level()
            with self._fence.around("checkpoint"):
                self._save()

    def _check_level(self) -> None:
        if self._is_ahead:
            raise QuadwatchError(f"stopped, as {self._unwritable or 'the last batch could not be stored'}")

    def _end_replay(self) -> None:
        """What a replay left open is closed, and not delivered."""
        engine = self.engine
        if fact(engine.db, REPLAYED) == "yes":
            step = engine.process([Command(engine.pipeline.state.now, END_OF_REPLAY)])
            engine.commit(step, lambda db, _: set_fact(db, REPLAYED, "no"))

    def _reconcile(self) -> None:
        if (step := self.engine.reconcile()).output.incidents:
            step.output.events = self.engine.process([Tick(self.engine.pipeline.state.now)]).output.events
            self._commit(step, None)
            self._count(step)
            self.engine.checkpoint()

    def _ingest(self) -> None:
        batch = self.connection.receive(SAVING_WAIT if self.engine.is_saving else IDLE_WAIT)
        has_jumped, now, beat = self.clock.follow(), self.clock.now(), time.monotonic()
        if has_jumped or beat - self._beat > STALLED_AFTER:  # time that was not watched: no one was silent in it
            self._pending += [Start(now), Link(now, self.connection.connected)]
        self._beat = beat
        intake = self._session.take(batch, now)
        items: list[Item] = [*self._pending, *self._quarantine.screen(intake.items, now)]
        self._pending = []
        if now >= self.engine.pipeline.state.next_tick:
            items.append(Tick(now))
        if items or intake.receipts or intake.facts:
            self._handle_intake(items, intake, now)
        self._is_subscribed = self.connection.subscribed
        with self._fence.around("delivery"):
            self._courier.deliver()
        self.connection.acknowledge(batch)
        self.metrics.repeats.inc(intake.repeats)
        self.metrics.lag.set(time.monotonic() - beat if batch.packets else 0)

    def _handle_intake(self, items: list[Item], intake: Intake, now: float) -> None:
        """A message that breaks the pipeline is rejected; otherwise the broker would bring it back for ever."""
        failed_alike = False
        while True:
            try:
                self.handle(items, intake.record)
                return
            except Exception:
                if self._is_ahead:
                    raise
                log.exception("A batch failed. Looking for the message that caused it.")
                # The tick goes first, or a message would be blamed for what the passing time did.
                tried = [*(item for item in items if isinstance(item, Start)), Tick(now), *items]
                blamed = [tried[place] for place in self.engine.culprits(tried)]
                if not all(isinstance(item, Message) for item in blamed) or (failed_alike and not blamed):
                    raise
                failed_alike = not blamed
                self._quarantine.add([item.topic for item in blamed if isinstance(item, Message)], now)
                items = self._quarantine.screen(items, now)
                self._beat = time.monotonic()

    def _commit(self, step: Step, also: Callable[[Database], None] | None) -> None:
        def record(db: Database, output: Output) -> None:
            if also:
                also(db)
            self._record(db, output)

        while True:
            try:
                self.engine.commit(step, record)
                break
            except Exception as error:
                if not may_pass(error):
                    raise
                self._stand_still(error)
                if self.stopping.wait(WRITE_RETRY):
                    raise
        if self._unwritable:
            log.info("The data folder can be written again")
            self._unwritable, self._beat = None, time.monotonic()
            self.metrics.writable.set(1)

    def _stand_still(self, error: Exception) -> None:
        if not self._unwritable:
            self._unwritable = f"the data folder cannot be written ({error})"
            log.error(
                "Cannot write to %s: %s. The broker keeps the messages; work resumes by itself when there is room.",
                *(self.settings.data_dir, error),
            )
            self.metrics.writable.set(0)
            self.metrics.connected.set(0)
        if self.connection.connected:
            self._pending.append(Link(self.clock.now(), up=False))
        self.connection.drop()  # its last will is the only word that can still get out
        self._is_subscribed = False

    def _record(self, db: Database, output: Output) -> None:
        for publication in output.publications:
            self.publish(db, publication)
        for service in self._recorders:
            try:
                with savepoint(db):
                    service.record(db, output)
            except Exception as error:
                if may_pass(error) or not db.in_transaction:
                    raise
                self._fence.report(_name(service), error)
                # It may have been the one that announces incidents. Better an alert in a silence than none.
                for incident in output.incidents:
                    for publication in topics.publications(incident):
                        self.publish(db, publication, f"{incident.id} {incident.revision}")

    def _count(self, step: Step) -> None:
        metrics = self.metrics
        if step.messages:
            metrics.received.inc(step.messages)
            metrics.rows.inc(step.output.rows)
            metrics.last_message.set_to_current_time()
        for rejection in step.rejections:
            metrics.rejected.labels(rejection.reason).inc()
        for loss in [event for event in step.output.events if type(event) is Loss]:
            metrics.lost.inc(loss.count or 1)
        for incident in step.output.incidents:
            if incident.revision == 1:
                metrics.incidents.labels(incident.kind, incident.risk).inc()
            with self._fence.around("on_alert"):
                self._on_alert(incident)

    def _answer(self) -> None:
        for _ in range(self._questions.qsize()):
            question, future = self._questions.get()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(question())
                except Exception as error:
                    future.set_exception(error)

    def _save(self) -> None:
        engine, now = self.engine, time.monotonic()
        most = events_between_checkpoints(engine.pipeline.registry.state.series)
        is_due = engine.unsaved_events >= most or now - self._saved >= CHECKPOINT_EVERY
        try:
            if engine.is_saving:
                engine.continue_checkpoint()
            elif (is_due or self.wants_checkpoint) and now >= self._may_save:
                self._saved, self.wants_checkpoint = now, False
                engine.begin_checkpoint()
        except Exception:
            self._may_save = now + CHECKPOINT_RETRY
            raise


def events_between_checkpoints(series: int) -> int:
    return max(CHECKPOINT_EVENTS, int(CHECKPOINT_EVENTS_PER_SERIES * series))


def _name(service: Service) -> str:
    return type(service).__name__.lower()
