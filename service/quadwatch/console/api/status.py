import time
from collections import Counter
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
    Reloadable,
    User,
)
from quadwatch.console.api.notifications import ShownSilence
from quadwatch.console.message_rate import MessageRate, total
from quadwatch.console.sign_on import vouched_for
from quadwatch.domain.accounts import AccessRole
from quadwatch.domain.findings import ONLINE
from quadwatch.domain.models import RISK_JOB
from quadwatch.domain.times import HOUR, MINUTE, duration, iso
from quadwatch.operations.notify import silences
from quadwatch.store import incidents, rejections

router = APIRouter(tags=["site"])
VERSION = version("quadwatch")
UNNAMED_FOR = HOUR
DOCTOR = "`quadwatch doctor` finds the cause."


class Receiver(BaseModel):
    name: str
    waiting: int
    problem: str | None


class Disarmed(BaseModel):
    device: str
    attribute: str
    problem: str


class Status(BaseModel):
    version: str
    now: str
    timezone: str
    operator: str
    role: AccessRole
    by_proxy: bool = Field(description="Whether an authenticating proxy has logged the operator in.")
    logout_url: str | None = Field(description="Where that proxy logs them out.")
    broker: str
    topics: list[str]
    connected: bool
    watching: bool = Field(description="Whether messages are being read and judged.")
    problems: list[str] = Field(description="What is wrong with the gateway or its settings, in words.")
    warnings: list[str] = Field(description="Those of the problems that do not keep it from its work.")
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
    open_standing: int = Field(description="Of both risks: the length of the work list.")
    open_tasks: int = Field(description="Medium, and not standing.")
    silences: int
    danger_silences: list[ShownSilence] = Field(description="Those in force that hold back dangers.")
    disarmed: list[Disarmed] = Field(
        description="Alarms that no longer page, until someone confirms that. Also in `problems`."
    )
    notify_risk: str
    receivers: list[Receiver]


class Rejected(BaseModel):
    received_at: str
    topic: str
    reason: str
    detail: str
    sample: str
    count: int


@router.get("/status")
def get_status(
    request: Request,
    settings: Config,
    configuration: Reloadable,
    live: Live,
    gateway: Health,
    broker: Broker,
    metrics: Counts,
    notifier: Notifications,
    db: Db,
    user: User,
) -> Status:
    pulse, now = live.pulse(), time.time()
    message_rate: MessageRate = request.app.state.message_rate
    counts = Counter(incidents.open_counts(db))
    (ready, learning), (relearned, to_relearn) = metrics.series_counts, live.relearning()
    receivers = [
        Receiver(name=each.name, waiting=each.waiting, problem=each.problem) for each in notifier.deliveries.states()
    ]
    problems = _ingest_problems(
        gateway.problem, broker, settings.broker, 0 if total(metrics.received) else message_rate.age()
    )
    problems += [f"{each.name} is not taking alerts: {each.problem}." for each in receivers if each.problem]
    warnings = [each for each in broker.problems if each not in problems]
    warnings += [*configuration.problems, *(f"Inventory: {each}." for each in pulse.inventory_problems)]
    warnings += _unnamed_nodes(db, now)
    warnings[:0] = [each.text for each in pulse.disarmed]
    in_force = silences.active(db, now)
    if to_relearn:
        warnings.append(
            f"Relearning from the stored history: {relearned:,} of {to_relearn:,} devices. "
            "Messages are stored, and alarms and hard limits checked, meanwhile."
        )
    return Status(
        version=VERSION,
        now=iso(int(now)),
        timezone=settings.timezone,
        operator=user.name,
        role=user.role,
        by_proxy=(by_proxy := vouched_for(request, settings.auth_proxy) is not None),
        logout_url=settings.auth_proxy.logout_url if by_proxy else None,
        broker=settings.broker,
        topics=list(settings.topic),
        connected=broker.connected,
        watching=gateway.is_ready,
        problems=problems + warnings,
        warnings=warnings,
        messages=total(metrics.received),
        rejected=total(metrics.rejected),
        messages_per_second=message_rate.rate(),
        recent_rates=message_rate.rates(),
        last_message_at=iso(int(pulse.last_entry)) if pulse.last_entry else None,
        devices=pulse.devices,
        series_ready=ready,
        series_learning=learning,
        half_ready_at=iso(int(max(pulse.half_ready_at, now))) if pulse.half_ready_at else None,
        model=pulse.models.get(RISK_JOB, ONLINE),
        open_high=counts["high", False] + counts["high", True],
        open_medium=counts["medium", False] + counts["medium", True],
        open_standing=counts["high", True] + counts["medium", True],
        open_tasks=counts["medium", False],
        silences=len(in_force),
        danger_silences=[ShownSilence(**each.public()) for each in in_force if each.dangers],
        disarmed=[Disarmed(device=each.device, attribute=each.attribute, problem=each.text) for each in pulse.disarmed],
        notify_risk=settings.notify_risk,
        receivers=receivers,
    )


@router.get("/rejections")
def list_rejections(db: Db) -> list[Rejected]:
    """For each topic and reason, the latest unusable message and how many there were. Newest first."""
    return [
        Rejected(received_at=iso(r.received), topic=r.topic, reason=r.reason, detail=r.detail, sample=r.sample, count=n)
        for r, n in rejections.by_topic(db)
    ]


def _unnamed_nodes(db: Db, now: float) -> list[str]:
    """Such a node is wholly unwatched, and a birth may be months away."""
    topics = rejections.topics(db, "unknown_alias", since=now - UNNAMED_FOR)
    if not topics:
        return []
    others = f" and {len(topics) - 1} more" if len(topics) > 1 else ""
    return [
        f"Sparkplug data on {topics[0]}{others} was not watched within the last {duration(UNNAMED_FOR)}, since no "
        "birth had named its metrics. Ask for a rebirth from your host application."
    ]


def _ingest_problems(problem: str | None, broker: Broker, url: str, unheard_for: float) -> list[str]:
    if problem:
        return [f"Nothing is being watched: {problem}."]
    if not broker.subscribed and (known := list(broker.problems)):
        return known
    if not broker.connected:
        return [f"There is no connection to {url}. {DOCTOR}"]
    if not broker.subscribed:
        return [f"The broker has not granted the subscription. {DOCTOR}"]
    if unheard_for > MINUTE:
        return [f"No message has come in the {duration(unheard_for)} since the start. {DOCTOR}"]
    return []
