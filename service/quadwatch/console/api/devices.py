"""A device's name holds slashes, so it travels as a parameter and not in the path."""

import time
from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from quadwatch.console.access import FOR_OPERATORS, Commands, Db, Live, Operator
from quadwatch.console.parameters import Words
from quadwatch.console.series import Named as NamedSeries
from quadwatch.console.series import known, named
from quadwatch.console.states import latest_values
from quadwatch.domain.commands import ForgetDevice
from quadwatch.domain.incidents import Incident
from quadwatch.domain.names import is_within
from quadwatch.domain.present import present
from quadwatch.domain.rows import Value
from quadwatch.domain.times import DAY, duration, iso
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.runtime.device_snapshot import PACE_KNOWN_AFTER, Card, Pulse, State, open_incidents
from quadwatch.runtime.readiness import ready_at
from quadwatch.store import log_search

router = APIRouter(tags=["devices"])
ROWS_SHOWN = 50
MESSAGES_READ = 20  # for a device's topics and latest values


class Listed(BaseModel):
    name: str
    title: str = Field(description="As alerts name it.")
    zone: str
    building: str | None
    room: str | None
    state: State = Field(description="The risk of its worst open incident, or whether all its series are ready.")
    incident: str | None
    first_seen: str | None = Field(description="Null, as is `last_seen`, if only retained messages have come.")
    last_seen: str | None
    messages: int
    series: int
    series_learning: int
    why: str


class Found(BaseModel):
    total: int
    unfiltered: int = Field(description="The count before the filter on state.")
    states: dict[State, int] = Field(description="How many each value of that filter would give.")
    devices: list[Listed]


class Series(NamedSeries):
    latest: Value | None = Field(None, description="As it was sent, in the unit `sent_in`.")
    sent_in: str | None
    numeric: bool
    counter: bool
    equipment: str | None
    ready: bool
    ready_at: str | None = Field(description="An estimate, once the device's pace is known.")


class Described(Listed):
    attributes: list[Series]
    topics: list[str] = Field(description="Of its latest messages, as are the families of payload.")
    families: list[str]
    labels_at_stake: int = Field(description="Occupants' labels that are lost with it, as its room's only sensor.")


class LatestRow(BaseModel):
    timestamp: str
    attribute: str
    value: Value
    message: str
    principal: str | None
    risk: str


class Named(BaseModel):
    name: str = Field(min_length=1)


class Forgotten(Named):
    labels_erased: int


