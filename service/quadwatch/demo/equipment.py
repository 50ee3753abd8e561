"""What a campus has beside its rooms. As there, every reading is a function of the seed and the time."""

from collections.abc import Callable, Mapping
from datetime import datetime, tzinfo
from math import exp, sin, tau
from random import Random
from typing import NamedTuple

from quadwatch.demo.room import CLOSES, OPENS
from quadwatch.domain.times import DAY, HOUR, MINUTE

LEAK_SENSOR = "campus/birch/basement/floor"
WATER_METER = "campus/birch/basement/water_meter"
FREEZER = "campus/alder/lab/freezer"
FRIDGE = "campus/birch/kitchen/fridge"
WEATHER = "campus/alder/roof/weather"

DEFROST_EVERY, DEFROST_TIME, DEFROST_RISE = 8 * HOUR, 20 * MINUTE, 7.0  # the last in K
COMPRESSOR_CYCLE = 37 * MINUTE
METER_INSTALLED = 1_600_000_000.0
LITRES_AN_HOUR = 60.0  # while the building is open

Body = Mapping[str, float]


class Instrument(NamedTuple):
    topic: str
    every: float
    read: Callable[[float], Body]


class Equipment:
    def __init__(self, seed: int, tz: tzinfo) -> None:
        self._seed, self._zone = seed, tz
        self._phases = [self._random("phase", number).uniform(0, tau) for number in range(3)]

    def instruments(self) -> list[Instrument]:
        return [
            Instrument(LEAK_SENSOR, 15 * MINUTE, lambda _: {"water_leak": False}),
            Instrument(WATER_METER, 15 * MINUTE, self._water),
            Instrument(FREEZER, 5 * MINUTE, self._freezer),
            Instrument(FRIDGE, 5 * MINUTE, self._fridge),
            Instrument(WEATHER, 10 * MINUTE, self._weather),
        ]

    def outdoor(self, now: float) -> float:
        sun, front, _ = self._sky(now)
        return 14 + 5 * sun + 2 * front

    def _freezer(self, now: float) -> Body:
        into = now % DEFROST_EVERY / DEFROST_TIME
        defrost = DEFROST_RISE * (into if into < 1 else exp(2 * (1 - into)))
        return {"temperature": round(-20 + defrost + self._cycling("freezer", now), 1)}

    def _fridge(self, now: float) -> Body:
        return {"temperature": round(4 + self._cycling("fridge", now), 1)}

    def _cycling(self, name: str, now: float) -> float:
        return 0.8 * sin(now / COMPRESSOR_CYCLE * tau) + self._random(name, now).gauss(0, 0.1)

    def _water(self, now: float) -> Body:
        days, into_day = divmod(self._local(now) - METER_INSTALLED // DAY * DAY, DAY)
        open_hours = days * (CLOSES - OPENS) + min(max(into_day / HOUR - OPENS, 0), CLOSES - OPENS)
        busy_spells = 0.3 * sin(2.1 * open_hours + self._phases[0])
        return {"water_total_litres": round(LITRES_AN_HOUR * (open_hours + busy_spells))}

    def _sky(self, now: float) -> tuple[float, float, float]:
        """The sun, the passing fronts and the breeze, each from -1 to 1."""
        front, breeze = (sin(now / (days * DAY) * tau + self._phases[n]) for n, days in ((1, 3.1), (2, 0.6)))
        return sin((self._local(now) / HOUR - 9) / 24 * tau), front, breeze

    def _weather(self, now: float) -> Body:
        rng, (sun, front, breeze) = self._random("weather", now), self._sky(now)
        return {
            "temperature": round(self.outdoor(now) + rng.gauss(0, 0.2), 1),
            "humidity": round(65 - 15 * sun - 5 * front + rng.gauss(0, 1)),
            "wind_speed": round(abs(3 + 1.5 * breeze + rng.gauss(0, 0.7)), 1),
            "rain_rate": 0.0,
        }

    def _local(self, now: float) -> float:
        offset = datetime.fromtimestamp(now, self._zone).utcoffset()
        return now + (offset.total_seconds() if offset else 0.0)

    def _random(self, *key: object) -> Random:
        return Random(f"{self._seed} {key}")
