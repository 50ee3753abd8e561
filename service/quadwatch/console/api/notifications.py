import secrets
import time
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, Literal, Self

from fastapi import APIRouter, HTTPException, Query
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, model_validator

from quadwatch.console.access import FOR_OPERATORS, Commands, Db, Live, Notifications, Operator, User, require
from quadwatch.console.parameters import Revision
from quadwatch.domain.errors import QuadwatchError, UsageError
from quadwatch.domain.incidents import Incident
from quadwatch.domain.kinds import Category, Kind
from quadwatch.domain.times import DAY, iso
from quadwatch.operations.notify import notification_log, scopes, silence_schedules, silences, test_notifications
from quadwatch.operations.notify.commands import BeginSilence, EndSilence
from quadwatch.operations.notify.silences import SCOPE, Silence
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.settings.routes import as_zone, known_kind
from quadwatch.store import incidents
from quadwatch.store.database import Database

router = APIRouter(tags=["notifications"])
LONGEST_SILENCE = 90 * DAY
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=2000)]
ZoneName = Annotated[Name, AfterValidator(lambda text: as_zone(text) or None)]
KindName = Annotated[Text, AfterValidator(known_kind)]
TIMES = "Such as `22:00`, `sat 08:00` or `2026-03-02 22:00`; without an offset, in the site's time zone."


