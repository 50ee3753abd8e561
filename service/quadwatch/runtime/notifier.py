"""Decides who is told of each revision, and queues it in the transaction that stores it.

Invariants: whoever heard of an incident hears of its end, and no one else does. An incident that is still open when
its silence ends is announced then. `active/<id>` shows every open incident, silenced or not.
"""

import logging
import time
from math import inf
from typing import TYPE_CHECKING

from msgspec import convert, json
from msgspec.structs import replace

from quadwatch.domain.events import Command
from quadwatch.domain.incidents import Incident
from quadwatch.domain.silences import Silence, covering
from quadwatch.mqtt import topics
from quadwatch.notify.table import receivers
from quadwatch.pipeline.pipeline import Output
from quadwatch.runtime.deliveries import Deliveries
from quadwatch.runtime.service import Service
from quadwatch.store import acknowledgements, notices, silences
from quadwatch.store.database import Database, transaction
from quadwatch.store.notices import Notice

if TYPE_CHECKING:
    from quadwatch.runtime.gateway import Gateway

log = logging.getLogger(__name__)

SILENCE, END_SILENCE, ACKNOWLEDGE = "silence", "end_silence", "acknowledge"  # commands


class Notifier(Service):
    def __init__(self, gateway: "Gateway") -> None:
        super().__init__(gateway)
        self.receivers = receivers(gateway.settings)
        self.deliveries = Deliveries(self.receivers, gateway.metrics)
        self._silenced = gateway.metrics.gauge("incidents_silenced", "Open incidents that a silence covers.", "risk")
        self._review_at = 0.0  # at the start too: a silence may have ended, or a replay closed an incident
        self._count_again = True

    def record(self, db: Database, output: Output) -> None:
        for command in [event for event in output.events if type(event) is Command]:
            self._obey(db, command)
        if output.incidents:
            now = time.time()
            in_force = silences.active(db, now)
            for incident in output.incidents:
                self._tell(db, incident, covering(in_force, incident), now)

    def poll(self, now: float) -> None:
        db, now = self.gateway.engine.db, time.time()  # people set silences by the machine's clock
        if now >= self._review_at:
            self._review(db, now)
        if self._count_again:
            counts, self._count_again = notices.withheld_by_risk(db), False
            for risk in ("medium", "high"):
                self._silenced.labels(risk).set(counts.get(risk, 0))
        self.deliveries.poll(db)

    def _obey(self, db: Database, command: Command) -> None:
        arguments = command.arguments
        if command.name == SILENCE:
            silences.add(db, convert(arguments | {"author": command.author}, Silence))
        elif command.name == END_SILENCE:
            silences.remove(db, arguments["id"])
        elif command.name == ACKNOWLEDGE:
            acknowledgements.add(db, arguments["incident"], arguments["risk"], command.author, command.time)
        if command.name in (SILENCE, END_SILENCE):
            self._review_at = 0.0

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
                    self.gateway.publish(db, replace(publication, payload=state))
            if not was_withheld:
                log.info("Incident %s is silenced by %s: %s", incident.id, silence.author, silence.reason)
            if announced and not was_withheld:
                for receiver in self.receivers:
                    self.deliveries.queue(db, receiver, receiver.letter_of_silence(announced, silence, now))

    def _announce(self, db: Database, incident: Incident, announced: Incident | None, is_news: bool) -> None:
        for publication in topics.publications(incident):
            if is_news:
                self.gateway.publish(db, publication, f"{incident.id} {incident.revision}")
            elif publication.retain:
                self.gateway.publish(db, publication)
        for receiver in self.receivers:
            self.deliveries.queue(db, receiver, receiver.letter(incident, announced))
