"""Calls a URL while the gateway is at work, so that an outside service notices when it is not."""

import logging
import threading
import time
from collections.abc import Callable

from quadwatch.domain.times import MINUTE
from quadwatch.metrics import Metrics
from quadwatch.operations.notify.receiver import Http, Undelivered
from quadwatch.operations.service import Service
from quadwatch.settings import Settings

log = logging.getLogger(__name__)

BEAT_EVERY = MINUTE


class Heartbeat(Service):
    """It is polled by the ingest loop, so a stalled loop or a full disk stops it, as does a lost broker."""

    def __init__(self, settings: Settings, metrics: Metrics, is_watching: Callable[[], bool]) -> None:
        self._is_watching, self._thread = is_watching, threading.Thread()
        self._results = metrics.counter("heartbeats", "Calls of the heartbeat URL.", "result")
        for result in ("delivered", "failed"):
            self._results.labels(result)
        self._problem: str | None = None
        self.reconfigure(settings)

    def reconfigure(self, settings: Settings) -> None:
        self._url = settings.heartbeat_url.get_secret_value() if settings.heartbeat_url else ""
        self._http, self._due = Http(self._url), 0.0

    def poll(self, now: float) -> None:
        if self._url and time.monotonic() >= self._due and self._is_watching() and not self._thread.is_alive():
            self._due = time.monotonic() + BEAT_EVERY
            self._thread = threading.Thread(target=self._beat, args=(self._http, self._url), name="heartbeat")
            self._thread.daemon = True
            self._thread.start()

    def _beat(self, http: Http, url: str) -> None:
        earlier, self._problem = self._problem, None
        try:
            http.request("GET", url)
        except Exception as error:  # such as a proxy variable that the client cannot use
            self._problem = str(error) if isinstance(error, Undelivered) else type(error).__name__
            if self._problem != earlier:
                log.warning("The heartbeat URL: %s. Trying again every minute.", self._problem)
        self._results.labels("failed" if self._problem else "delivered").inc()
