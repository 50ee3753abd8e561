from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from msgspec.structs import asdict
from pydantic import BaseModel, Field

from quadwatch.console.access import Commands, Db, Live, Operator
from quadwatch.domain.commands import RevokeLabels
from quadwatch.operations.labels import held_labels

router = APIRouter(tags=["labels"])


class HeldLabel(BaseModel):
    timestamp: str
    zone: str
    device: str
    principal: str
    principal_bound: bool = Field(description="Whether a topic rule bound the principal to a login.")
    activity: str
    expected: str
    score: float
    reason: str


class Author(BaseModel):
    state: held_labels.State
    labels: int = Field(description=f"Only the latest {held_labels.KEPT_PER_PRINCIPAL} of a principal are kept.")
    zones: int
    latest: HeldLabel


class RoomActivity(BaseModel):
    zone: str
    activity: str | None = Field(description="Null while the room is learning.")
    occupied: bool | None
    examples: int


class Principal(BaseModel):
    principal: str = Field(max_length=1000)


@router.get("/labels/held")
def list_held_labels(
    db: Db, zone: str | None = None, principal: str | None = None, limit: Annotated[int, Query(ge=1, le=1000)] = 100
) -> list[HeldLabel]:
    """Labels that were held back from learning, newest first."""
    return [HeldLabel(**asdict(label)) for label in held_labels.latest(db, zone or None, principal or None, limit)]


@router.get("/labels/principals")
def list_principals(db: Db, limit: Annotated[int, Query(ge=1, le=1000)] = 200) -> list[Author]:
    """Labels that were held back, counted by principal and by what became of them. Newest first."""
    return [
        Author(state=group.state, labels=group.labels, zones=group.zones, latest=HeldLabel(**asdict(group.latest)))
        for group in held_labels.by_principal(db, limit)
    ]


@router.get("/labels/learned")
def count_learned(live: Live, principal: str) -> dict[str, int]:
    """How many labels a revocation would unlearn."""
    return {"learned": live.read(lambda pipeline: pipeline.detectors.labels.examples_from(principal))}


@router.post("/labels/revoke")
def revoke_labels(control: Commands, live: Live, operator: Operator, whose: Principal) -> dict[str, int]:
    """Make every room's virtual sensor forget a principal's labels."""
    if not live.read(lambda pipeline: pipeline.detectors.labels.knows(whose.principal)):
        raise HTTPException(409, f"no label from {whose.principal} is remembered; names are case-sensitive")
    learned = live.read(lambda pipeline: pipeline.detectors.labels.examples_from(whose.principal))
    control.send(RevokeLabels(control.now(), operator, whose.principal))
    return {"revoked": learned}


@router.get("/activity")
def list_activity(live: Live) -> list[RoomActivity]:
    """What each room's virtual sensor says."""
    return live.read(
        lambda pipeline: [
            RoomActivity(zone=zone, activity=room.activity, occupied=room.occupied, examples=len(room.sensor.examples))
            for zone, room in sorted(pipeline.detectors.labels.state.rooms.items())
        ]
    )
