"""Decides who is told of each revision, and queues it in the transaction that stores it.

Invariants: whoever heard of an incident hears of its end, and no one else does. An incident that is still open when
its silence ends is announced then. `active/<id>` shows every open incident, silenced or not.
"""

import logging
import time
from math import inf

from msgspec import json
from msgspec.structs import replace

from quadwatch.domain.incidents import Incident
from quadwatch.metrics import Metrics
from quadwatch.operations.notify import notices, silences, topics
from quadwatch.operations.notify.commands import BeginSilence, EndSilence
from quadwatch.operations.notify.deliveries import Deliveries
from quadwatch.operations.notify.notices import Notice
from quadwatch.operations.notify.receivers import receivers
from quadwatch.operations.notify.silences import Silence, covering
from quadwatch.operations.service import Service
from quadwatch.pipeline.pipeline import Output
from quadwatch.settings import Settings
from quadwatch.store import outbox
from quadwatch.store.database import Database, transaction

log = logging.getLogger(__name__)


class Notifier(Service):
    def __init__(self, db: Database, settings: Settings, metrics: Metrics) -> None:
        self._db = db
        self.receivers = receivers(settings)
        self.deliveries = Deliveries(self.receivers, metrics)
        self._silenced = metrics.gauge("incidents_silenced", "Open incidents that a silence covers.", "risk")
        self._review_at = 0.0  # at the start too: a silence may have ended, or a replay closed an incident
        self._count_again = True

    def record(self, db: Database, output: Output) -> None:
        for publication in output.publications:
            outbox.publish(db, publication)
        if any(isinstance(command, BeginSilence | EndSilence) for command in output.commands):
            self._review_at = 0.0
        if output.incidents:
            now = time.time()
            in_force = silences.active(db, now)
            for incident in output.incidents:
                self._tell(db, incident, covering(in_force, incident), now)

    def poll(self, now: float) -> None:
        db, now = self._db, time.time()  # people set silences by the machine's clock
        if now >= self._review_at:
            self._review(db, now)
        if self._count_again:
            counts, self._count_again = notices.withheld_by_risk(db), False
            for risk in ("medium", "high"):
                self._silenced.labels(risk).set(counts.get(risk, 0))
        self.deliveries.poll(db)

    def _review(self, db: Database, now: float) -> None:
        in_force = silences.active(db, now)
        with transaction(db):
            for incident, is_withheld in notices.current(db):
                silence = covering(in_force, incident)
                if incident.status == "resolved" or is_withheld != (silence is not None):
                    self._tell(db, incident, silence, now)
        self._review_at = in_force[0].ends_at if in_force else inf

    def _tell(self, db: Database, incident: Incident, silence: Silence | None, now: float) -> None:
        announced, was_withheld = notices.get(db, incident.id)
        self._count_again = True
        if incident.status == "resolved":
            notices.remove(db, incident.id)
            self._announce(db, incident, announced, is_news=announced is not None)
        elif silence is None:
            notices.put(db, incident.id, Notice(incident))
            self._announce(db, incident, announced, announced is None or announced.revision < incident.revision)
        else:
            notices.put(db, incident.id, Notice(announced, withheld=True))
            state = json.encode(incident.alert() | {"silence": silence.public()})
            for publication in topics.publications(incident):
                if publication.retain:
                    outbox.publish(db, replace(publication, payload=state))
            if not was_withheld:
                log.info("Incident %s is silenced by %s: %s", incident.id, silence.author, silence.reason)
            if announced and not was_withheld:
                for receiver in self.receivers:
                    self.deliveries.queue(db, receiver, receiver.payload_of_silence(announced, silence, now))

    def _announce(self, db: Database, incident: Incident, announced: Incident | None, is_news: bool) -> None:
        for publication in topics.publications(incident):
            if is_news:
                outbox.publish(db, publication, f"{incident.id} {incident.revision}")
            elif publication.retain:
                outbox.publish(db, publication)
        for receiver in self.receivers:
            self.deliveries.queue(db, receiver, receiver.payload(incident, announced))


def announce_regardless(db: Database, output: Output) -> None:
    """For when the notifier itself has failed. Better an alert in a silence than none."""
    for publication in output.publications:
        outbox.publish(db, publication)
    for incident in output.incidents:
        for publication in topics.publications(incident):
            outbox.publish(db, publication, f"{incident.id} {incident.revision}")
