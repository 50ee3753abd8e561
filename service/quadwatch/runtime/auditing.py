"""What goes into the audit log, and the publishing of its head."""

from typing import Any

from msgspec import json

from quadwatch.domain.events import Command, ModelChange
from quadwatch.domain.findings import Publication
from quadwatch.domain.incidents import Incident
from quadwatch.domain.verdicts import REVOKE_VERDICTS, VERDICT
from quadwatch.incidents.handover import END_OF_REPLAY
from quadwatch.pipeline.pipeline import Output
from quadwatch.runtime.blocker import GATEWAY
from quadwatch.runtime.service import Service
from quadwatch.store import audit
from quadwatch.store.database import Database, transaction

MOST_DEVICES = 10
PUBLISH_EVERY = 1.0
_SHOWN = {VERDICT: ("incident", "is_true", "note"), REVOKE_VERDICTS: ("author", "incidents")}


def record_audit(db: Database, output: Output) -> None:
    """Every revision of an incident, every operator's command and every change of model."""
    entries: list[tuple[float, str, str, dict[str, Any]]] = []
    for event in output.events:
        if type(event) is Command and event.name != END_OF_REPLAY:
            detail = {name: event.arguments[name] for name in _SHOWN.get(event.name, event.arguments)}
            entries.append((event.time, event.name, event.author, detail))
        elif type(event) is ModelChange and event.model is not None:
            detail = {"job": event.job, "model": event.model, "reason": event.reason}
            entries.append((event.time, "model", event.author, detail))
    entries += [(incident.updated_at, "incident", GATEWAY, _detail(incident)) for incident in output.incidents]
    for entry in sorted(entries, key=lambda entry: entry[0]):
        audit.append(db, *entry)


def _detail(incident: Incident) -> dict[str, Any]:
    alert = incident.alert() | {"devices": incident.devices[:MOST_DEVICES], "device_count": len(incident.devices)}
    return {name: value for name, value in alert.items() if name not in ("schema", "evidence", "updated_at")}


class HeadPublisher(Service):
    """A head that someone else has saved shows a cut tail or a rewritten chain."""

    _published = audit.Head()
    _looked_at = 0.0

    def poll(self, now: float) -> None:
        db = self.gateway.engine.db
        if now - self._looked_at >= PUBLISH_EVERY and self.gateway.connection.connected:
            self._looked_at = now
            if (head := audit.head(db)) != self._published:
                with transaction(db):
                    self.gateway.publish(db, Publication("audit/head", json.encode(head), retain=True))
                self._published = head
