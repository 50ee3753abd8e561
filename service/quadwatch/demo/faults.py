"""Faults and attacks, laid over a campus's messages."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from heapq import merge

from msgspec import json

from quadwatch.demo.campus import Campus, command, label, message, reading
from quadwatch.demo.room import GATHERING, SILENT, Room
from quadwatch.domain.rows import Message
from quadwatch.domain.times import MINUTE


@dataclass(frozen=True)
class Fault:
    story: str
    zone: str
    start: float
    end: float
    extra: Sequence[Message] = ()
    alter: Callable[[Message], Message | None] = lambda same: same  # for the zone's messages; None drops one


def traffic(campus: Campus, faults: Sequence[Fault], start: float, end: float) -> Iterator[Message]:
    """The campus's messages from `start` up to `end`, with the faults in them."""
    messages: Iterable[Message] = campus.messages(start, end)
    for fault in faults:
        extra = [each for each in fault.extra if start <= each.received < end]
        messages = _altered(fault, merge(messages, extra, key=lambda each: each.received))
    return iter(messages)


def offset(room: Room, start: float, attribute: str, by: float, story: str, lasts: float = 30 * MINUTE) -> Fault:
    """The climate sensor reads more. As real ones do, it reports a large change at once."""

    def alter(original: Message) -> Message:
        if original.topic != f"{room.name}/climate":
            return original
        body = json.decode(original.payload)
        return message(original.received, original.topic, body | {attribute: round(body[attribute] + by, 2)})

    extra = [reading(room, "climate", start + delay) for delay in range(3)]
    return Fault(story, room.name, start, start + lasts, extra, alter)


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
    return Fault("the room loses power", room.name, start, start + lasts, alter=lambda _: None)


def flipped(activity: str) -> str:
    return GATHERING if activity == SILENT else SILENT


def _altered(fault: Fault, messages: Iterable[Message]) -> Iterator[Message]:
    for each in messages:
        if not (fault.start <= each.received < fault.end and each.topic.startswith(f"{fault.zone}/")):
            yield each
        elif (altered := fault.alter(each)) is not None:
            yield altered
