"""Applies retention, and indexes the log of an earlier version, a few milliseconds at a time."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator

from quadwatch.metrics import Metrics
from quadwatch.operations.audit import trimming
from quadwatch.operations.service import Service
from quadwatch.pipeline.output import Output
from quadwatch.settings import Settings
from quadwatch.store import log as activity_log
from quadwatch.store import outbox, retention
from quadwatch.store.database import Database, transaction
from quadwatch.store.eviction import Evictor

log = logging.getLogger(__name__)

ROUND_EVERY, STEP_TIME = 10.0, 0.01


class Housekeeping(Service):
    def __init__(
        self, db: Database, settings: Settings, metrics: Metrics, models_in_use: Callable[[], Collection[str]]
    ) -> None:
        self._db, self._settings, self._metrics, self._models_in_use = db, settings, metrics, models_in_use
        self._round: Iterator[None] | None = None
        self._next_round, self._told, self._evictor = 0.0, False, Evictor()

    def reconfigure(self, settings: Settings) -> None:
        self._settings, self._round, self._next_round, self._told = settings, None, 0.0, False

    def record(self, db: Database, output: Output) -> None:
        if output.rows:
            retention.note_live_day(db, output.events[-1].time)

    def poll(self, now: float) -> None:
        if self._round is None and time.monotonic() >= self._next_round:
            self._round, self._next_round = self._tidy(now), time.monotonic() + ROUND_EVERY
        steps, self._round = self._round, None
        for _ in steps or ():
            self._round = steps
            break

    def _tidy(self, now: float) -> Iterator[None]:
        db, settings = self._db, self._settings
        days, most = settings.retention_days, settings.max_disk
        self._tidy_small_tables(db)
        while True:
            deadline = time.monotonic() + STEP_TIME
            with transaction(db):
                has_trimmed = retention.trim_incidents(db, days)
                while self._trim(now) or activity_log.index_older(db):
                    has_trimmed = True
                    if time.monotonic() > deadline:
                        break
            if not (retention.shrink(db, most) or has_trimmed):
                break
            yield
            if time.monotonic() >= self._next_round:
                return
        if retention.used_bytes(db) > most and not self._told:
            self._told = True
            log.warning("What must be kept is larger than max_disk (%s). Raise it.", most.human_readable(True))

    def _trim(self, now: float) -> bool:
        db, most = self._db, self._settings.max_disk
        if retention.trim_old_readings(db, self._settings.retention_days):
            return True
        is_full = retention.used_bytes(db) > most
        return is_full and (trimming.trim(db, most, now) or retention.make_room(db, most, self._evictor))

    def _tidy_small_tables(self, db: Database) -> None:
        metrics, waiting = self._metrics, Counter({outbox.MQTT: 0})
        with transaction(db):
            retention.trim_models(db, self._models_in_use())
            for channel, count in outbox.sizes(db).items():
                dropped = retention.trim_outbox(db, channel) if count > retention.MAX_QUEUED else 0
                metrics.outbox_dropped.inc(dropped)
                waiting[channel.partition(" ")[0]] += count - dropped
        metrics.outbox.clear()
        for kind, count in waiting.items():
            metrics.outbox.labels(kind).set(count)
        metrics.store_bytes.set(retention.used_bytes(db))
