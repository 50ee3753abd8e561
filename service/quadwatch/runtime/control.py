"""How other threads reach the ingest thread."""

from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.events import Command
from quadwatch.runtime.committer import Committer
from quadwatch.store.database import Database, transaction

Answer = TypeVar("Answer")
PATIENCE = 10.0


class Control:
    def __init__(self, db: Database, committer: Committer, now: Callable[[], float]) -> None:
        self._db, self._committer, self.now = db, committer, now
        self._questions: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()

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

    def answer(self) -> None:
        """On the ingest thread."""
        for _ in range(self._questions.qsize()):
            question, future = self._questions.get()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(question())
                except Exception as error:
                    future.set_exception(error)
