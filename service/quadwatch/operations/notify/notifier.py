"""Decides when incidents are looked at: with each revision, in the transaction that stores it, and as time passes.

All times here are the machine's, by which people set silences and working hours.
"""

import time
from collections.abc import Callable, Iterable
from itertools import islice

from quadwatch.domain.commands import Reannounce, Restored, Split
from quadwatch.domain.events import GATEWAY, Tick
from quadwatch.domain.incidents import Incident
from quadwatch.domain.times import MINUTE
from quadwatch.metrics import Metrics
from quadwatch.operations.notify import notices, silences, stand_ins, topics
from quadwatch.operations.notify.announcer import Announcer, Outcome
from quadwatch.operations.notify.commands import BeginSilence, EndSilence
from quadwatch.operations.notify.deliveries import Deliveries
from quadwatch.operations.notify.digests import Digests
from quadwatch.operations.notify.notices import Notice
from quadwatch.operations.notify.notifications import Encloser
from quadwatch.operations.notify.pager import Pager
from quadwatch.operations.notify.receivers import Receivers
from quadwatch.operations.notify.routing import Router
from quadwatch.operations.notify.shared_alerts import SeenElsewhere, SharedAlerts
from quadwatch.operations.notify.silences import Silence
from quadwatch.operations.service import Service, Submit
from quadwatch.pipeline.output import Output
from quadwatch.settings import Settings
from quadwatch.store import incidents, outbox
from quadwatch.store.database import Database, transaction
from quadwatch.store.failures import may_pass

ROUND_EVERY = 1.0  # seconds between looks at what has become due
REFRESH_EVERY = MINUTE  # at most, for one incident's readings
REFRESHED_AT_ONCE = 10  # in one round
CLOCK_STEP = 2.0  # seconds by which the clock must go back to count as set
REVIEW_AGAIN_AFTER = MINUTE  # if a review fails


