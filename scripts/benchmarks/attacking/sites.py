"""A made-up site, played straight into the security detector."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import exp, log
from typing import NamedTuple

from quadwatch.detect.contract import Result, Site
from quadwatch.detect.security.backdrop import FADES_OVER
from quadwatch.detect.security.detector import Security
from quadwatch.domain.broker import BROKER, CLIENTS, WAITING_SOCKETS, Activity, ClientEvent
from quadwatch.domain.calendar import Calendar
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry, Rejected
from quadwatch.domain.rows import Row
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.inventory.inventory import Inventory
from quadwatch.settings import Settings

START = 20_000 * DAY
HISTORY = 3 * DAY
SETTINGS = Settings(timezone="UTC")


class Traffic(NamedTuple):
    """Messages on top of the site's own."""

    messages: float
    bytes: float
    is_odd: bool = False  # another detector reports them


class Sockets(NamedTuple):
    """Opened, and never logged in."""

    count: int


class NewTopic(NamedTuple):
    topic: str
    values: tuple[float | str, ...]
    size: int


class Broken(NamedTuple):
    topic: str
    reason: str


Happening = tuple[float, ClientEvent | Traffic | Sockets | NewTopic | Broken]


def between(rng: random.Random, low: float, high: float) -> float:
    """Evenly on a logarithmic scale."""
    return exp(rng.uniform(log(low), log(high)))


def at_random(rng: random.Random, start: float, end: float, per_minute: float) -> Iterator[float]:
    while per_minute and (start := start + rng.expovariate(per_minute / MINUTE)) < end:
        yield start


def reconnect(time: float, device: ClientEvent, away: float = 1.0) -> list[Happening]:
    return [(time, device._replace(activity=Activity.CONNECTION_LOST)), (time + away, device)]


@dataclass
class Place:
    devices: list[ClientEvent]  # as each connects
    messages: float  # a minute, as are the next three
    refusals: float
    broken: float
    new_topics: float

    @classmethod
    def drawn(cls, rng: random.Random) -> "Place":
        count, is_behind_router = round(between(rng, 20, 600)), rng.random() < 0.2
        devices = [
            ClientEvent(
                Activity.CONNECT, f"d{n}", f"u{n}", "10.0.0.1" if is_behind_router else f"10.1.{n // 200}.{n % 200}"
            )
            for n in range(count)
        ]
        background = (between(rng, 0.01, 1) * (rng.random() < 0.5) for _ in range(3))
        return cls(devices, count * between(rng, 0.2, 6), *background)

    def routine(self, rng: random.Random, start: float, end: float) -> Iterator[Happening]:
        for time in at_random(rng, start, end, len(self.devices) * MINUTE / DAY):
            yield from reconnect(time, rng.choice(self.devices))
        for time in at_random(rng, start, end, self.refusals):
            yield time, ClientEvent(Activity.LOGIN_REFUSED, address=self.devices[0].address)
        for time in at_random(rng, start, end, self.broken):
            yield time, Broken("site/camera", "binary")
        for time in at_random(rng, start, end, self.new_topics):
            yield time, NewTopic(f"site/jobs/{time}", (1.0,), 20)


class Player:
    def __init__(self, place: Place, kind: type[Security] = Security) -> None:
        self.place, self._devices = place, {"any": Device(0, "any", "", 0, 0)}
        calendar, inventory = Calendar(SETTINGS.tzinfo), Inventory(SETTINGS, {})
        self.detector = kind(Site(SETTINGS, calendar, {}.__getitem__, self._devices, inventory))
        self._waiting = 0

    def play(self, happenings: Iterable[Happening], start: float, end: float, rng: random.Random) -> list[Result]:
        found: list[Result] = []
        ticks = [(float(time), None) for time in range(int(start + MINUTE), int(end + 1), int(MINUTE))]
        for time, what in sorted([*ticks, *(each for each in happenings if each[0] < end)], key=lambda each: each[0]):
            found += self._minute(time, rng) if what is None else self._show(time, what)
        return found

    def _minute(self, now: float, rng: random.Random) -> list[Result]:
        busy = (1.3 if 7 <= now % DAY / HOUR < 19 else 0.7) * self.place.messages * rng.lognormvariate(0, 0.15)
        self._show(now, Traffic(busy, 80 * busy))
        counters = [Row(now, CLIENTS, self.detector.state.clients.open), Row(now, WAITING_SOCKETS, self._waiting)]
        return self.detector.see_broker(_from_broker(now, counters)) + self.detector.tick(now)

    def _show(self, now: float, what: object) -> list[Result]:
        detector, backdrop = self.detector, self.detector.state.backdrop
        if isinstance(what, ClientEvent):
            return detector.see_broker(_from_broker(now, what.rows(now)))
        if isinstance(what, Broken):
            return detector.see_rejected(Rejected(now, *what))
        if isinstance(what, NewTopic):
            self._show(now, Traffic(1, what.size))
            rows = [Row(now, f"field{n}", value) for n, value in enumerate(what.values)]
            return detector.see_new_series(Entry(now, what.topic, "any", "", "json", what.size, rows))
        if isinstance(what, Sockets):
            self._waiting = what.count
        elif isinstance(what, Traffic):
            backdrop.messages += round(what.messages)
            backdrop.bytes += round(what.bytes)
            backdrop.oddities.add(what.is_odd, now, FADES_OVER)
        return []


def learned(place: Place, rng: random.Random) -> tuple[bytes, float]:
    """The detector's state after some days of routine, and the time by then."""
    player, end = Player(place), START + HISTORY + rng.randrange(24) * HOUR
    first = [(START + 1, device) for device in place.devices]
    player.play([*first, *place.routine(rng, START + 2, end)], START, end, rng)
    return player.detector.dump(), end


def _from_broker(now: float, rows: list[Row]) -> Entry:
    return Entry(now, BROKER, BROKER, BROKER, "mosquitto", 0, rows)
