"""The messages of a campus where nothing is wrong."""

from collections.abc import Iterator, Sequence
from datetime import UTC, tzinfo
from math import ceil

from msgspec import json

from quadwatch.demo.equipment import Instrument
from quadwatch.demo.room import CLOSES, OPENS, USERS, Room
from quadwatch.domain.rows import Message
from quadwatch.domain.times import HOUR, MINUTE

REPORT_EVERY = 5 * MINUTE
LABEL_EVERY = 20 * MINUTE
ROUND_EVERY = 3 * HOUR  # out of hours, someone looks in and labels the room
SENSORS = {"climate": Room.climate, "camera": Room.camera, "lamp": Room.lamp}
BUILDINGS = ("alder", "birch")


class Campus:
    def __init__(self, seed: int = 1, tz: tzinfo = UTC, rooms: int = 6, instruments: Sequence[Instrument] = ()) -> None:
        names = (f"campus/{BUILDINGS[n % len(BUILDINGS)]}/{101 + n // len(BUILDINGS)}" for n in range(rooms))
        self.rooms = [Room(name, seed, tz) for name in names]
        self.seed, self.tz, self._instruments = seed, tz, instruments

    def messages(self, start: float, end: float) -> Iterator[Message]:
        """Those from `start` up to `end`, in order. They do not depend on how a span is cut up."""
        while start < end:
            stop = min(start + 6 * HOUR, end)
            found = [each for number in range(len(self.rooms)) for each in self._of_room(number, start, stop)]
            for number, (topic, every, read) in enumerate(self._instruments):
                found += (message(now, topic, read(now)) for now in _turns(start, stop, every, phase=number + 1))
            yield from sorted(found, key=lambda each: (each.received, each.topic))
            start = stop

    def _of_room(self, number: int, start: float, end: float) -> Iterator[Message]:
        room = self.rooms[number]
        for turn, sensor in enumerate(SENSORS):
            phase = (turn + number / len(self.rooms)) / len(SENSORS) * REPORT_EVERY
            for now in _turns(start, end, REPORT_EVERY, round(phase)):
                yield reading(room, sensor, now)
        yield from (each for each in _labels(room, start, end) if start <= each.received < end)
        for day in {room.day(start), room.day(end)}:
            for session in room.sessions(day):
                for now, brightness in ((session.start, session.brightness), (session.end, 0)):
                    if start <= now < end:
                        yield command(room, now, session.host, "brightness", brightness)


def message(now: float, topic: str, body: object) -> Message:
    return Message(now, topic, json.encode(body))


def reading(room: Room, sensor: str, now: float) -> Message:
    return message(now, f"{room.name}/{sensor}", SENSORS[sensor](room, now))


def label(room: Room, now: float, principal: str, activity: str) -> Message:
    return message(now, f"{room.name}/phone/feedback", {"principal": principal, "activity": activity})


def command(room: Room, now: float, principal: str, attribute: str, value: int | str) -> Message:
    device = f"{room.name}/lamp"
    row = {"principal": principal, "device": device, "activity": "adjust lighting", "message": "command"}
    return message(now, f"{device}/set", row | {"attribute": attribute, "value": value})


def _labels(room: Room, start: float, end: float) -> Iterator[Message]:
    for slot in _turns(start - LABEL_EVERY, end, LABEL_EVERY):
        rng = room.random("label", slot)
        now = slot + rng.uniform(0, LABEL_EVERY)
        is_due = slot % ROUND_EVERY == 0 or (
            OPENS <= room.hour(now) < CLOSES and room.day(now).weekday() < 5 and rng.random() < 0.8
        )
        # People label what has gone on for a while, not a room that is just filling or emptying.
        if is_due and room.activity(now) == room.activity(now - 2 * REPORT_EVERY):
            yield label(room, now, rng.choice(USERS), room.activity(now))


def _turns(start: float, end: float, every: float, phase: float = 0.0) -> Iterator[float]:
    return (turn * every + phase for turn in range(ceil((start - phase) / every), ceil((end - phase) / every)))