@router.get("/devices")
def list_devices(
    live: Live,
    search: Words = "",
    zone: str | None = None,
    state: State | None = None,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Found:
    """Those with open incidents first, then by name. The search looks at names, places and topics."""
    pulse, found = live.pulse(), live.directory().matching(search)
    if zone:
        found = [card for card in found if is_within(card.zone, zone.rstrip("/"))]
    groups: dict[State, list[Card]] = {"high": [], "medium": [], "learning": [], "ready": [], "retained": []}
    for card in found:
        groups[pulse.state(card)].append(card)
    groups["learning"] = [card for card in found if card.is_learning]  # with an incident too
    untroubled = (card for card in found if card.name not in pulse.worst)
    chosen = groups[state] if state else [*groups["high"], *groups["medium"], *untroubled]
    return Found(
        total=len(chosen),
        unfiltered=len(found),
        states={name: len(group) for name, group in groups.items()},
        devices=[listed(card, pulse) for card in chosen[offset : offset + limit]],
    )


@router.get("/devices/detail")
def get_device(live: Live, db: Db, name: str) -> Described:
    def copied(pipeline: Pipeline) -> tuple[Card, list[Series], list[Incident], int]:
        if (card := Card.named(pipeline, name)) and card.is_retained:
            return card, [_series(pipeline, name, key) for key in pipeline.inventory.retained()[name].attributes], [], 0
        device = known(pipeline, name)
        series = [_series(pipeline, name, key) for key in device.series]
        return Card.of(pipeline, device), series, open_incidents(pipeline), _labels_at_stake(pipeline, name)

    card, attributes, incidents, labels = live.read(copied)
    card.learning = 0 if card.is_retained else sum(not each.ready for each in attributes)
    entries = log_search.latest(db, name, MESSAGES_READ)
    values = {row.attribute: row.value for entry in entries[::-1] for row in entry.rows if row.message != "command"}
    values |= latest_values(db, name, {each.attribute for each in attributes if not each.numeric} - values.keys())
    for each in attributes:
        if each.attribute in values:
            each.latest = values[each.attribute]
        elif each.latest is not None:  # the last that was judged, which has been converted
            each.sent_in = each.unit
    return Described(
        **dict(listed(card, Pulse(incidents=[each for each in incidents if name in each.devices]))),
        attributes=attributes,
        topics=sorted({entry.topic for entry in entries} or {card.topic} - {""}),
        families=sorted({entry.family for entry in entries}),
        labels_at_stake=labels,
    )


@router.get("/devices/rows")
def latest_rows(db: Db, name: str) -> list[LatestRow]:
    """The device's latest rows, newest first."""
    chunks = log_search.entries(db, [name], backwards=True)
    rows = (row for _, entries in chunks for entry in entries for row in entry.rows[::-1])
    return [LatestRow.model_validate(row.scored(name)) for row in islice(rows, ROWS_SHOWN)]


@router.post("/devices/retire")
def retire(control: Commands, live: Live, operator: Operator, device: Named) -> Forgotten:
    """Forget a device that is gone. Its silence is no longer an incident, and if it speaks again it is new."""
    return _forget(control, live, ForgetDevice(control.now(), operator, device.name))


@router.post("/devices/relearn", openapi_extra=FOR_OPERATORS)
def relearn(control: Commands, live: Live, operator: Operator, device: Named) -> Forgotten:
    """Forget what was learned of a device that was replaced or moved. It stays listed, and is missed if silent."""
    return _forget(control, live, ForgetDevice(control.now(), operator, device.name, relearn=True))


def listed(card: Card, pulse: Pulse) -> Listed:
    incident = pulse.worst.get(card.name)
    return Listed(
        name=card.name,
        title=card.title,
        zone=card.zone,
        building=card.place.building,
        room=card.place.room,
        state=pulse.state(card),
        incident=incident.id if incident else None,
        first_seen=None if card.is_retained else iso(int(card.first_seen)),
        last_seen=None if card.is_retained else iso(int(card.last_seen)),
        messages=card.messages,
        series=len(card.indexes),
        series_learning=card.learning,
        why=_own_trouble(card, present(incident)) if incident else _progress(card),
    )


def _series(pipeline: Pipeline, name: str, attribute: str) -> Series:
    known_as, device = named(pipeline, name, attribute), pipeline.site.devices.get(name)
    change = pipeline.inventory.unit_changes(name).get(attribute)
    at = ready_at(pipeline, device, attribute) if device else None
    index = device.series[attribute] if device else -1
    return Series(
        **dict(known_as),
        latest=pipeline.bank.last_value(index) if index >= 0 else None,
        sent_in=change.sent if change else known_as.unit,
        numeric=index >= 0,
        counter=index >= 0 and pipeline.bank.is_counter(index),
        equipment=piece.id if (piece := pipeline.inventory.equipment_of(name, attribute)) else None,
        ready=device is not None and at is None,
        ready_at=_soon(at) if device and device.messages >= PACE_KNOWN_AFTER else None,
    )


def _own_trouble(card: Card, incident: Incident) -> str:
    return next((each.summary for each in incident.conditions if card.name in each.devices), incident.summary)


def _progress(card: Card) -> str:
    if card.is_retained:
        return "known only from a retained message, which may be old; it is judged once it speaks"
    if not card.messages:
        return "waiting for its first message"
    heard = f"{card.messages:,} messages in {duration(max(card.last_seen - card.first_seen, 1))}"
    if not card.learning:
        return f"learned from {heard}"
    so_far = heard if card.messages > 1 else "one message"
    return f"{card.learning} of {len(card.indexes)} series need more history; {so_far} so far"


def _forget(control: Commands, live: Live, command: ForgetDevice) -> Forgotten:
    labels = live.read(lambda pipeline: _labels_at_stake(pipeline, command.device))
    control.send(command)
    live.outdate()
    return Forgotten(name=command.device, labels_erased=labels)


def _labels_at_stake(pipeline: Pipeline, name: str) -> int:
    room = pipeline.detectors.labels.state.rooms.get(known(pipeline, name).zone)
    return len(room.sensor.examples) if room and room.sensor.channels.keys() == {name} else 0


def _soon(estimate: float | None) -> str | None:
    now = time.time()
    return None if estimate is None else iso(int(min(max(estimate, now), now + 3650 * DAY)))
