"""What goes into the audit log, and the publishing of its head."""

from collections.abc import Callable
from typing import Any

from msgspec import json

from quadwatch.domain.events import GATEWAY, TrainingEnded
from quadwatch.domain.findings import Publication
from quadwatch.domain.incidents import Incident
from quadwatch.operations.audit import audit
from quadwatch.operations.service import Service
from quadwatch.pipeline.output import Output
from quadwatch.store import outbox
from quadwatch.store.database import Database, transaction

MAX_DEVICES = 10
PUBLISH_EVERY = 1.0


def record_audit(db: Database, output: Output) -> None:
    """Every revision of an incident, every operator's command and every change of model."""
    entries: list[tuple[float, str, str, dict[str, Any]]] = []
    for event in output.events:
        if type(event) is TrainingEnded and event.model is not None:
            entries.append(
                (event.time, "model", GATEWAY, {"job": event.job, "model": event.model, "reason": event.reason})
            )
    for command in output.commands:
        if audited := command.audited():
            entries.append((command.time, audited[0], command.author, audited[1]))
    entries += [(incident.updated_at, "incident", GATEWAY, _detail(incident)) for incident in output.incidents]
    for entry in sorted(entries, key=lambda entry: entry[0]):
        audit.append(db, *entry)


def _detail(incident: Incident) -> dict[str, Any]:
    alert = incident.alert() | {"devices": incident.devices[:MAX_DEVICES], "device_count": len(incident.devices)}
    return {
        name: value for name, value in alert.items() if name not in ("schema", "evidence", "conditions", "updated_at")
    }


class HeadPublisher(Service):
    """A head that someone else has saved shows a cut tail or a rewritten chain."""

    def __init__(self, db: Database, is_connected: Callable[[], bool]) -> None:
        self._db, self._is_connected = db, is_connected
        self._published, self._looked_at = audit.Head(), 0.0

    def poll(self, now: float) -> None:
        db = self._db
        if now - self._looked_at >= PUBLISH_EVERY and self._is_connected():
            self._looked_at = now
            if (head := audit.head(db)) != self._published:
                with transaction(db):
                    outbox.publish(db, Publication("audit/head", json.encode(head), retain=True))
                self._published = head
