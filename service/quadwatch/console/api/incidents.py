import time
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, ConfigDict, Field

from quadwatch.console.access import Commands, Db, Operator
from quadwatch.console.api.notifications import ShownSilence
from quadwatch.domain.incidents import Incident
from quadwatch.domain.rows import Risk, Value
from quadwatch.domain.times import iso
from quadwatch.operations.notify import acknowledgements, silences
from quadwatch.operations.notify.commands import Acknowledge
from quadwatch.store import incidents
from quadwatch.store.database import Database

router = APIRouter(tags=["incidents"])
Status = Literal["firing", "resolved"]


class Evidence(BaseModel):
    model_config = ConfigDict(extra="allow")
    detector: str
    device: str | None
    attribute: str | None
    observed: Value | None
    low: float | None
    high: float | None
    note: str


class Acknowledgement(BaseModel):
    author: str
    time: str


class Shown(BaseModel):
    """The incident's latest alert, with what operators have done about it."""

    model_config = ConfigDict(extra="allow")
    id: str
    revision: int
    status: Status
    risk: Risk
    kind: str
    summary: str
    starts_at: str
    updated_at: str
    ends_at: str | None
    zone: str
    devices: list[str]
    score: float
    model: str
    evidence: list[Evidence]
    acknowledged: Acknowledgement | None
    silence: ShownSilence | None = Field(description="What holds back its notifications now.")


def stored_incident(db: Database, incident_id: str) -> Incident:
    if incident := incidents.get(db, incident_id):
        return incident
    raise HTTPException(404, f"there is no incident {incident_id}")


@router.get("/incidents")
def list_incidents(
    db: Db,
    status: Status | None = None,
    risk: Risk | None = None,
    kind: str | None = None,
    zone: str | None = None,
    device: str | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> list[Shown]:
    """Open ones first, the worst of them on top, then the latest. A zone includes those below it."""
    found = incidents.find(
        db, status=status, risk=risk, kind=kind, zone=zone, device=device, limit=limit, offset=offset
    )
    return _shown(db, found)


@router.get("/incidents/{incident_id}")
def get_incident(db: Db, incident_id: str) -> Shown:
    return _shown(db, [stored_incident(db, incident_id)])[0]


@router.post("/incidents/{incident_id}/acknowledge")
def acknowledge(control: Commands, db: Db, operator: Operator, incident_id: str) -> Shown:
    """Tell other operators that you are on it. It holds until the risk grows, and stops no notification."""
    control.send(Acknowledge(control.now(), operator, incident_id, stored_incident(db, incident_id).risk))
    return get_incident(db, incident_id)


def _shown(db: Database, found: list[Incident]) -> list[Shown]:
    in_force, shown = silences.active(db, time.time()), []
    for incident in found:
        taken = acknowledgements.of(db, incident)
        heard, silence = silences.as_heard(in_force if incident.status == "firing" else [], incident)
        headline = {"summary": heard.summary, "kind": heard.kind}
        extra = {
            "acknowledged": taken and {"author": taken[0], "time": iso(int(taken[1]))},
            "silence": silence and silence.public(),
        }
        shown.append(Shown.model_validate(incident.alert() | headline | extra))
    return shown
