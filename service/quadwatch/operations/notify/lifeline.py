"""Keeps telling people while the data folder cannot be written.

A second notifier works on a copy, in memory, of what the first had left to do. It also gets the incidents that could
not be stored, and one which says that nothing is watched. The first knows none of this, so it may send some again.
"""

import sqlite3
import time
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from quadwatch.domain.incidents import Incident
from quadwatch.domain.kinds import Kind
from quadwatch.metrics import Metrics
from quadwatch.operations.notify import test_notifications
from quadwatch.operations.notify.notifications import Enclosed, Notification
from quadwatch.operations.notify.notifier import Notifier
from quadwatch.operations.service import Service
from quadwatch.pipeline.output import Output
from quadwatch.settings import Settings
from quadwatch.store import incidents, outbox
from quadwatch.store.database import Database, transaction

PATIENCE = 3.0  # seconds for which writing may fail before anyone is told
LAST_WORD_WITHIN = 600.0  # seconds for which it tries to say that the gateway is back

_COPIED = {
    **dict.fromkeys(("notices", "pagings", "silences", "acknowledgements"), "1"),
    "incidents": "status = 'firing'",
    "outbox": f"channel != '{outbox.MQTT}'",
    "tellings": "result = 'waiting'",
}


class _NothingEnclosed:
    def of(self, notification: Notification, with_files: bool) -> Enclosed:
        return Enclosed()


class Lifeline(Service):
    def __init__(self, db: Database, settings: Callable[[], Settings]) -> None:
        self._db, self._settings = db, settings
        self._failing_since: float | None = None
        self._standby: tuple[Database, Notifier, Incident] | None = None
        self._ends_at = 0.0

    def hold_on(self, why: str, unstored: Sequence[Incident]) -> None:
        """Called after each attempt to write that has failed."""
        if self._failing_since is None:
            self._failing_since, self._standby = time.monotonic(), None
        if self._standby is None and time.monotonic() - self._failing_since >= PATIENCE:
            summary = f"Quadwatch is not watching, since {why}. No new alarm can be told until there is room."
            blind = test_notifications.imagined(time.time(), summary, kind=Kind.INGEST_GAP, lead="disk")
            copy = _copy_of(self._db)
            self._standby = (
                copy,
                Notifier(copy, self._settings(), Metrics(), lambda _: None, lambda _: _NothingEnclosed()),
                blind,
            )
            self._tell([*unstored, blind])
        if self._standby:
            self._standby[1].poll(time.time())

    def poll(self, now: float) -> None:
        """Services are polled only while the folder can be written."""
        was_failing, self._failing_since = self._failing_since is not None, None
        if self._standby is None:
            return
        copy, notifier, blind = self._standby
        if was_failing:
            # The first notifier sends what is left, but knows nothing of this incident.
            copy.execute(
                "DELETE FROM outbox WHERE id NOT IN (SELECT outbox FROM tellings WHERE incident = ? AND outbox)",
                (blind.id,),
            )
            ended = replace(blind, revision=2, status="resolved", updated_at=now, ends_at=now)
            self._tell([replace(ended, resolution="the data folder can be written again")])
            self._ends_at = time.monotonic() + LAST_WORD_WITHIN
        notifier.deliveries.poll(copy)
        if time.monotonic() > self._ends_at or outbox.sizes(copy).keys() <= {outbox.MQTT}:
            self._standby = None

    def _tell(self, revisions: list[Incident]) -> None:
        if self._standby:
            copy, notifier, _ = self._standby
            with transaction(copy):
                for incident in revisions:
                    incidents.save(copy, incident)
                notifier.record(copy, Output(incidents=revisions))


def _copy_of(db: Database) -> Database:
    copy = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    for (statement,) in db.execute(
        "SELECT sql FROM sqlite_master WHERE name NOT LIKE 'sqlite_%' ORDER BY type != 'table'"
    ):
        copy.execute(statement)
    for table, wanted in _COPIED.items():
        rows = db.execute(f"SELECT * FROM {table} WHERE {wanted}")
        copy.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows.description))})", rows)
    return copy
