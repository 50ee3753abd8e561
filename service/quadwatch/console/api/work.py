import time
from collections import defaultdict
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field, StringConstraints

from quadwatch.console.access import FOR_OPERATORS, Commands, Config, Db, Operator
from quadwatch.console.api.incidents import Cost, stored_incident
from quadwatch.domain.costs import Prices
from quadwatch.domain.incidents import Incident
from quadwatch.domain.kinds import Category
from quadwatch.domain.present import is_mended
from quadwatch.domain.rows import Risk
from quadwatch.domain.times import iso
from quadwatch.operations.work import journal, work_list
from quadwatch.operations.work.commands import AddNote, Assign
from quadwatch.store.database import Database

router = APIRouter(tags=["work"])


class Note(BaseModel):
    time: str
    author: str
    text: str


class Item(BaseModel):
    id: str = Field(description="Of the incident.")
    rank: int
    risk: Risk
    kind: str
    category: str
    title: str
    place: str
    summary: str
    mended: bool = Field(description="It stays listed until that is confirmed.")
    starts_at: str
    problems: int = Field(description="Its conditions that are not over.")
    waste: dict[str, float] = Field(description="A day, by unit.")
    cost: Cost | None
    owner: str | None
    notes: list[Note]


class Building(BaseModel):
    name: str | None
    total: int
    items: list[Item]


class Noting(BaseModel):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]


class Owning(BaseModel):
    owner: Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)] = Field(description="Or empty.")


@router.get("/work")
def list_work(
    db: Db,
    settings: Config,
    place: str | None = None,
    category: Category | None = None,
    limit: Annotated[int, Query(ge=1, le=10_000, description="For each building.")] = 100,
) -> list[Building]:
    """Standing problems, ranked by risk, category, cost and age. The building with the first of them comes first."""
    buildings: defaultdict[str | None, list[tuple[int, Incident]]] = defaultdict(list)
    for rank, incident in enumerate(work_list.ranked(db, settings.prices, place, category), 1):
        buildings[incident.building].append((rank, incident))
    return [
        Building(name=name, total=len(work), items=[_item(db, settings.prices, *each) for each in work[:limit]])
        for name, work in buildings.items()
    ]


@router.get("/work.csv", response_class=Response)
def export_work(db: Db, settings: Config, place: str | None = None, category: Category | None = None) -> Response:
    """The same as a spreadsheet, with a row for each condition."""
    text = work_list.as_csv(
        db, work_list.ranked(db, settings.prices, place, category), settings.prices, settings.tzinfo, time.time()
    )
    headers = {"Content-Disposition": 'attachment; filename="work-list.csv"'}
    return Response(text.encode("utf-8-sig"), media_type="text/csv", headers=headers)  # Excel needs the mark


@router.post("/incidents/{incident_id}/notes", status_code=204, openapi_extra=FOR_OPERATORS)
def add_note(control: Commands, db: Db, operator: Operator, incident_id: str, note: Noting) -> None:
    cause = journal.cause_of(stored_incident(db, incident_id))
    control.send(AddNote(control.now(), operator, incident_id, cause, note.text))


@router.post("/incidents/{incident_id}/owner", status_code=204, openapi_extra=FOR_OPERATORS)
def assign(control: Commands, db: Db, operator: Operator, incident_id: str, wish: Owning) -> None:
    """Name who is to mend it: an operator, a team or a contractor."""
    cause = journal.cause_of(stored_incident(db, incident_id))
    control.send(Assign(control.now(), operator, incident_id, cause, wish.owner))


def _item(db: Database, prices: Prices, rank: int, incident: Incident) -> Item:
    lines, conditions = journal.of(db, incident), work_list.to_mend(incident)
    waste: defaultdict[str, float] = defaultdict(float)
    for each in filter(None, (condition.waste for condition in conditions)):
        waste[each.unit] += each.per_day
    return Item(
        id=incident.id,
        rank=rank,
        risk=incident.risk,
        kind=incident.kind,
        category=incident.category,
        title=incident.title,
        place=incident.place,
        summary=incident.summary,
        mended=is_mended(incident),
        starts_at=iso(incident.starts_at),
        problems=len(conditions),
        waste=waste,
        cost=Cost.model_validate(cost) if (cost := incident.cost(prices)) else None,
        owner=journal.owner(lines),
        notes=[Note(time=iso(each.time), author=each.author, text=each.text) for each in lines if each.kind == "note"],
    )
