"""Applies new settings to a live gateway, and tells what is wrong with those in force.

A reload happens between two batches, and is a restart of the pipeline alone: a checkpoint, then the same state under
the new settings. The connection stays up and nothing is acknowledged meanwhile, so no message is lost.
"""

import gc
import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Protocol

from quadwatch.domain.commands import ApplySettings
from quadwatch.domain.devices import Device
from quadwatch.domain.errors import UsageError
from quadwatch.domain.events import GATEWAY
from quadwatch.domain.meanings import Series
from quadwatch.operations.service import Service
from quadwatch.operations.tuning.unmatched import unmatched
from quadwatch.runtime.committer import Committer
from quadwatch.runtime.engine import Engine
from quadwatch.runtime.error_boundary import ErrorBoundary
from quadwatch.settings import Settings
from quadwatch.settings.changes import Change, change

log = logging.getLogger(__name__)
CHECK_EVERY = 60.0  # seconds between looks for settings that match nothing
MOST_LOGGED = 1_000  # of the alarms and limits that one reload takes away

Limits = Mapping[Series, frozenset[str]]


class Follower(Protocol):
    def reconfigure(self, settings: Settings) -> None: ...


class Configuration(Service):
    def __init__(
        self, engine: Engine, committer: Committer, boundary: ErrorBoundary, followers: Sequence[Follower], now: float
    ) -> None:
        self._engine, self._committer, self._boundary, self._followers = engine, committer, boundary, followers
        self.read: Callable[[], Settings] = lambda: engine.settings  # `run` reads its file, variables and flags again
        self._is_wanted, self._is_starting, self._read_at, self._check_at = False, True, now, 0.0
        self._refused: list[str] = []
        self._waiting: list[str] = []
        self._unmatched: list[str] = []
        self._reading: Future[Settings] | None = None
        self.lost: list[str] = []  # a sentence for each alarm and limit that the last reload took away

    @property
    def settings(self) -> Settings:
        return self._engine.settings

    @property
    def problems(self) -> list[str]:
        """A sentence for each. Any thread may ask."""
        return [*self._refused, *self._waiting, *self._unmatched]

    def request(self) -> None:
        """Reload soon. A signal handler may call it."""
        self._is_wanted = True

    def poll(self, now: float) -> None:
        pipeline = self._engine.pipeline
        if self._is_starting and pipeline.tuner.muted(
            pipeline.tracker
        ):  # by settings that changed while it was stopped
            self._committer.handle([ApplySettings(now, GATEWAY, ("tuning",))])
        self._is_starting = False
        if self._is_wanted and not self._reading:
            self._is_wanted, self._reading = False, self.begin_reading()
        if self._reading and self._reading.done():
            read, self._reading = self._reading, None
            with suppress(UsageError):  # it is logged, and shown as a problem
                self.reload(read, GATEWAY, now)
        if time.monotonic() >= self._check_at:
            self._check()

    def begin_reading(self) -> Future[Settings]:
        """On a thread of its own, since a large spreadsheet or a slow disk must not hold up ingest."""
        future: Future[Settings] = Future()

        def read() -> None:
            try:
                future.set_result(self.read())
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=read, name="settings", daemon=True).start()
        return future

    def reload(self, read: Future[Settings], author: str, now: float) -> Change:
        """On the ingest thread, once the settings have been read. If it raises, the old ones stay."""
        try:
            made = change(self.settings, read.result())
            limits, disarmed = self._engine.pipeline.limits_in_force(), self._engine.pipeline.disarming.unconfirmed()
            self._engine.reconfigure(made.settings)
        except Exception as error:
            why = "; ".join(str(error).splitlines())
            self._refused = [f"The new settings were refused, and the old ones stay: {why}"]
            log.error("%s", self._refused[0])
            raise
        self._refused, self._read_at = [], now
        self._waiting = [f"A restart is needed to change {', '.join(made.need_restart)}."] * bool(made.need_restart)
        for follower in self._followers:
            with self._boundary.around(type(follower).__name__.lower()):
                follower.reconfigure(made.settings)
        if step := self._engine.reconcile():
            self._committer.commit(step)
            self._engine.checkpoint()
        self._committer.handle([ApplySettings(now, author, made.changed)])
        _collect_old_pipeline()
        pipeline = self._engine.pipeline
        self.lost = [each.text for each in set(pipeline.disarming.unconfirmed()).difference(disarmed)]
        self.lost = [*sorted(self.lost), *_lost_limits(limits, pipeline.limits_in_force(), pipeline.site.devices)]
        for sentence in self.lost[:MOST_LOGGED]:
            log.warning("%s", sentence)
        if len(self.lost) > MOST_LOGGED:
            log.warning("The reload has taken a limit from %d more series.", len(self.lost) - MOST_LOGGED)
        self._check()
        log.info(" ".join([f"Reloaded the settings; changed: {', '.join(made.changed) or 'none'}.", *self._waiting]))
        return made

    def _check(self) -> None:
        self._check_at, pipeline = time.monotonic() + CHECK_EVERY, self._engine.pipeline
        heard_for = pipeline.state.last_entry - self._read_at
        pipeline.site.tuning.meet_renamed(pipeline.renaming.renamed())
        self._unmatched = unmatched(pipeline.site, self._engine.decoder.used_rules, heard_for)


def _lost_limits(before: Limits, after: Limits, devices: Mapping[str, Device]) -> Iterator[str]:
    for (device, attribute), limits in sorted(before.items()):
        if device in devices and (lost := limits - after.get((device, attribute), frozenset())):
            yield f"{device} {attribute} has lost: {', '.join(sorted(lost))}."


def _collect_old_pipeline() -> None:
    """The live loop keeps its state out of the collector's sight, where the old one would stay for good."""
    gc.unfreeze()
    gc.collect()
    gc.freeze()
