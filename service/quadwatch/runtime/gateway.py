"""The live loop: read, score, commit, deliver, acknowledge. One thread does it all."""

import gc
import logging
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass

from quadwatch.domain.events import Link, Start, Tick
from quadwatch.domain.rows import Message
from quadwatch.metrics import Metrics
from quadwatch.operations.service import Service
from quadwatch.runtime.checkpointer import Checkpointer
from quadwatch.runtime.clock import Clock
from quadwatch.runtime.committer import Committer, Item
from quadwatch.runtime.control import Control
from quadwatch.runtime.engine import Engine
from quadwatch.runtime.error_boundary import ErrorBoundary
from quadwatch.runtime.garbage import YOUNG_OBJECTS
from quadwatch.runtime.handover import take_over
from quadwatch.runtime.outbox_publisher import OutboxPublisher
from quadwatch.runtime.quarantine import Quarantine
from quadwatch.runtime.session import Intake, Session
from quadwatch.store.failures import explained

log = logging.getLogger(__name__)
IDLE_WAIT, WORKING_WAIT = 0.05, 0.005  # seconds, for messages; the second while other work goes on
POLL_EVERY = 0.2
STALLED_AFTER = 30.0


@dataclass
class Gateway:
    _engine: Engine
    _committer: Committer
    _session: Session
    _publisher: OutboxPublisher
    _checkpointer: Checkpointer
    _control: Control
    _clock: Clock
    _metrics: Metrics
    _boundary: ErrorBoundary
    _services: Sequence[Service]

    def __post_init__(self) -> None:
        self.stopping, self._connection = self._committer.stopping, self._session.connection
        self._quarantine, self._beat = Quarantine(), time.monotonic()
        self._is_subscribed = False  # and the start of the session is committed

    @property
    def problem(self) -> str | None:
        """Why the gateway is not healthy."""
        return self._committer.unwritable or ("ingest has stalled" if self._idle() > STALLED_AFTER else None)

    @property
    def is_ready(self) -> bool:
        return self.problem is None and self._is_subscribed and self._connection.connected

    def run(self) -> None:
        sys.setswitchinterval(0.001)  # each call into SQLite or a socket hands the interpreter to other threads
        gc.freeze()  # a full collection would walk every device's state, for a tenth of a second
        thresholds = gc.get_threshold()
        gc.set_threshold(YOUNG_OBJECTS)
        try:
            with explained(self._engine.settings.data_dir):
                self._reconcile()
                self._loop()
                with self._boundary.around("delivery"):
                    self._publisher.flush()
                with self._boundary.around("checkpoint"):
                    self._engine.checkpoint()
        finally:
            for service in self._services:
                with self._boundary.around(type(service).__name__.lower()):
                    service.close()
            self._connection.close()
            gc.unfreeze()
            gc.set_threshold(*thresholds)

    def _idle(self) -> float:
        return time.monotonic() - max(self._beat, self._committer.resumed_at)

    def _loop(self) -> None:
        polled = 0.0
        while not self.stopping.is_set():
            self._ingest()
            self._control.answer()
            if self._beat - polled >= POLL_EVERY:
                polled = self._beat
                for service in self._services:
                    with self._boundary.around(type(service).__name__.lower()):
                        service.poll(self._clock.now())
            self._committer.check_level()
            with self._boundary.around("checkpoint"):
                self._checkpointer.step()

    def _reconcile(self) -> None:
        if step := self._engine.reconcile():
            self._committer.commit(step)
            self._engine.checkpoint()
        take_over(self._engine.db, self._committer, self._clock.now())

    def _ingest(self) -> None:
        has_work = self._engine.is_saving or self._engine.is_relearning or self._control.expects_more
        batch = self._connection.receive(WORKING_WAIT if has_work else IDLE_WAIT)
        has_jumped, now = self._clock.follow(), self._clock.now()
        if has_jumped or self._idle() > STALLED_AFTER:  # time that was not watched: no one was silent in it
            self._session.pending += [Start(now), Link(now, self._connection.connected)]
        self._beat = beat = time.monotonic()
        intake = self._session.take(batch, now)
        items = self._quarantine.screen(intake.items, now)
        if now >= self._engine.pipeline.next_due:
            items.append(Tick(now))
        if items or intake.receipts or intake.facts:
            self._handle(items, intake, now)
        self._is_subscribed = self._connection.subscribed
        with self._boundary.around("delivery"):
            self._publisher.deliver()
        self._connection.acknowledge(batch)
        self._metrics.repeats.inc(intake.repeats)
        self._metrics.lag.set(time.monotonic() - beat if batch.packets else 0)

    def _handle(self, items: list[Item], intake: Intake, now: float) -> None:
        """A message that breaks the pipeline is rejected; otherwise the broker would bring it back for ever."""
        failed_alike = False
        while True:
            try:
                self._committer.handle(items, intake.record)
                return
            except Exception:
                if self._committer.is_ahead:
                    raise
                log.exception("A batch failed. Looking for the message that caused it.")
                # The tick goes first, or a message would be blamed for what the passing time did.
                tried = [*(item for item in items if isinstance(item, Start)), Tick(now), *items]
                blamed = [tried[place] for place in self._engine.culprits(tried)]
                if not all(isinstance(item, Message) for item in blamed) or (failed_alike and not blamed):
                    raise
                failed_alike = not blamed
                self._quarantine.add([item for item in blamed if isinstance(item, Message)], now)
                items = self._quarantine.screen(items, now)
                self._beat = time.monotonic()
