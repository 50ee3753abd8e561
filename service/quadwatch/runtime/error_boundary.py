"""Keeps the failure of one piece of work from stopping ingest."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import Counter

from quadwatch.domain.errors import QuadwatchError
from quadwatch.pipeline.output import Output
from quadwatch.runtime.engine import CommitHook
from quadwatch.store.database import Database, savepoint
from quadwatch.store.failures import may_pass

log = logging.getLogger(__name__)

LOG_EVERY = 600.0


class ErrorBoundary:
    def __init__(self, failures: Counter) -> None:
        self._failures = failures
        self._logged: dict[str, float] = {}

    @contextmanager
    def around(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.report(name, error)

    def hook(self, name: str, hook: CommitHook, instead: CommitHook | None = None) -> CommitHook:
        """A commit hook whose own failure undoes only its own writes."""

        def guarded(db: Database, output: Output) -> None:
            try:
                with savepoint(db):
                    hook(db, output)
            except Exception as error:
                if may_pass(error) or not db.in_transaction:
                    raise
                self.report(name, error)
                if instead:
                    instead(db, output)

        return guarded

    def report(self, name: str, error: Exception) -> None:
        self._failures.labels(name).inc()
        if time.monotonic() - self._logged.get(name, -LOG_EVERY) >= LOG_EVERY:
            self._logged[name] = time.monotonic()
            is_bug = not (may_pass(error) or isinstance(error, QuadwatchError))
            log.error("The gateway's %s failed: %s. Scoring goes on.", name, error, exc_info=error if is_bug else None)
