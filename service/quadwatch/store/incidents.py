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


def find(
    db: Database,
    *,
    status: str | None = None,
    risk: str | None = None,
    kind: str | None = None,
    zone: str | None = None,
    device: str | None = None,
    limit: int = 100,
    offset: int = 0,
) -> list[Incident]:
    """Open ones first, the worst of them on top, then the latest. A zone includes those below it."""
    conditions = {
        "status = :status": status,
        "risk = :risk": risk,
        "kind = :kind": kind,
        "substr(zone || '/', 1, length(:zone) + 1) = :zone || '/'": zone,
        "instr(body, :quoted) AND :device IN (SELECT value FROM json_each(CAST(body AS TEXT), '$.devices'))": device,
    }
    where = " AND ".join(condition for condition, value in conditions.items() if value) or "1"
    query = (
        f"SELECT body FROM incidents WHERE {where} "
        "ORDER BY status, status = 'firing' AND risk = 'high' DESC, updated_at DESC, id LIMIT :limit OFFSET :offset"
    )
    values = {"status": status, "risk": risk, "kind": kind, "zone": zone, "device": device}
    values |= {"quoted": json.encode(device), "limit": limit, "offset": offset}  # type: ignore[dict-item]
    return [_decode(body) for (body,) in db.execute(query, values)]
