"""Faults and attacks, laid over a campus's messages."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from heapq import merge
from math import exp, inf, pi, sin, sqrt

from msgspec import json

from quadwatch.demo.campus import Campus, command, label, message, reading
from quadwatch.demo.equipment import FREEZER, FRIDGE, LEAK_SENSOR, WATER_METER, WEATHER, Body
from quadwatch.demo.plant import AIR_HANDLER, BUILDING, CHILLER, Circumstances, Plant
from quadwatch.demo.room import GATHERING, SILENT, Room
from quadwatch.domain.names import parent
from quadwatch.domain.rows import Message
from quadwatch.domain.times import DAY, HOUR, MINUTE

THAW_BY, THAW_LAG, PULL_DOWN_LAG = 35.0, 7 * HOUR, 30 * MINUTE  # K up to the room's temperature; time constants
TOILET_LITRES_AN_HOUR = 25.0
STORM_COOLS_BY, HOT_DAY_WARMS_BY = 8.0, 13.0  # K
VALVE_PASSES_KW = 12.0
WET_AFTER = 0.5  # seconds
NO_PROBE = -127.0  # what a DS18B20 thermometer reads with a broken wire


@dataclass(frozen=True)
class Fault:
    story: str
    zone: str
    start: float
    end: float
    extra: Sequence[Message] = ()
    alter: Callable[[Message], Message | None] = lambda same: same  # for the zone's messages; None drops one
    reach: str | None = None  # the zone whose messages it alters, where that is wider than its own


def traffic(campus: Campus, faults: Sequence[Fault], start: float, end: float) -> Iterator[Message]:
    """The campus's messages from `start` up to `end`, with the faults in them."""
    return overlaid(campus.messages(start, end), faults, start, end)


def overlaid(messages: Iterable[Message], faults: Sequence[Fault], start: float, end: float) -> Iterator[Message]:
    for fault in [each for each in faults if each.start < end and start <= each.end]:
        extra = [each for each in fault.extra if start <= each.received < end]
        messages = _altered(fault, merge(messages, extra, key=lambda each: each.received))
    return iter(messages)


def leak(start: float, story: str, lasts: float) -> Fault:
    """The sensor first says that it is dry. Each report of one that has never done so would be another leak."""
    extra = [message(start + delay, LEAK_SENSOR, {}) for delay in (0, WET_AFTER)]
    return _changed(LEAK_SENSOR, story, start, lasts, lambda _, since: {"water_leak": since > WET_AFTER / 2}, extra)


def running_toilet(start: float, lasts: float) -> Fault:
    """The meter keeps the lost water on its dial for good."""

    def change(body: Body, since: float) -> Body:
        lost = TOILET_LITRES_AN_HOUR * min(since, lasts) / HOUR
        return {name: round(litres + lost) for name, litres in body.items()}

    return _changed(WATER_METER, f"a toilet runs for {lasts / HOUR:.0f} hours", start, inf, change)


def storm(plant: Plant, start: float, lasts: float = 3 * HOUR) -> Fault:
    def strength_at(now: float) -> float:
        return sqrt(sin(pi * (now - start) / lasts))

    def change(body: Body, since: float) -> Body:
        strength = strength_at(start + since)
        return {
            "temperature": round(body["temperature"] - STORM_COOLS_BY * strength, 1),
            "humidity": round(body["humidity"] + (99 - body["humidity"]) * strength),
            "wind_speed": round(body["wind_speed"] + (14 + body["wind_speed"]) * strength, 1),
            "rain_rate": round(45 * strength**4, 1),
        }

    weather = _changed(WEATHER, "a storm passes, which is no fault and should raise nothing", start, lasts, change)
    return _felt(weather, plant, lambda now: Circumstances(warmth=-STORM_COOLS_BY * strength_at(now)))


def chiller_trip(plant: Plant, start: float, lasts: float) -> list[Fault]:
    """In the middle of a hot day, since outdoor air cools the labs on most others."""
    dawn = start + lasts / 2 - DAY / 2

    def given(now: float) -> Circumstances:
        return Circumstances(HOT_DAY_WARMS_BY * sin(pi * (now - dawn) / DAY) ** 2, trip=(start, start + lasts))

    def change(body: Body, since: float) -> Body:
        return {"temperature": round(body["temperature"] + given(dawn + since).warmth, 1)}

    heat = _changed(WEATHER, "a hot day begins, which is no fault either", dawn, DAY, change)
    story = f"the chiller trips, and stands for {lasts / HOUR:.0f} hours"
    return [_felt(heat, plant, given), Fault(story, parent(CHILLER), start, start + lasts)]


