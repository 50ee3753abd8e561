import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated, Self

from fastapi import APIRouter, HTTPException
from msgspec.structs import replace
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator, model_validator

from quadwatch.console.access import Commands, Config, Db, Live, Notifications, Operator
from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.incidents import Incident
from quadwatch.domain.kinds import Kind
from quadwatch.domain.names import is_within
from quadwatch.domain.times import DAY
from quadwatch.ingest.mqtt.probe import Probe
from quadwatch.operations.notify import silences, topics
from quadwatch.operations.notify.commands import BeginSilence, EndSilence
from quadwatch.operations.notify.receiver import Undelivered
from quadwatch.runtime.device_snapshot import open_incidents
from quadwatch.store import incidents

router = APIRouter(tags=["notifications"])
LONGEST_SILENCE = 90 * DAY
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=2000)]


class Scope(BaseModel):
    incident: Name | None = None
    zone: Name | None = None
    device: Name | None = None
    kind: Name | None = None


class Wish(Scope):
    model_config = ConfigDict(extra="forbid")  # a mistyped field would widen the silence
    seconds: float
    reason: Text

    @field_validator("zone")
    @classmethod
    def _as_a_name(cls, zone: str | None) -> str | None:
        """People type a zone as they would a topic filter."""
        return (zone and zone.removesuffix("/#").rstrip("/")) or None

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        if not (self.incident or self.zone or self.device or self.kind):
            raise ValueError("name an incident, zone, device or kind")
        if not 1 <= self.seconds <= LONGEST_SILENCE:
            raise ValueError("a silence lasts from a second to 90 days")
        return self


class ShownSilence(Scope):
    id: str
    author: str
    reason: str
    starts_at: str
    ends_at: str


class Begun(ShownSilence):
    covers: int = Field(description="How many open incidents it covers now.")
    warning: str | None


class Attempt(BaseModel):
    receiver: str
    delivered: bool
    problem: str | None


@router.get("/silences")
def list_silences(db: Db) -> list[ShownSilence]:
    return [ShownSilence(**silence.public()) for silence in silences.active(db, time.time())]


@router.post("/silences", status_code=201)
def begin_silence(control: Commands, live: Live, db: Db, operator: Operator, wish: Wish) -> Begun:
    """Hold back the notifications of incidents that fit all that is named."""
    now = time.time()
    if len(silences.active(db, now)) >= silences.MAX_SILENCES:
        raise HTTPException(409, f"a gateway keeps {silences.MAX_SILENCES} silences; end one, or silence a whole zone")
    if wish.incident and not incidents.get(db, wish.incident):
        raise HTTPException(404, f"there is no incident {wish.incident}")
    silence = silences.Silence(
        id=secrets.token_hex(4),
        author=operator,
        reason=wish.reason,
        starts_at=now,
        ends_at=now + wish.seconds,
        incident=wish.incident,
        zone=wish.zone,
        device=wish.device,
        kind=wish.kind and wish.kind.lower(),
    )
    control.send(BeginSilence(control.now(), operator, silence))
    covers = sum(any(silence.covers(i, each) for each in i.conditions) for i in live.read(open_incidents))
    return Begun(**silence.public(), covers=covers, warning=None if covers else _doubt(live, db, silence))


@router.delete("/silences/{silence_id}", status_code=204)
def end_silence(control: Commands, db: Db, operator: Operator, silence_id: str) -> None:
    """Incidents that it held back, and that are still open, are announced now."""
    if all(silence.id != silence_id for silence in silences.active(db, time.time())):
        raise HTTPException(404, f"no silence {silence_id} is in force")
    control.send(EndSilence(control.now(), operator, silence_id))


@router.post("/test-alert")
def send_test_alert(settings: Config, notifier: Notifications, operator: Operator) -> list[Attempt]:
    """Send a high-risk alert of the kind `test` to the broker and every receiver, at once and with no retry."""
    firing, resolved = _test_incident(operator)

    def publish() -> None:
        with Probe(settings) as probe:
            for publication in (*topics.publications(firing), *topics.publications(resolved)):
                if not publication.retain:
                    probe.publish(f"{settings.prefix}/{publication.topic}", publication.payload)

    senders = {each.name: partial(each.send_test, firing, resolved) for each in notifier.receivers}
    with ThreadPoolExecutor(len(senders) + 1) as pool:
        futures = {"mqtt": pool.submit(publish)} | {name: pool.submit(send) for name, send in senders.items()}
    errors = {name: future.exception() for name, future in futures.items()}
    return [Attempt(receiver=name, delivered=not error, problem=_said(error)) for name, error in errors.items()]


def _said(error: BaseException | None) -> str | None:
    if error is None:
        return None
    return str(error) if isinstance(error, Undelivered | QuadwatchError) else type(error).__name__


def _test_incident(operator: str) -> tuple[Incident, Incident]:
    now = time.time()
    firing = Incident(
        id=f"test-{secrets.token_hex(4)}",
        revision=1,
        status="firing",
        risk="high",
        kind=Kind.TEST,
        summary=f"A test alert from {operator}. Nothing is wrong.",
        starts_at=now,
        updated_at=now,
        zone="",
        devices=(),
        score=1.0,
        model="test",
        evidence=(),
        fired_on=("high/test",),
    )
    return firing, replace(firing, revision=2, status="resolved", ends_at=now)


def _doubt(live: Live, db: Db, silence: silences.Silence) -> str | None:
    """An unknown name is allowed, since work may be about to add it. More often it is mistyped."""
    devices = live.read(lambda pipeline: {name: device.zone for name, device in pipeline.site.devices.items()})
    if silence.device and silence.device not in devices:
        return f"The gateway knows no device {silence.device}."
    if silence.zone and not any(is_within(zone, silence.zone) for zone in devices.values()):
        return f"The gateway knows no device in the zone {silence.zone}. Give the whole name, from its first level."
    if silence.kind and not incidents.find(db, kind=silence.kind, limit=1):
        return f"There has been no incident of the kind {silence.kind}."
    return None
