"""Takes a batch through the engine, all or nothing.

Invariant: between two batches, memory holds just what the store holds. A commit that the disk refuses is tried
again until it succeeds. After any other failure, memory is loaded again from the store.
"""

import logging
import threading
import time
from collections.abc import Callable, Sequence

from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.events import Event
from quadwatch.domain.rows import Message, Rejection
from quadwatch.metrics import Metrics
from quadwatch.runtime.clock import Clock
from quadwatch.runtime.engine import Engine, Step
from quadwatch.store.database import Database
from quadwatch.store.failures import is_damage, may_pass

log = logging.getLogger(__name__)
Item = Message | Rejection | Event
WRITE_RETRY = 0.5
MOST_REFRESHED = 50  # incidents in a batch, about 10 ms. On the hour, each open fault has new readings to store


class Committer:
    def __init__(
        self, engine: Engine, clock: Clock, metrics: Metrics, hang_up: Callable[[], None], done: Callable[[Step], None]
    ) -> None:
        self._engine, self._clock, self._metrics, self._hang_up, self._done = engine, clock, metrics, hang_up, done
        self.stopping = threading.Event()
        self.while_unwritable: Callable[[str, Step], None] = lambda why, step: None
        self.unwritable: str | None = None  # why
        self.resumed_at = 0.0  # on the monotonic clock
        self.is_ahead = False  # of the store; only for good if the gateway is about to end

    def handle(self, items: Sequence[Item], also: Callable[[Database], None] | None = None) -> None:
        """On the ingest thread. It waits while the disk is full."""
        self.check_level()
        now = self._clock.now()
        for item in items:
            if not isinstance(item, (Message, Rejection)):  # the machine's clock must not move the pipeline's
                item.time = min(item.time, now)
        self.is_ahead = True
        try:
            self.commit(self._engine.process(items, MOST_REFRESHED), also)
        except Exception as error:
            if not (may_pass(error) or is_damage(error)):
                self._engine.reload()
                self.is_ahead = False
            raise

    def commit(self, step: Step, also: Callable[[Database], None] | None = None) -> None:
        while True:
            try:
                self._engine.commit(step, also)
                break
            except Exception as error:
                if not may_pass(error):
                    raise
                self._stand_still(error)
                self.while_unwritable(self.unwritable or "", step)
                if self.stopping.wait(WRITE_RETRY):
                    raise
        if self.unwritable:
            log.info("The data folder can be written again")
            self.unwritable, self.resumed_at = None, time.monotonic()
            self._metrics.writable.set(1)
        self.is_ahead = False
        self._done(step)

    def check_level(self) -> None:
        if self.is_ahead:
            raise QuadwatchError(f"stopped, as {self.unwritable or 'the last batch could not be stored'}")

    def _stand_still(self, error: Exception) -> None:
        if not self.unwritable:
            self.unwritable = f"the data folder cannot be written ({error})"
            log.error(
                "Cannot write to %s: %s. The broker keeps the messages; work resumes by itself when there is room.",
                *(self._engine.settings.data_dir, error),
            )
            self._metrics.writable.set(0)
            self._metrics.connected.set(0)
        self._hang_up()  # its last will is the only word that can still get out
