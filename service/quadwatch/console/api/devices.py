"""A device's name holds slashes, so it travels as a parameter and not in the path."""

import time
from math import isfinite
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from msgspec.structs import replace
from pydantic import AwareDatetime, BaseModel, Field

from quadwatch.console import charts
from quadwatch.console.access import (
    Commands,
    Db,
    Live,
    Operator,
)
from quadwatch.domain.commands import ForgetDevice
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry
from quadwatch.domain.incidents import Incident
from quadwatch.domain.names import is_within
from quadwatch.domain.rows import Value
from quadwatch.domain.times import DAY, duration, iso
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.runtime.device_snapshot import PACE_KNOWN_AFTER, Standing, State, open_incidents
from quadwatch.runtime.readiness import ready_at
from quadwatch.store import log

router = APIRouter(tags=["devices"])
LONGEST_CHART = 35 * DAY
EVENTS_SEARCHED, ROWS_SHOWN = 10_000, 50


class Listed(BaseModel):
    name: str
    zone: str
    state: State = Field(description="The risk of its worst open incident, or whether all its series are ready.")
    incident: str | None
    first_seen: str
    last_seen: str
    messages: int
    series: int
    series_learning: int
    why: str


class Found(BaseModel):
    total: int
    unfiltered: int = Field(description="The count before the filter on state.")
    states: dict[State, int] = Field(description="How many each value of that filter would give.")
    devices: list[Listed]


class Series(BaseModel):
    attribute: str
    numeric: bool
    ready: bool
    ready_at: str | None = Field(description="An estimate, once the device's pace is known.")


class Described(Listed):
    attributes: list[Series]


class Chart(BaseModel):
    per_hour: bool = Field(description="The series is a counter, and the values are its increase.")
    times: list[float] = Field(description="Epoch seconds.")
    values: list[float | None]
    low: list[float | None]
    high: list[float | None]


class LatestRow(BaseModel):
    timestamp: str
    attribute: str
    value: Value
    message: str
    principal: str | None
    risk: str


class Named(BaseModel):
    name: str = Field(min_length=1)


