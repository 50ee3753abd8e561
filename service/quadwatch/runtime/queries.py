"""The console's one way to the live state. Each answer is a copy, made on the ingest thread."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from math import inf

import numpy as np

from quadwatch.domain.arrays import HISTORY, Array
from quadwatch.domain.errors import QuadwatchError
from quadwatch.operations.verdicts.reviewer import Lessons, Spreading
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.runtime.control import Answer, Control
from quadwatch.runtime.device_snapshot import Card, Directory, Pulse, cards
from quadwatch.runtime.engine import Engine

FRESH_FOR = 2.0
PATIENCE = 1.0  # the pages must also work while ingest is stuck
SLICE = 2_500  # devices copied between two batches
OLDEST_DIRECTORY = 60.0  # seconds; up to this age, a large site's answers while the next is made
BATCHES_AT_ONCE = 200
_NO_COPY = Directory()


class Queries:
    def __init__(self, engine: Engine, control: Control) -> None:
        self._engine, self._ask = engine, control.ask
        self._pulse, self._pulse_at, self._pulse_lock = Pulse(), -inf, threading.Lock()
        self._directory, self._directory_at, self._directory_lock = _NO_COPY, -inf, threading.Lock()

    def read(self, copy: Callable[[Pipeline], Answer]) -> Answer:
        """`copy` must be quick, and return nothing that the pipeline goes on changing."""
        return self._ask(lambda: copy(self._engine.pipeline))

    def read_each(self, names: Sequence[str], copy: Callable[[Pipeline, str], Answer | None]) -> list[Answer]:
        """In slices, between which ingest goes on. `copy` gives None for what has gone meanwhile."""

        def of_slice(start: int, pipeline: Pipeline) -> list[Answer]:
            return [each for name in names[start : start + SLICE] if (each := copy(pipeline, name)) is not None]

        return [each for start in range(0, len(names), SLICE) for each in self.read(partial(of_slice, start))]

    def pulse(self) -> Pulse:
        with self._pulse_lock:
            if time.monotonic() - self._pulse_at >= FRESH_FOR:
                with suppress(TimeoutError, QuadwatchError):
                    self._pulse = self._briefly(Pulse.of)
                self._pulse_at = time.monotonic()
            return self._pulse

    def directory(self) -> Directory:
        age, slices = time.monotonic() - self._directory_at, len(self._directory.cards) // SLICE + 1
        if slices == 1 or age >= OLDEST_DIRECTORY:
            self._renew_directory(FRESH_FOR)
        elif age >= (fresh_for := min(FRESH_FOR * slices, OLDEST_DIRECTORY / 2)) and not self._directory_lock.locked():
            threading.Thread(target=self._renew_directory, args=(fresh_for,), name="directory", daemon=True).start()
        if self._directory is _NO_COPY:
            raise TimeoutError
        return self._directory

    def outdate(self) -> None:
        """After a command whose effect the next page must show."""
        with self._pulse_lock, self._directory_lock:
            self._pulse_at = self._directory_at = -inf

    def unsaved_history(self, index: int) -> Array:
        batches = self._ask(lambda: list(self._engine.recent_history))
        found = [np.zeros(0, HISTORY)]
        for start in range(0, len(batches), BATCHES_AT_ONCE):  # all of a large site's would double their memory
            joined = b"".join([batch.tobytes() for batch in batches[start : start + BATCHES_AT_ONCE]])
            readings = np.frombuffer(joined, HISTORY)
            found.append(readings[readings["series"] == index])
        return np.concatenate(found)

    def relearning(self) -> tuple[int, int]:
        """Devices done, and devices in all. Both are 0 when nothing is being relearned."""
        return self._engine.relearning.progress

    def lessons(self) -> Lessons:
        return self._ask(lambda: self._spreading.lessons)

    def muted(self) -> dict[str, int]:
        """By incident: the findings whose risk its verdict has lowered."""
        return self._ask(lambda: {name: each.muted for name, each in self._spreading.state.judged.items()})

    @property
    def _spreading(self) -> Spreading:
        return self._engine.pipeline.reviewer(Spreading)

    def _briefly(self, copy: Callable[[Pipeline], Answer]) -> Answer:
        return self._ask(lambda: copy(self._engine.pipeline), PATIENCE)

    def _renew_directory(self, fresh_for: float) -> None:
        def begin(pipeline: Pipeline) -> tuple[list[str], Array, list[Card]]:
            names = [*pipeline.site.devices, *pipeline.inventory.retained()]
            return names, pipeline.bank.learning(), cards(pipeline, names[:SLICE])

        with self._directory_lock, suppress(TimeoutError, QuadwatchError):
            if time.monotonic() - self._directory_at >= fresh_for:
                names, learning, copies = self._briefly(begin)
                copies += self.read_each(names[SLICE:], Card.named)
                self._directory, self._directory_at = Directory.of(copies, learning), time.monotonic()
