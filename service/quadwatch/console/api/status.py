import time
from collections import Counter, defaultdict
from importlib.metadata import version

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from quadwatch.console.access import Db, Devices, Live, Operator
from quadwatch.console.api.notifications import notifier
from quadwatch.console.census import Standing, State
from quadwatch.console.pulse import Pulse, total
from quadwatch.domain.findings import ONLINE
from quadwatch.domain.names import parent
from quadwatch.domain.times import duration, iso
from quadwatch.store import rejections, silences

router = APIRouter(tags=["site"])
VERSION = version("quadwatch")


class Receiver(BaseModel):
    name: str
    waiting: int
    problem: str | None


class Status(BaseModel):
    version: str
    now: str
    timezone: str
    operator: str
    broker: str
    topics: list[str]
    connected: bool
    problems: list[str] = Field(description="What keeps the gateway from its work, in words.")
    messages: int = Field(description="Since the gateway started, as is `rejected`.")
    rejected: int
    messages_per_second: float
    recent_rates: list[float] = Field(description="Over at most an hour, oldest first.")
    last_message_at: str | None
    devices: int
    series_ready: int
    series_learning: int
    half_ready_at: str | None = Field(description="An estimate for the series that are learning.")
    model: str
    open_high: int
    open_medium: int
    silences: int
    notify_risk: str
    receivers: list[Receiver]


class Zone(BaseModel):
    name: str
    building: str = Field(description="Empty for a zone with one level.")
    state: State = Field(description="The risk of its worst open incident, or whether most of its series are ready.")
    devices: int


class Rejected(BaseModel):
    received_at: str
    topic: str
    reason: str
    detail: str
    sample: str


@router.get("/status")
def get_status(request: Request, gateway: Live, db: Db, census: Devices, operator: Operator) -> Status:
    settings, pipeline, picture, now = gateway.settings, gateway.engine.pipeline, census.picture(), time.time()
    pulse: Pulse = request.app.state.pulse
    risks = Counter(incident.risk for incident in picture.incidents)
    learning = sum(standing.learning for standing in picture.devices)
    deliveries, model = notifier(gateway).deliveries, pipeline.model
    receivers = [
        Receiver(name=courier.receiver.name, waiting=deliveries.waiting[courier.receiver.name], problem=courier.problem)
        for courier in deliveries.couriers
    ]
    problems = [f"{each.name} is not taking alerts: {each.problem}." for each in receivers if each.problem]
    if problem := _ingest_problem(gateway, pulse.age()):
        problems.insert(0, problem)
    return Status(
        version=VERSION,
        now=iso(int(now)),
        timezone=settings.timezone,
        operator=operator,
        broker=settings.broker,
        topics=list(settings.topic),
        connected=gateway.connection.connected,
        problems=problems,
        messages=total(gateway.metrics.received),
        rejected=total(gateway.metrics.rejected),
        messages_per_second=pulse.rate(),
        recent_rates=pulse.rates(),
        last_message_at=iso(int(pipeline.state.last_entry)) if pipeline.state.last_entry else None,
        devices=len(picture.devices),
        series_ready=sum(standing.series for standing in picture.devices) - learning,
        series_learning=learning,
        half_ready_at=iso(int(max(picture.half_ready_at, now))) if picture.half_ready_at else None,
        model=model.name if model else ONLINE,
        open_high=risks["high"],
        open_medium=risks["medium"],
        silences=len(silences.active(db, now)),
        notify_risk=settings.notify_risk,
        receivers=receivers,
    )


@router.get("/rooms")
def list_rooms(census: Devices) -> list[Zone]:
    """Every zone that holds a device, with its state."""
    members: defaultdict[str, list[Standing]] = defaultdict(list)
    for standing in census.picture().devices:
        members[standing.device.zone].append(standing)
    return [
        Zone(name=name, building=parent(name) if "/" in name else "", state=_state(held), devices=len(held))
        for name, held in sorted(members.items())
    ]


@router.get("/rejections")
def list_rejections(db: Db) -> list[Rejected]:
    """The latest few unusable messages for each reason, newest first."""
    return [
        Rejected(received_at=iso(r.received), topic=r.topic, reason=r.reason, detail=r.detail, sample=r.sample)
        for r in rejections.latest(db)
    ]


def _state(members: list[Standing]) -> State:
    states = {standing.state for standing in members}
    if "high" in states or "medium" in states:
        return "high" if "high" in states else "medium"
    is_learning = 2 * sum(standing.learning for standing in members) > sum(standing.series for standing in members)
    return "learning" if is_learning else "ready"


def _ingest_problem(gateway: Live, age: float) -> str | None:
    if problem := gateway.problem:
        return f"Nothing is being watched: {problem}."
    if not gateway.connection.connected:
        return f"There is no connection to {gateway.settings.broker}. `quadwatch doctor` finds the cause."
    if not gateway.connection.subscribed:
        return "The broker has not granted the subscription. `quadwatch doctor` finds the cause."
    if age > 60 and not total(gateway.metrics.received):
        return f"No message has come in the {duration(age)} since the start. `quadwatch doctor` finds the cause."
    return None
