import time
from collections import Counter, defaultdict
from importlib.metadata import version

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from quadwatch.console.access import (
    Broker,
    Config,
    Counts,
    Db,
    Health,
    Live,
    Notifications,
    Operator,
)
from quadwatch.console.message_rate import MessageRate, total
from quadwatch.domain.findings import ONLINE
from quadwatch.domain.models import RISK_JOB
from quadwatch.domain.names import parent
from quadwatch.domain.times import duration, iso
from quadwatch.operations.notify import silences
from quadwatch.runtime.device_snapshot import Standing, State
from quadwatch.store import rejections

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
def get_status(
    request: Request,
    settings: Config,
    live: Live,
    gateway: Health,
    broker: Broker,
    metrics: Counts,
    notifier: Notifications,
    db: Db,
    operator: Operator,
) -> Status:
    snapshot, now = live.snapshot(), time.time()
    message_rate: MessageRate = request.app.state.message_rate
    risks = Counter(incident.risk for incident in snapshot.incidents)
    learning = sum(standing.learning for standing in snapshot.devices)
    deliveries = notifier.deliveries
    receivers = [
        Receiver(name=sender.receiver.name, waiting=deliveries.waiting[sender.receiver.name], problem=sender.problem)
        for sender in deliveries.senders
    ]
    problems = [f"{each.name} is not taking alerts: {each.problem}." for each in receivers if each.problem]
    if problem := _ingest_problem(
        gateway.problem, broker, settings.broker, 0 if total(metrics.received) else message_rate.age()
    ):
        problems.insert(0, problem)
    return Status(
        version=VERSION,
        now=iso(int(now)),
        timezone=settings.timezone,
        operator=operator,
        broker=settings.broker,
        topics=list(settings.topic),
        connected=broker.connected,
        problems=problems,
        messages=total(metrics.received),
        rejected=total(metrics.rejected),
        messages_per_second=message_rate.rate(),
        recent_rates=message_rate.rates(),
        last_message_at=iso(int(snapshot.last_entry)) if snapshot.last_entry else None,
        devices=len(snapshot.devices),
        series_ready=sum(standing.series for standing in snapshot.devices) - learning,
        series_learning=learning,
        half_ready_at=iso(int(max(snapshot.half_ready_at, now))) if snapshot.half_ready_at else None,
        model=snapshot.models.get(RISK_JOB, ONLINE),
        open_high=risks["high"],
        open_medium=risks["medium"],
        silences=len(silences.active(db, now)),
        notify_risk=settings.notify_risk,
        receivers=receivers,
    )


@router.get("/rooms")
def list_rooms(live: Live) -> list[Zone]:
    """Every zone that holds a device, with its state."""
    members: defaultdict[str, list[Standing]] = defaultdict(list)
    for standing in live.snapshot().devices:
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


def _ingest_problem(problem: str | None, broker: Broker, url: str, age: float) -> str | None:
    if problem:
        return f"Nothing is being watched: {problem}."
    if not broker.connected:
        return f"There is no connection to {url}. `quadwatch doctor` finds the cause."
    if not broker.subscribed:
        return "The broker has not granted the subscription. `quadwatch doctor` finds the cause."
    if age > 60:
        return f"No message has come in the {duration(age)} since the start. `quadwatch doctor` finds the cause."
    return None
