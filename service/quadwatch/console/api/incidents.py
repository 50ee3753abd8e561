from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query

from quadwatch.console.access import Db
from quadwatch.domain.incidents import Incident
from quadwatch.domain.rows import Risk
from quadwatch.store import incidents
from quadwatch.store.database import Database

router = APIRouter(tags=["incidents"])


def stored_incident(db: Database, incident_id: str) -> Incident:
    if incident := incidents.get(db, incident_id):
        return incident
    raise HTTPException(404, f"there is no incident {incident_id}")


@router.get("/incidents")
def list_incidents(
    db: Db,
    status: Literal["firing", "resolved"] | None = None,
    risk: Risk | None = None,
    kind: str | None = None,
    zone: str | None = None,
    device: str | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> list[dict[str, Any]]:
    """Open ones first, the worst of them on top, then the latest. A zone includes those below it."""
    found = incidents.find(
        db, status=status, risk=risk, kind=kind, zone=zone, device=device, limit=limit, offset=offset
    )
    return [incident.alert() for incident in found]


@router.get("/incidents/{incident_id}")
def get_incident(db: Db, incident_id: str) -> dict[str, Any]:
    return stored_incident(db, incident_id).alert()