class Wish(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a mistyped field would widen the silence
    incident: Name | None = None
    building: Name | None = None
    zone: ZoneName | None = None
    device: Name | None = None
    attribute: Name | None = None
    kind: KindName | None = None
    seconds: float = Field(description="How long it lasts, each time if it repeats.")
    reason: Text
    dangers: bool = Field(False, description="Also hold back smoke, gas, leaks and the other dangers.")
    revision: Revision = None
    starts_at: Text | None = Field(None, description=f"Default: now. {TIMES}")
    repeat: Text | None = Field(None, description="`daily`, `weekly`, `weekdays`, `weekends`, or days: `mon,wed`.")
    until: Text | None = Field(None, description=f"When it stops repeating. Default: in a year. {TIMES}")

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        if not any(getattr(self, field) for field in SCOPE):
            raise ValueError("name an incident, building, zone, device, attribute or kind")
        if not 1 <= self.seconds <= LONGEST_SILENCE:
            raise ValueError("a silence lasts from a second to 90 days")
        return self


class ShownSilence(BaseModel):
    id: str
    incident: str | None
    building: str | None
    zone: str | None
    device: str | None
    attribute: str | None
    kind: str | None
    dangers: bool
    scope: str = Field(description="What it names, in words.")
    author: str
    reason: str
    starts_at: str = Field(description="Of its present or next turn, as is `ends_at`.")
    ends_at: str
    repeat: str | None
    until: str | None


class Listed(ShownSilence):
    in_force: bool
    warning: str | None = Field(description="Why it can cover nothing.")


class Begun(Listed):
    covers: int = Field(description="How many of the incidents that are open now it covers, wholly or in part.")


class Told(BaseModel):
    time: str
    receiver: str = Field(description="Empty where a silence held the incident back.")
    why: notification_log.Why
    route: str | None
    detail: str = Field(description="The headline that was sent, or the silence.")
    result: Literal["waiting", "delivered", "dropped", "withheld"]
    settled_at: str | None
    text: str


class Trial(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a mistyped field would page everyone
    route: Text | None = None


class Attempt(BaseModel):
    receiver: str
    delivered: bool
    problem: str | None


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid")
    incident: Name | None = Field(None, description="A stored incident, in place of the next five.")
    building: Name | None = None
    zone: ZoneName | None = None
    category: Category | None = None
    kind: KindName | None = None
    risk: Literal["medium", "high"] | None = Field(None, description="Default: high.")
    at: Text | None = Field(None, description=f"Default: now. {TIMES}")


class Recipient(BaseModel):
    receiver: str
    route: str | None
    when: str


class Routing(BaseModel):
    at: str
    working_hours: bool
    building: str | None
    category: str
    kind: str
    risk: str
    silence: ShownSilence | None
    recipients: list[Recipient]
    warnings: list[str] = Field(description="Of routes that name a place with no device.")


@router.get("/silences")
def list_silences(db: Db, live: Live) -> list[Listed]:
    """Those in force, and those still to come."""
    now = time.time()
    found = silences.scheduled(db, now)
    doubts: dict[str, str | None] = {}
    with suppress(TimeoutError, QuadwatchError):  # the list must also work while ingest is stuck
        for silence in found:  # one at a time, so that ingest goes on between them
            doubts[silence.id] = live.read(partial(scopes.doubt, silence=silence))
    return [Listed(**each.public(), in_force=each.is_in_force(now), warning=doubts.get(each.id)) for each in found]


@router.post("/silences", status_code=201, openapi_extra=FOR_OPERATORS)
def begin_silence(control: Commands, live: Live, notifier: Notifications, db: Db, user: User, wish: Wish) -> Begun:
    """Hold back the notifications of conditions that fit all that is named. A name may be as short as in a headline."""
    now, operator = time.time(), user.name
    if wish.dangers:
        require(user, "admin", "holding back dangers")
    if len(silences.scheduled(db, now)) >= silences.MAX_SILENCES:
        raise HTTPException(409, f"a gateway keeps {silences.MAX_SILENCES} silences; end one, or silence a whole zone")
    seen = None
    if wish.incident:
        incident = _stored(db, wish.incident)
        if incident.has_danger and not wish.dangers:
            raise UsageError(
                "this incident is a danger, so only a silence that says it covers dangers can hold it back"
            )
        seen = incident.seen(wish.revision)
    timing = silence_schedules.timing(
        wish.seconds, wish.starts_at, wish.repeat, wish.until, now, notifier.router.settings
    )
    scope = live.read(partial(scopes.spelled_out, scope=wish.model_dump(include=set(SCOPE))))
    fields: dict[str, Any] = timing | scope | {"dangers": wish.dangers, "seen": seen}
    silence = Silence(id=secrets.token_hex(4), author=operator, reason=wish.reason, **fields)
    if (turn := silence.turn(now)) is None:
        raise UsageError("this silence would be over already")
    control.send(BeginSilence(control.now(), operator, silence))
    covers = sum(any(silence.covers(each) for each in i.conditions if not each.is_over) for i in live.read(_open))
    warning = None if covers else live.read(partial(scopes.doubt, silence=silence))
    return Begun(**turn.public(), in_force=turn.is_in_force(now), covers=covers, warning=warning)


@router.delete("/silences/{silence_id}", status_code=204, openapi_extra=FOR_OPERATORS)
def end_silence(control: Commands, db: Db, operator: Operator, silence_id: str) -> None:
    """With all its repeats. Incidents that it held back, and that are still open, are announced now."""
    if all(silence.id != silence_id for silence in silences.scheduled(db, time.time())):
        raise HTTPException(404, f"no silence {silence_id} is in force")
    control.send(EndSilence(control.now(), operator, silence_id))


@router.get("/incidents/{incident_id}/notifications")
def list_notifications(db: Db, incident_id: str) -> list[Told]:
    """Who was told what, oldest first."""
    return [Told(**telling.public()) for telling in notification_log.of(db, _stored(db, incident_id).id)]


@router.post("/test-alert", openapi_extra=FOR_OPERATORS)
def send_test_alert(notifier: Notifications, operator: Operator, trial: Trial | None = None) -> list[Attempt]:
    """Send a high-risk alert of the kind `test`, at once and with no retry: down one route, or to everyone."""
    problems = test_notifications.send_test(
        notifier.router, notifier.receivers, trial.route if trial else None, operator, time.time()
    )
    return [Attempt(receiver=name, delivered=not problem, problem=problem) for name, problem in problems.items()]


@router.get("/routing")
def get_routing(notifier: Notifications, live: Live, db: Db, question: Annotated[Question, Query()]) -> Routing:
    """Who would hear of an incident. Nothing is sent."""
    routes = notifier.router
    at = silence_schedules.moment(question.at, time.time(), routes.settings) if question.at else time.time()
    if question.incident is None:
        incident = live.read(partial(_imagined, question=question, at=at))
    elif question.model_dump(exclude_none=True).keys() <= {"incident", "at"}:
        incident = _stored(db, question.incident)
    else:
        raise UsageError("name an incident or describe one, not both")
    found, silence = test_notifications.recipients(routes, notifier.receivers, silences.active(db, at), incident, at)
    return Routing(
        at=iso(int(at)),
        working_hours=routes.is_working_time(at),
        building=incident.building,
        category=incident.category,
        kind=incident.kind,
        risk=incident.risk,
        silence=ShownSilence(**silence.public()) if silence else None,
        recipients=[Recipient(receiver=receiver, route=route, when=when) for receiver, route, when in found],
        warnings=live.read(partial(scopes.idle_routes, routes=routes.routes)),
    )


def _imagined(pipeline: Pipeline, question: Question, at: float) -> Incident:
    place = scopes.spelled_out(pipeline, {"building": question.building, "zone": question.zone})
    zone = place["zone"] or ""
    building = place["building"] or (scopes.building_of(pipeline, zone) if zone else None)
    kind = Kind(question.kind or Kind.LIMIT)
    return test_notifications.imagined(at, "", question.risk or "high", kind, question.category, building, zone)


def _open(pipeline: Pipeline) -> list[Incident]:
    return [case.incident for case in pipeline.tracker.state.open.values()]


def _stored(db: Database, incident_id: str) -> Incident:
    if incident := incidents.get(db, incident_id):
        return incident
    raise HTTPException(404, f"there is no incident {incident_id}")
