from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from quadwatch.console.access import Db, Live, Operator
from quadwatch.console.api.incidents import stored_incident
from quadwatch.domain.times import iso
from quadwatch.domain.verdicts import LONGEST_NOTE, Verdict
from quadwatch.incidents.review import questions
from quadwatch.runtime import feedback
from quadwatch.runtime.gateway import Gateway
from quadwatch.store import incidents, verdicts

router = APIRouter(tags=["verdicts"])
REVIEWED = 400  # of the latest incidents


class Judging(BaseModel):
    verdict: bool = Field(description="True if something really was wrong.")
    note: str = Field("", max_length=LONGEST_NOTE)


class Given(BaseModel):
    incident: str
    verdict: bool
    author: str
    time: str
    note: str
    kind: str
    revoked: bool
    muted: int = Field(description="Similar findings whose risk it has lowered.")


class Whose(BaseModel):
    author: str = Field(max_length=200)


class ToReview(BaseModel):
    """With the fields of the incident's alert."""

    model_config = ConfigDict(extra="allow")
    id: str
    why: str
    similar: int
    belief: float


@router.post("/incidents/{incident_id}/verdict")
def give_verdict(gateway: Live, db: Db, operator: Operator, incident_id: str, judging: Judging) -> Given:
    """A false verdict resolves the incident, unless it is a hard limit. Either acts at once on similar cases."""
    stored_incident(db, incident_id)
    given = gateway.ask(lambda: feedback.give_verdict(gateway, incident_id, judging.verdict, operator, judging.note))
    return _shown(gateway, given)


@router.get("/incidents/{incident_id}/verdict")
def get_verdict(gateway: Live, db: Db, incident_id: str) -> Given | None:
    """The verdict that stands, if any."""
    verdict = verdicts.on(db, stored_incident(db, incident_id).id)
    return _shown(gateway, verdict) if verdict else None


@router.get("/verdicts")
def list_verdicts(
    gateway: Live, db: Db, author: str | None = None, limit: Annotated[int, Query(ge=1, le=1000)] = 100
) -> list[Given]:
    """Newest first."""
    return [_shown(gateway, verdict, revoked) for verdict, revoked in verdicts.latest(db, author, limit)]


@router.post("/verdicts/revoke")
def revoke_verdicts(gateway: Live, operator: Operator, whose: Whose) -> dict[str, int]:
    """Take back all of an author's verdicts, and train the risk model again without them."""
    return {"revoked": gateway.ask(lambda: feedback.revoke_verdicts(gateway, whose.author, operator))}


@router.get("/review")
def review(gateway: Live, db: Db, limit: Annotated[int, Query(ge=1, le=100)] = 10) -> list[ToReview]:
    """The incidents whose verdict would teach most."""
    judged = verdicts.standing(db)
    unjudged = [incident for incident in incidents.find(db, limit=REVIEWED) if incident.id not in judged]
    lessons = gateway.ask(lambda: feedback.verdict_stage(gateway.engine.pipeline).lessons)
    return [
        ToReview.model_validate(q.incident.alert() | {"why": q.why, "similar": q.similar, "belief": round(q.belief, 3)})
        for q in questions(unjudged, lessons, limit)
    ]


def _shown(gateway: Gateway, verdict: Verdict, revoked: bool = False) -> Given:
    judged = feedback.verdict_stage(gateway.engine.pipeline).state.judged.get(verdict.incident)
    return Given(
        incident=verdict.incident,
        verdict=verdict.is_true,
        author=verdict.author,
        time=iso(int(verdict.time)),
        note=verdict.note,
        kind=verdict.kind,
        revoked=revoked,
        muted=judged.muted if judged and not revoked else 0,
    )