def passing_valve(plant: Plant, start: float) -> Fault:
    fault = Fault("the air handler's heating valve no longer closes", parent(AIR_HANDLER), start, inf)
    return _felt(fault, plant, lambda _: Circumstances(leak=VALVE_PASSES_KW))


def failing_freezer(start: float, lasts: float) -> Fault:
    def change(body: Body, since: float) -> Body:
        warmth = THAW_BY * (1 - exp(-min(since, lasts) / THAW_LAG)) * exp(-max(since - lasts, 0) / PULL_DOWN_LAG)
        return {"temperature": round(body["temperature"] + warmth, 1)}

    story = f"the freezer's compressor stops for {lasts / HOUR:.0f} hours"
    return _changed(FREEZER, story, start, lasts + 8 * PULL_DOWN_LAG, change)


def dead_probe(start: float) -> Fault:
    return _changed(FRIDGE, "the wire of the fridge's probe breaks", start, inf, lambda *_: {"temperature": NO_PROBE})


def offset(room: Room, start: float, attribute: str, by: float, story: str, lasts: float = 30 * MINUTE) -> Fault:
    """The climate sensor reads more. As real ones do, it reports a large change at once."""
    extra = [reading(room, "climate", start + delay) for delay in range(3)]
    return _changed(
        f"{room.name}/climate", story, start, lasts, lambda body, _: {attribute: round(body[attribute] + by, 2)}, extra
    )


def poisoning(room: Room, start: float, principal: str = "User66", count: int = 8, every: float = 1.0) -> Fault:
    times = [start + number * every for number in range(count)]
    extra = [label(room, now, principal, flipped(room.activity(now))) for now in times]
    return Fault(f"{principal} sends false activity labels", room.name, start, start + count * every, extra)


def flood(room: Room, start: float, lasts: float = 7.0, per_second: int = 25) -> Fault:
    extra = [reading(room, "camera", start + number / per_second) for number in range(int(lasts * per_second))]
    return Fault("the camera floods the broker", room.name, start, start + lasts, extra)


def intrusion(room: Room, start: float, principal: str = "contractor7") -> Fault:
    extra = [command(room, start, principal, "mode", "pairing")]
    return Fault(f"{principal} tells the lamp to accept a new controller", room.name, start, start + 1, extra)


def rogue_device(room: Room, start: float) -> Fault:
    extra = [message(start, f"{room.name}/esp32-7f3a", {"rssi": -48})]
    return Fault("an unknown device joins", room.name, start, start + 1, extra)


def power_cut(room: Room, start: float, lasts: float) -> Fault:
    return Fault(
        f"the room loses power for {lasts / HOUR:.0f} hours", room.name, start, start + lasts, alter=lambda _: None
    )


def flipped(activity: str) -> str:
    return GATHERING if activity == SILENT else SILENT


def _changed(
    topic: str,
    story: str,
    start: float,
    lasts: float,
    change: Callable[[Body, float], Body],
    extra: Sequence[Message] = (),
) -> Fault:
    """`change` is given a message's readings and the seconds since the start, and gives those that differ."""

    def alter(original: Message) -> Message:
        if original.topic != topic:
            return original
        body = json.decode(original.payload)
        return message(original.received, topic, body | change(body, original.received - start))

    return Fault(story, parent(topic), start, start + lasts, extra, alter)


def _felt(fault: Fault, plant: Plant, given: Callable[[float], Circumstances]) -> Fault:
    """The plant is read anew while the fault lasts, so no two such faults may overlap."""

    def alter(original: Message) -> Message | None:
        body = plant.read(original.topic, given(original.received), original.received)
        return message(original.received, original.topic, body) if body else fault.alter(original)

    return replace(fault, alter=alter, reach=BUILDING)


def _altered(fault: Fault, messages: Iterable[Message]) -> Iterator[Message]:
    for each in messages:
        if not (fault.start <= each.received < fault.end and each.topic.startswith(f"{fault.reach or fault.zone}/")):
            yield each
        elif (altered := fault.alter(each)) is not None:
            yield altered