class Notifier(Service):
    def __init__(
        self,
        db: Database,
        settings: Settings,
        metrics: Metrics,
        submit: Submit,
        encloser: Callable[[Settings], Encloser],
        is_seen_elsewhere: SeenElsewhere = lambda *_: False,
    ) -> None:
        self._is_seen_elsewhere = is_seen_elsewhere
        self._db, self._submit, self._encloser = db, submit, encloser
        self.deliveries = Deliveries(metrics)
        self._silenced = metrics.gauge("incidents_silenced", "Open incidents that a silence covers.", "risk")
        self._review_at = 0.0  # at the start too: a silence may have ended, or a replay closed an incident
        self._round_at, self._count_again = 0.0, True
        self._stale: dict[str, float] = {}  # incidents with newer readings, and when to publish those; in that order
        self._asked: dict[str, type[Reannounce | Split]] = {}  # of the incident tracker
        self._clock_offset: float | None = None  # of the machine's clock from the monotonic one
        self.reconfigure(settings)

    def reconfigure(self, settings: Settings) -> None:
        """What is waiting, and every running escalation, is in the database and so goes on."""
        self.receivers, self.router = Receivers(settings, self._encloser), Router(settings)
        self._digests = Digests(self._db, self.router, self.receivers)
        self._shared = SharedAlerts(self._db, self.receivers.all, self._is_seen_elsewhere)
        self._pager = Pager(self._db, self.router, self.receivers, self._digests, self._shared)
        self._announcer = Announcer(self._db, self.receivers.of_alerts, self._pager, self._shared, settings.prices)
        self.deliveries.use(self.receivers)

    def record(self, db: Database, output: Output) -> None:
        for publication in output.publications:
            outbox.publish(db, publication)
        if any(isinstance(command, BeginSilence | EndSilence) for command in output.commands):
            self._review_at = 0.0
        if any(isinstance(command, Restored) for command in output.commands):
            self._pager.stand_down()
        if not (output.incidents or output.refreshed):
            return
        now, review_at, self._review_at = (
            time.time(),
            self._review_at,
            0.0,
        )  # should this fail, a review makes up for it
        in_force = silences.active(db, now)
        for incident in output.incidents:
            self._tell(incident, notices.get(db, incident.id) or Notice(), in_force, now)
        for incident in output.refreshed:
            self._note_stale(incident.id)
            # Without a revision, only a silence can make a change into news.
            if (notice := notices.get(db, incident.id)) and (in_force or notice.held):
                self._tell(incident, notice, in_force, now)
        self._review_at = review_at

    def poll(self, now: float) -> None:
        try:
            try:
                self._follow_time(time.time())
            finally:
                self.deliveries.poll(self._db)
        except Exception as error:
            if not may_pass(error):
                raise
            self._submit([Tick(now)])  # which waits for the disk, and has someone told of it

    def _follow_time(self, now: float) -> None:
        before, offset = self._clock_offset, now - time.monotonic()
        if before is None or before - offset > CLOCK_STEP:
            self._pager.follow_clock(now, 0.0 if before is None else before - offset)
            self._review_at = 0.0
        self._clock_offset = offset
        if now >= self._review_at:
            self._review(now)
        if self._asked:
            asked, self._asked = self._asked, {}
            self._submit([command(now, GATEWAY, incident_id) for incident_id, command in asked.items()])
        if time.monotonic() >= self._round_at:
            self._round_at = time.monotonic() + ROUND_EVERY
            self._count_silenced()
            self._shared.release_what_is_over()
            self._pager.follow_up(now)
            stand_ins.pass_on(self._db, self._pager, self.receivers, self.deliveries.failing(), now)
            self._digests.send_what_is_due(now)
            oldest = islice(self._stale.items(), REFRESHED_AT_ONCE)
            if due := [incident_id for incident_id, at in oldest if at <= time.monotonic()]:
                self._refresh(due, now)

    def _count_silenced(self) -> None:
        if self._count_again:
            counts, self._count_again = notices.withheld_by_risk(self._db), False
            for risk in ("medium", "high"):
                self._silenced.labels(risk).set(counts.get(risk, 0))

    def _review(self, now: float) -> None:
        db, self._review_at = self._db, now + REVIEW_AGAIN_AFTER
        in_force = silences.active(db, now)
        with transaction(db):
            for incident in notices.current(db):
                self._tell(incident, notices.get(db, incident.id) or Notice(), in_force, now)
        self._review_at = silences.next_change(db, now)

    def _tell(self, incident: Incident, notice: Notice, in_force: list[Silence], now: float) -> None:
        outcome = self._announcer.tell(incident, notice, in_force, now)
        if outcome in (Outcome.NEEDS_REVISION, Outcome.NEEDS_SPLIT):
            self._asked[incident.id] = Split if outcome is Outcome.NEEDS_SPLIT else Reannounce
        elif outcome is Outcome.STALE:
            self._note_stale(incident.id)
        self._count_again |= outcome is Outcome.TOLD or notice.withheld

    def _note_stale(self, incident_id: str) -> None:
        self._stale.setdefault(incident_id, time.monotonic() + REFRESH_EVERY)

    def _refresh(self, incident_ids: Iterable[str], now: float) -> None:
        db, in_force = self._db, silences.active(self._db, now)
        with transaction(db):
            for incident_id in incident_ids:
                del self._stale[incident_id]
                if (notice := notices.get(db, incident_id)) and (incident := incidents.get(db, incident_id)):
                    self._announcer.refresh(incident, notice, in_force)


def announce_regardless(db: Database, output: Output) -> None:
    """For when the notifier itself has failed. Better an alert in a silence than none."""
    for publication in output.publications:
        outbox.publish(db, publication)
    for incident in output.incidents:
        for publication in topics.publications(incident):
            outbox.publish(db, publication, f"{incident.id} {incident.revision}")
        if incident.status == "firing":
            notices.owe(db, incident.id)
