"""The console's one way to the live state. Each answer is a copy, made on the ingest thread."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from quadwatch.domain.arrays import HISTORY, Array
from quadwatch.domain.errors import QuadwatchError
from quadwatch.operations.verdicts.spreading import Lessons
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.runtime.control import Answer, Control
from quadwatch.runtime.device_snapshot import Snapshot
from quadwatch.runtime.engine import Engine

FRESH_FOR = 2.0
PATIENCE = 1.0  # the pages must also work while ingest is stuck


class Queries:
    def __init__(self, engine: Engine, control: Control) -> None:
        self._engine, self._ask, self._lock = engine, control.ask, threading.Lock()
        self._snapshot, self._fresh_until = Snapshot(), 0.0

    def read(self, copy: Callable[[Pipeline], Answer]) -> Answer:
        """`copy` must be quick, and return nothing that the pipeline goes on changing."""
        return self._ask(lambda: copy(self._engine.pipeline))

    def snapshot(self) -> Snapshot:
        with self._lock:
            if time.monotonic() >= self._fresh_until:
                with suppress(TimeoutError, QuadwatchError):
                    self._snapshot = self._ask(lambda: Snapshot.of(self._engine.pipeline), PATIENCE)
                self._fresh_until = time.monotonic() + FRESH_FOR
            return self._snapshot

    def outdate(self) -> None:
        with self._lock:
            self._fresh_until = 0.0

    def unsaved_history(self, index: int) -> Array:
        batches = self._ask(lambda: list(self._engine.recent_history))
        readings = np.frombuffer(b"".join([batch.tobytes() for batch in batches]), HISTORY)
        return np.asarray(readings[readings["series"] == index])

    def lessons(self) -> Lessons:
        return self._ask(lambda: self._engine.spreading.lessons)

    def muted(self) -> dict[str, int]:
        """By incident: the findings whose risk its verdict has lowered."""
        return self._ask(lambda: {name: each.muted for name, each in self._engine.spreading.state.judged.items()})
