import time
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, ConfigDict, Field

from quadwatch.console.access import FOR_OPERATORS, Commands, Config, Db, Operator
from quadwatch.console.api.notifications import ShownSilence
from quadwatch.console.parameters import Moment, Revision, Words, span
from quadwatch.domain.commands import Acknowledge
from quadwatch.domain.costs import Prices
from quadwatch.domain.incidents import Incident
from quadwatch.domain.kinds import Category
from quadwatch.domain.present import is_mended, present
from quadwatch.domain.rows import Risk, Value
from quadwatch.domain.times import iso
from quadwatch.operations.notify import acknowledgements, silences
from quadwatch.operations.verdicts import verdicts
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


class Judged(BaseModel):
    verdict: bool
    author: str
    time: str


class Cost(BaseModel):
    """An estimate for one day."""

    model_config = ConfigDict(from_attributes=True)
    kwh: float | None
    litres: float | None
    money: float | None = Field(description="Of what has a price in the settings.")
    currency: str | None
    text: str = Field(description="Such as `About 190 kWh of heating a day, or 19 EUR`.")
    assumed: str


class Shown(BaseModel):
    """The incident's latest alert, with what operators have done about it."""

    model_config = ConfigDict(extra="allow")
    id: str
    revision: int
    status: Status
    risk: Risk
    kind: str
    title: str
    place: str
    summary: str
    starts_at: str
    updated_at: str
    ends_at: str | None
    zone: str
    devices: list[str]
    score: float
    model: str
    evidence: list[Evidence]
    cost: Cost | None = None
    acknowledged: Acknowledgement | None
    silence: ShownSilence | None = Field(description="What holds back its notifications now.")
    partly_silenced: bool = Field(description="A silence holds back some of its conditions.")
    mended: bool = Field(description="All its trouble has ended, and it stays open until that is confirmed.")
    verdict: Judged | None


class Taking(BaseModel):
    model_config = ConfigDict(extra="forbid")
    take_over: bool = Field(False, description="From another operator, who has acknowledged it.")
    revision: Revision = None


class Conditions(BaseModel):
    total: int
    conditions: list[dict[str, Any]] = Field(description="As in an alert, the worst first, with `zone` and `seen_at`.")


def stored_incident(db: Database, incident_id: str) -> Incident:
    if incident := incidents.get(db, incident_id):
        return incident
    raise HTTPException(404, f"there is no incident {incident_id}")


@router.get("/incidents")
def list_incidents(
    db: Db,
    settings: Config,
    status: Status | None = None,
    risk: Risk | None = None,
    kind: str | None = None,
    category: Category | None = None,
    standing: bool | None = None,
    zone: Annotated[str | None, Query(description="A whole name. It includes the zones below it.")] = None,
    place: Annotated[str | None, Query(description="A building or room, such as `cedar` or `cedar/105`.")] = None,
    device: str | None = None,
    search: Words = "",
    since: Moment = None,
    until: Moment = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> list[Shown]:
    """Open dangers, other pages, tasks, then the resolved; in each, the latest to begin comes first."""
    start, end = span(since, until, settings.tzinfo)
    what: dict[str, Any] = {"status": status, "risk": risk, "kind": kind, "category": category, "standing": standing}
    where: dict[str, Any] = {"zone": zone, "place": place, "device": device}
    return as_shown(
        db,
        settings.prices,
        incidents.find(db, **what, **where, text=search, since=start, until=end, limit=limit, offset=offset),
    )


@router.get("/incidents/{incident_id}")
def get_incident(db: Db, settings: Config, incident_id: str) -> Shown:
    return as_shown(db, settings.prices, [stored_incident(db, incident_id)])[0]


@router.get("/incidents/{incident_id}/conditions")
def list_conditions(
    db: Db, settings: Config, incident_id: str, limit: Annotated[int, Query(ge=1, le=1000)] = 1000
) -> Conditions:
    """All of them; an alert holds only the first 20."""
    found = present(stored_incident(db, incident_id)).conditions
    shown = [each.public(settings.prices) | {"zone": each.zone, "seen_at": iso(each.seen_at)} for each in found[:limit]]
    return Conditions(total=len(found), conditions=shown)


@router.post("/incidents/{incident_id}/acknowledge", openapi_extra=FOR_OPERATORS)
def acknowledge(
    control: Commands, db: Db, settings: Config, operator: Operator, incident_id: str, wish: Taking | None = None
) -> Shown:
    """Say that you are on it, which stops reminders and escalation.

    It holds until the risk grows or a condition joins.
    """
    incident = stored_incident(db, incident_id)
    seen = incident.seen(wish.revision if wish else None)
    control.send(Acknowledge(control.now(), operator, incident_id, incident.risk, bool(wish and wish.take_over), seen))
    shown = get_incident(db, settings, incident_id)
    if shown.acknowledged and shown.acknowledged.author != operator:
        raise HTTPException(409, f"{shown.acknowledged.author} has already acknowledged it")
    return shown


def as_shown(db: Database, prices: Prices, found: list[Incident]) -> list[Shown]:
    in_force, shown = silences.active(db, time.time()), []
    for incident in map(present, found):
        taken, given = acknowledgements.of(db, incident), verdicts.on(db, incident.id)
        heard, silence = silences.as_heard(in_force if incident.status == "firing" else [], incident)
        headline = {"title": heard.title, "summary": heard.summary, "kind": heard.kind}
        extra = {
            "acknowledged": taken and {"author": taken[0], "time": iso(int(taken[1]))},
            "silence": silence and silence.public(),
            "partly_silenced": heard is not incident,
            "mended": is_mended(incident),
            "verdict": given and {"verdict": given.is_true, "author": given.author, "time": iso(int(given.time))},
        }
        shown.append(Shown.model_validate(incident.alert(prices) | headline | extra))
    return shown
