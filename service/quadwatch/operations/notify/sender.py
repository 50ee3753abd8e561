"""Carries payloads to one receiver on a thread of its own, so that a dead receiver delays nothing else."""

import logging
import threading
import time
from collections.abc import Iterable
from queue import SimpleQueue
from typing import Literal

from quadwatch.operations.notify.receiver import Receiver, Undelivered

log = logging.getLogger(__name__)

FIRST_PAUSE, LONGEST_PAUSE, LONGEST_ASKED_PAUSE = 1.0, 30.0, 3600.0  # seconds
Result = Literal["delivered", "failed", "dropped"]


class Sender:
    def __init__(self, receiver: Receiver) -> None:
        self.receiver = receiver
        self.problem: str | None = None  # why the last attempt failed
        self.failing_since: float | None = None  # on the monotonic clock; a refusal of one payload is no failing
        self._results: SimpleQueue[tuple[int | None, Result]] = SimpleQueue()
        self._thread: threading.Thread | None = None
        self._pause = self._rest_until = self._asked_pause = 0.0

    @property
    def is_free(self) -> bool:
        is_away = self._thread is not None and self._thread.is_alive()
        return not is_away and self._results.empty() and time.monotonic() >= self._rest_until

    def use(self, receiver: Receiver) -> None:
        if receiver.url != self.receiver.url:  # the pause was another service's wish
            self._rest_until = 0.0
        self.receiver = receiver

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
                self._rest_until = time.monotonic() + max(self._pause, min(self._asked_pause, LONGEST_ASKED_PAUSE))
                return
            self._pause = 0.0

    def _attempt(self, payload: bytes) -> Result:
        name, earlier, began = self.receiver.name, self.problem, time.monotonic()
        try:
            self.receiver.send(payload)
        except Exception as error:  # such as a proxy variable that the client cannot use
            self.problem = str(error) if isinstance(error, Undelivered) else type(error).__name__
            is_final = isinstance(error, Undelivered) and error.is_final
            self._asked_pause = error.retry_after if isinstance(error, Undelivered) else 0.0
            self.failing_since = None if is_final else self.failing_since or began
            if self.problem != earlier or is_final:
                log.warning("%s: %s. %s", name, self.problem, "The alert is dropped." if is_final else "Trying again.")
            return "dropped" if is_final else "failed"
        self.problem = self.failing_since = None
        if earlier:
            log.info("%s takes alerts again", name)
        return "delivered"
