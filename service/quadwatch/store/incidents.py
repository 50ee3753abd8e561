"""The latest revision of each incident."""

from msgspec import json

from quadwatch.domain.incidents import Incident
from quadwatch.store.database import Database

_decode = json.Decoder(Incident).decode


def save(db: Database, incident: Incident) -> None:
    columns = (
        incident.id,
        incident.revision,
        incident.status,
        incident.risk,
        incident.kind,
        incident.zone,
        incident.starts_at,
        incident.updated_at,
    )
    db.execute("INSERT OR REPLACE INTO incidents VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (*columns, json.encode(incident)))


def get(db: Database, incident_id: str) -> Incident | None:
    found = db.execute("SELECT body FROM incidents WHERE id = ?", (incident_id,)).fetchone()
    return _decode(found[0]) if found else None


def since(db: Database, time: float) -> list[Incident]:
    """Those that were open at any moment from then on."""
    query = "SELECT body FROM incidents WHERE updated_at >= ? OR status = 'firing' ORDER BY starts_at, id"
    return [_decode(body) for (body,) in db.execute(query, (time,))]
