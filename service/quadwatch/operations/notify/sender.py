"""Carries payloads to one receiver on a thread of its own, so that a dead receiver delays nothing else."""

import logging
import threading
import time
from collections.abc import Iterable
from queue import SimpleQueue
from typing import Literal

from quadwatch.operations.notify.receiver import Receiver, Undelivered

log = logging.getLogger(__name__)

FIRST_PAUSE, LONGEST_PAUSE = 1.0, 30.0
Result = Literal["delivered", "failed", "dropped"]


class Sender:
    def __init__(self, receiver: Receiver) -> None:
        self.receiver = receiver
        self.problem: str | None = None  # why the last attempt failed
        self._results: SimpleQueue[tuple[int | None, Result]] = SimpleQueue()
        self._thread: threading.Thread | None = None
        self._pause = self._rest_until = 0.0

    @property
    def is_free(self) -> bool:
        is_away = self._thread is not None and self._thread.is_alive()
        return not is_away and self._results.empty() and time.monotonic() >= self._rest_until

    def send_in_order(self, payloads: Iterable[tuple[int | None, bytes]]) -> None:
        """Send them in order, up to the first failure. Each has an id to report it by, or None."""
        self._thread = threading.Thread(target=self._send, args=(payloads,), name=self.receiver.name, daemon=True)
        self._thread.start()

    def results(self) -> list[tuple[int | None, Result]]:
        return [self._results.get() for _ in range(self._results.qsize())]

    def _send(self, payloads: Iterable[tuple[int | None, bytes]]) -> None:
        for outbox_id, payload in payloads:
            result = self._attempt(payload)
            self._results.put((outbox_id, result))
            if result == "failed":
                self._pause = min(max(2 * self._pause, FIRST_PAUSE), LONGEST_PAUSE)
                self._rest_until = time.monotonic() + self._pause
                return
            self._pause = 0.0

    def _attempt(self, payload: bytes) -> Result:
        name, earlier = self.receiver.name, self.problem
        try:
            self.receiver.send(payload)
        except Exception as error:  # such as a proxy variable that the client cannot use
            self.problem = str(error) if isinstance(error, Undelivered) else type(error).__name__
            is_final = isinstance(error, Undelivered) and error.is_final
            if self.problem != earlier or is_final:
                log.warning("%s: %s. %s", name, self.problem, "The alert is dropped." if is_final else "Trying again.")
            return "dropped" if is_final else "failed"
        self.problem = None
        if earlier:
            log.info("%s takes alerts again", name)
        return "delivered"