@router.get("/devices")
def list_devices(
    live: Live,
    search: Annotated[str, Query(max_length=500, description="Words that the name or zone must all hold.")] = "",
    zone: str | None = None,
    state: State | None = None,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Found:
    """Those with open incidents first, then by name."""
    found = live.snapshot().devices
    if zone:
        found = [standing for standing in found if is_within(standing.device.zone, zone.rstrip("/"))]
    for word in search.casefold().split():
        found = [standing for standing in found if word in f"{standing.device.name} {standing.device.zone}".casefold()]
    groups: dict[State, list[Standing]] = {"high": [], "medium": [], "learning": [], "ready": []}
    for standing in found:
        groups[standing.state].append(standing)
    groups["learning"] = [standing for standing in found if standing.learning]  # with an incident too
    chosen = groups[state] if state else [*groups["high"], *groups["medium"], *(s for s in found if not s.incident)]
    return Found(
        total=len(chosen),
        unfiltered=len(found),
        states={name: len(group) for name, group in groups.items()},
        devices=[_listed(standing) for standing in chosen[offset : offset + limit]],
    )


@router.get("/devices/detail")
def get_device(live: Live, name: str) -> Described:
    def copied(pipeline: Pipeline) -> tuple[Device, list[tuple[str, int, float | None]], Incident | None]:
        device = _known(pipeline, name)
        series = [(key, index, ready_at(pipeline, device, key)) for key, index in device.series.items()]
        return device, series, next((i for i in reversed(open_incidents(pipeline)) if name in i.devices), None)

    device, series, incident = live.read(copied)
    standing = Standing(device, len(series), sum(at is not None for *_, at in series), incident)
    has_pace = device.messages >= PACE_KNOWN_AFTER
    listed = [
        Series(attribute=key, numeric=index >= 0, ready=at is None, ready_at=_soon(at) if has_pace else None)
        for key, index, at in series
    ]
    return Described(**dict(_listed(standing)), attributes=listed)


@router.get("/devices/history")
def get_history(
    live: Live,
    db: Db,
    name: str,
    attribute: str,
    since: AwareDatetime | None = None,
    until: AwareDatetime | None = None,
) -> Chart:
    """A numeric series with its expected band, thinned to about 1,000 points. Default: the last day."""
    device = live.read(lambda pipeline: _known(pipeline, name))
    if (index := device.series.get(attribute, -1)) < 0:
        raise HTTPException(404, f"{name} has sent no number as {attribute}")
    end = until.timestamp() if until else max(time.time(), device.last_seen)
    start = since.timestamp() if since else end - DAY
    if not 0 <= end - start <= LONGEST_CHART:
        raise HTTPException(422, f"since must come before until, by at most {duration(LONGEST_CHART)}")
    first, is_counter = live.read(lambda pipeline: (pipeline.bank.first_time(index), pipeline.bank.is_counter(index)))
    points = charts.readings(live, db, index, max(start, first), end)  # earlier ones were another series'
    points = charts.thinned(charts.per_hour(points) if is_counter else points)
    values, low, high = ([v if isfinite(v) else None for v in points[key].tolist()] for key in ("value", "low", "high"))
    if is_counter:  # any band was learned before the series was known to count
        low = high = [None] * len(values)
    return Chart(per_hour=is_counter, times=points["time"].tolist(), values=values, low=low, high=high)


@router.get("/devices/rows")
def latest_rows(db: Db, name: str) -> list[LatestRow]:
    """The device's latest rows among the site's last 10,000 messages, newest first."""
    pages = log.pages(db, max(log.end(db) - EVENTS_SEARCHED, 0))
    rows = [row for page in pages for e in page if type(e) is Entry and e.device == name for row in e.rows]
    return [LatestRow.model_validate(row.scored(name)) for row in rows[::-1][:ROWS_SHOWN]]


@router.post("/devices/retire")
def retire(control: Commands, live: Live, operator: Operator, device: Named) -> Named:
    """Forget a device that is gone. Its silence is no longer an incident, and if it speaks again it is new."""
    live.read(lambda pipeline: _known(pipeline, device.name))
    control.send(ForgetDevice(control.now(), operator, device.name))
    live.outdate()
    return device


@router.post("/devices/relearn")
def relearn(control: Commands, live: Live, operator: Operator, device: Named) -> Named:
    """Forget what was learned of a device that was replaced or moved. It starts again with its next message."""
    live.read(lambda pipeline: _known(pipeline, device.name))
    control.send(ForgetDevice(control.now(), operator, device.name, relearn=True))
    live.outdate()
    return device


def _known(pipeline: Pipeline, name: str) -> Device:
    if device := pipeline.site.devices.get(name):
        return replace(device, series=dict(device.series))
    raise HTTPException(404, f"the gateway knows no device {name}")


def _soon(estimate: float | None) -> str | None:
    now = time.time()
    return None if estimate is None else iso(int(min(max(estimate, now), now + 3650 * DAY)))


def _listed(standing: Standing) -> Listed:
    device, series, learning, incident = standing
    heard = f"{device.messages:,} messages in {duration(max(device.last_seen - device.first_seen, 1))}"
    if incident:
        why = incident.summary
    elif learning:
        why = (
            f"{learning} of {series} series need more history; {heard if device.messages > 1 else 'one message'} so far"
        )
    else:
        why = f"learned from {heard}"
    return Listed(
        name=device.name,
        zone=device.zone,
        state=standing.state,
        incident=incident.id if incident else None,
        first_seen=iso(int(device.first_seen)),
        last_seen=iso(int(device.last_seen)),
        messages=device.messages,
        series=series,
        series_learning=learning,
        why=why,
    )
