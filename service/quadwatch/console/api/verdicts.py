import threading
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, ConfigDict, Field

from quadwatch.console.access import FOR_OPERATORS, Commands, Config, Db, Live, Operator, User, require
from quadwatch.console.api.incidents import stored_incident
from quadwatch.console.parameters import Revision
from quadwatch.domain.present import present
from quadwatch.domain.times import iso
from quadwatch.domain.verdicts import LONGEST_NOTE, Verdict
from quadwatch.operations.verdicts import verdicts
from quadwatch.operations.verdicts.review import questions
from quadwatch.operations.verdicts.service import revocation, verdict_on, with_reopening
from quadwatch.operations.work import journal
from quadwatch.store import incidents

router = APIRouter(tags=["verdicts"])
REVIEWED = 400  # of the latest incidents
_one_at_a_time = threading.Lock()


class Judging(BaseModel):
    verdict: bool = Field(description="True if something really was wrong.")
    note: str = Field("", max_length=LONGEST_NOTE)
    instead_of: str | None = Field(
        None, description="The author of the verdict that you saw, or empty for none. If another stands, this is a 409."
    )
    revision: Revision = None


class Given(BaseModel):
    incident: str
    verdict: bool
    author: str
    time: str
    note: str
    kind: str
    danger: bool = Field(description="A verdict on a danger teaches nothing.")
    revoked: bool
    muted: int = Field(description="Similar findings whose risk it has lowered.")


class Taken(Given):
    replaced: Given | None = Field(description="The verdict that stood until now.")
    reopened_as: str | None = Field(description="The incident in which the trouble goes on, after a false verdict.")


class Listed(Given):
    title: str | None = Field(description="Of the incident, as is `place`, unless that is no longer stored.")
    place: str | None


class Whose(BaseModel):
    author: str = Field(max_length=200)


class ToReview(BaseModel):
    """With the fields of the incident's alert."""

    model_config = ConfigDict(extra="allow")
    id: str
    why: str
    similar: int
    belief: float


@router.post("/incidents/{incident_id}/verdict", openapi_extra=FOR_OPERATORS)
def give_verdict(control: Commands, live: Live, db: Db, user: User, incident_id: str, judging: Judging) -> Taken:
    """A false verdict resolves the incident, unless it is a hard limit, and a true one after it reopens the trouble.

    Either acts at once on similar cases.
    """
    conditions, operator = stored_incident(db, incident_id).conditions, user.name
    if not judging.verdict and any(each.cause.is_danger and each.is_active for each in conditions):
        require(user, "admin", "calling a danger false while its device still reports it")
    with _one_at_a_time:
        earlier = verdicts.on(db, incident_id)
        other = earlier if earlier and (earlier.author, earlier.is_true) != (operator, judging.verdict) else None
        if other and judging.instead_of not in (None, other.author):
            word = "real problem" if other.is_true else "false alarm"
            raise HTTPException(409, f"{other.author} has just judged it a {word}")
        given = verdict_on(db, incident_id, judging.verdict, operator, judging.note, control.now(), judging.revision)
        control.send(*with_reopening(db, given))
    successor = journal.successor(db, incident_id) if judging.verdict else None
    return Taken(
        **dict(_shown({}, given.verdict)), replaced=_shown({}, other) if other else None, reopened_as=successor
    )


@router.get("/incidents/{incident_id}/verdict")
def get_verdict(live: Live, db: Db, incident_id: str) -> Given | None:
    """The verdict that stands, if any."""
    verdict = verdicts.on(db, stored_incident(db, incident_id).id)
    return _shown(live.muted(), verdict) if verdict else None


@router.get("/verdicts")
def list_verdicts(
    live: Live, db: Db, author: str | None = None, limit: Annotated[int, Query(ge=1, le=1000)] = 100
) -> list[Listed]:
    """Newest first."""
    muted, listed = live.muted(), []
    for verdict, revoked in verdicts.latest(db, author, limit):
        incident = incidents.get(db, verdict.incident)
        title, place = (incident.title, incident.place) if incident else (None, None)
        listed.append(Listed(**dict(_shown(muted, verdict, revoked)), title=title, place=place))
    return listed


@router.post("/verdicts/revoke")
def revoke_verdicts(control: Commands, db: Db, operator: Operator, whose: Whose) -> dict[str, int]:
    """Take back all of an author's verdicts, and train the risk model again without them."""
    revoking, retraining = revocation(db, whose.author, operator, control.now())
    control.send(revoking, retraining)
    return {"revoked": len(revoking.incidents)}


@router.get("/review")
def review(live: Live, db: Db, settings: Config, limit: Annotated[int, Query(ge=1, le=100)] = 10) -> list[ToReview]:
    """The incidents whose verdict would teach most."""
    judged = verdicts.standing(db)
    unjudged = [present(each) for each in incidents.find(db, limit=REVIEWED) if each.id not in judged]
    return [
        ToReview.model_validate(
            q.incident.alert(settings.prices) | {"why": q.why, "similar": q.similar, "belief": round(q.belief, 3)}
        )
        for q in questions(unjudged, live.lessons(), limit)
    ]


def _shown(muted: dict[str, int], verdict: Verdict, revoked: bool = False) -> Given:
    return Given(
        incident=verdict.incident,
        verdict=verdict.is_true,
        author=verdict.author,
        time=iso(int(verdict.time)),
        note=verdict.note,
        kind=verdict.kind,
        danger=verdict.is_on_danger,
        revoked=revoked,
        muted=0 if revoked else muted.get(verdict.incident, 0),
    )
