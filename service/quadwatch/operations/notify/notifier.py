"""Decides who is told of each revision, and queues it in the transaction that stores it.

Invariants: whoever heard of an incident hears of its end, and no one else does. No one hears of a silenced
condition. An incident that is still open when
its silence ends is announced then. `active/<id>` shows every open incident, silenced or not.
"""

import logging
import time
from math import inf

from msgspec import json
from msgspec.structs import replace

from quadwatch.domain.commands import Reannounce
from quadwatch.domain.events import GATEWAY
from quadwatch.domain.incidents import Incident
from quadwatch.metrics import Metrics
from quadwatch.operations.notify import notices, silences, topics
from quadwatch.operations.notify.commands import BeginSilence, EndSilence
from quadwatch.operations.notify.deliveries import Deliveries
from quadwatch.operations.notify.notices import Notice
from quadwatch.operations.notify.receivers import receivers
from quadwatch.operations.notify.silences import Silence
from quadwatch.operations.service import Service, Submit
from quadwatch.pipeline.pipeline import Output
from quadwatch.settings import Settings
from quadwatch.store import outbox
from quadwatch.store.database import Database, transaction

log = logging.getLogger(__name__)


class Notifier(Service):
    def __init__(self, db: Database, settings: Settings, metrics: Metrics, submit: Submit) -> None:
        self._db, self._submit = db, submit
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
        if output.incidents or output.refreshed:
            now = time.time()
            in_force = silences.active(db, now)
            for incident in (*output.incidents, *output.refreshed):
                self._tell(db, incident, in_force, now)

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
            untold = [incident.id for incident, _ in notices.current(db) if not self._tell(db, incident, in_force, now)]
        self._review_at = in_force[0].ends_at if in_force else inf
        if untold:
            self._submit([Reannounce(now, GATEWAY, incident_id) for incident_id in untold])

    def _tell(self, db: Database, incident: Incident, in_force: list[Silence], now: float) -> bool:
        """Answers False if there is news, but its revision has gone out without it."""
        announced, was_withheld = notice = notices.get(db, incident.id)
        heard, silence = silences.as_heard(in_force, incident)
        self._count_again = True
        if incident.status == "resolved":
            notices.remove(db, incident.id)
            if notice != Notice():  # no one knows of one that only a replay had
                routes = announced.fired_on if announced else ()
                self._announce(db, replace(heard, fired_on=routes), announced, is_news=announced is not None)
        elif silence is None:
            is_news = announced is None or _has_news(heard, announced)
            if announced and is_news and heard.revision <= announced.revision:
                return False
            routes = (*(announced.fired_on if announced else ()), *[heard.route] * is_news)
            heard = replace(heard, fired_on=tuple(dict.fromkeys(routes)))
            if announced and not is_news:  # receivers go on knowing it by what they were told
                heard = replace(heard, revision=announced.revision, risk=announced.risk, kind=announced.kind)
                heard = replace(heard, zone=announced.zone)
            if is_news or was_withheld or heard != announced:
                notices.put(db, incident.id, Notice(heard))
                self._announce(db, heard, announced, is_news, is_back=was_withheld)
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
        return True

    def _announce(
        self, db: Database, incident: Incident, announced: Incident | None, is_news: bool, is_back: bool = False
    ) -> None:
        for publication in topics.publications(incident):
            if is_news:
                outbox.publish(db, publication, f"{incident.id} {incident.revision}")
            elif publication.retain:
                outbox.publish(db, publication)
        for receiver in self.receivers if is_news or is_back else ():
            self.deliveries.queue(db, receiver, receiver.payload(incident, announced))


def _has_news(heard: Incident, announced: Incident) -> bool:
    if not announced.conditions:  # format 1 had none
        return heard.revision > announced.revision
    known = {each.cause for each in announced.conditions}
    current = (each for each in heard.conditions if not each.is_over)
    return any(each.revision > announced.revision or (each.revision and each.cause not in known) for each in current)


def announce_regardless(db: Database, output: Output) -> None:
    """For when the notifier itself has failed. Better an alert in a silence than none."""
    for publication in output.publications:
        outbox.publish(db, publication)
    for incident in output.incidents:
        for publication in topics.publications(incident):
            outbox.publish(db, publication, f"{incident.id} {incident.revision}")
