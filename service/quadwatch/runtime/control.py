"""How other threads reach the ingest thread."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from math import inf
from queue import SimpleQueue
from typing import Any, TypeVar

from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.events import Command
from quadwatch.runtime.committer import Committer
from quadwatch.store.database import Database, transaction

Answer = TypeVar("Answer")
PATIENCE = 10.0
MORE_WITHIN = 0.25  # seconds


class Control:
    def __init__(self, db: Database, committer: Committer, now: Callable[[], float]) -> None:
        self._db, self._committer, self.now = db, committer, now
        self._questions: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        self._answered_at = -inf

    def send(self, *commands: Command, timeout: float = PATIENCE) -> None:
        """Log and apply them. They are committed when this returns."""
        self.ask(lambda: self._committer.handle(commands), timeout)

    def write(self, change: Callable[[Database], None]) -> None:
        def committed() -> None:
            with transaction(self._db):
                change(self._db)

        self.ask(committed)

    def ask(self, question: Callable[[], Answer], timeout: float = PATIENCE) -> Answer:
        """Run something short between two batches."""
        if self._committer.unwritable:
            raise QuadwatchError(self._committer.unwritable)
        future: Future[Answer] = Future()
        self._questions.put((question, future))
        try:
            return future.result(timeout)
        finally:
            future.cancel()  # what the caller gave up on must not happen later

    @property
    def expects_more(self) -> bool:
        """A page asks many questions in a row, and each would otherwise wait out the gateway's idle pause."""
        return time.monotonic() - self._answered_at < MORE_WITHIN

    def answer(self) -> None:
        """On the ingest thread."""
        for _ in range(self._questions.qsize()):
            question, future = self._questions.get()
            self._answered_at = time.monotonic()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(question())
                except Exception as error:
                    future.set_exception(error)
