"""A chiller, an air handler and the boxes of three computer labs, which are ventilated day and night.

The air handler holds its supply air with outdoor air where it can, and with chilled water where it cannot.
Every reading is a function of the seed, the time and the circumstances.
"""

from collections.abc import Callable
from datetime import datetime, tzinfo
from functools import partial
from math import exp, inf, pi, sin
from random import Random
from typing import NamedTuple

from quadwatch.demo.equipment import Body, Instrument
from quadwatch.demo.room import CLOSES, OPENS
from quadwatch.domain.times import HOUR, MINUTE

BUILDING = "campus/alder"
CHILLER, AIR_HANDLER = f"{BUILDING}/plant/chiller-1", f"{BUILDING}/roof/AHU-1"
BOXES = {f"{BUILDING}/{room}/VAV-{room}": crowd for room, crowd in ((201, 0.9), (202, 0.7), (203, 0.8))}
EVERY = 10 * MINUTE

CHILLED, SUPPLY, ROOM, HOT_WATER = 7.0, 18.0, 22.0, 55.0  # °C, the set points
FAN_HEAT, CEILING_HEAT, ROOM_BAND = 1.0, 0.5, 1.0  # K; a box is fully open at the top of the band
LEAST_FLOW, MOST_FLOW, WATER_FLOW = 1400.0, 2600.0, 4.0  # m³/h through a box, and through the chiller
AIR_HEAT, WATER_HEAT = 1.2 / 3600, 1.16  # kWh for each m³ and kelvin
LEAST_OUTDOOR_SHARE, COIL_EFFECT = 0.2, 0.85  # an open coil takes the air this share of the way to its water
STILL_WATER, OVERHEATED = 33.0, 37.0  # °C that the water and the labs head for without the chiller
WATER_LAG, ROOM_LAG, COOL_DOWN_LAG = 40 * MINUTE, 3 * HOUR, HOUR


class Circumstances(NamedTuple):
    warmth: float = 0.0  # K, outdoors
    leak: float = 0.0  # kW through the shut heating valve
    trip: tuple[float, float] = (inf, inf)  # the chiller's, from and until

    def starved(self, now: float, lag: float, recovery: float) -> float:
        """From 0 to 1: how far something has gone toward where it would end without the chiller."""
        start, end = self.trip
        return (1 - exp((start - min(now, end)) / lag)) * exp(-max(now - end, 0) / recovery) if now > start else 0.0


class Lab(NamedTuple):
    temperature: float
    flow: float


class Air(NamedTuple):
    outdoor: float
    returned: float
    mixed: float
    supply: float
    flow: float
    damper: float  # openings are from 0 to 1
    heating: float
    cooling: float
    cooled_by: float  # K


class Plant:
    def __init__(self, seed: int, tz: tzinfo, outdoor: Callable[[float], float]) -> None:
        self._seed, self._zone, self._outdoor = seed, tz, outdoor

    def instruments(self) -> list[Instrument]:
        topics = CHILLER, AIR_HANDLER, *BOXES
        return [Instrument(topic, EVERY, partial(self.read, topic, Circumstances())) for topic in topics]

    def read(self, topic: str, given: Circumstances, now: float) -> Body:
        """Empty for a topic that is not the plant's."""
        rng = Random(f"{self._seed} {topic} {now}")

        def probe(celsius: float) -> float:
            return round(rng.gauss(celsius, 0.08), 1)

        if topic in BOXES:
            lab = self._lab(BOXES[topic], given, now)
            return {
                "room_temperature_c": probe(lab.temperature),
                "room_temperature_set_point_c": ROOM,
                "supply_air_flow_m3h": round(lab.flow * rng.gauss(1, 0.01)),
                "supply_air_flow_set_point_m3h": round(lab.flow),
                "damper_position": round(85 * lab.flow / MOST_FLOW),
            }
        if topic not in (CHILLER, AIR_HANDLER):
            return {}
        air = self._air(given, now)
        if topic == CHILLER:
            water, load = _chilled(given, now), air.cooled_by * air.flow * AIR_HEAT
            return {
                "command": 1,
                "status": int(not given.trip[0] <= now < given.trip[1]),
                "chilled_water_supply_temperature_c": probe(water),
                "chilled_water_supply_temperature_set_point_c": CHILLED,
                "chilled_water_return_temperature_c": probe(water + load / (WATER_FLOW * WATER_HEAT)),
            }
        return {
            "fan_status": 1,
            "outdoor_air_temperature_c": probe(air.outdoor),
            "return_air_temperature_c": probe(air.returned),
            "mixed_air_temperature_c": probe(air.mixed),
            "supply_air_temperature_c": probe(air.supply),
            "supply_air_temperature_set_point_c": SUPPLY,
            "supply_air_flow_m3h": round(air.flow * rng.gauss(1, 0.01)),
            "outdoor_damper_position": round(100 * air.damper),
            "heating_valve_position": round(100 * air.heating),
            "cooling_valve_position": round(100 * air.cooling),
        }

    def _lab(self, crowd: float, given: Circumstances, now: float) -> Lab:
        local = datetime.fromtimestamp(now, self._zone)
        open_share = _clipped((local.hour + local.minute / 60 - OPENS) / (CLOSES - OPENS))
        demand = 0.1 + crowd * sin(pi * open_share) * (0.8 if local.weekday() < 5 else 0.6)
        usual = ROOM + ROOM_BAND * demand
        temperature = usual + (OVERHEATED - usual) * given.starved(now, ROOM_LAG, COOL_DOWN_LAG)
        return Lab(temperature, LEAST_FLOW + (MOST_FLOW - LEAST_FLOW) * _clipped((temperature - ROOM) / ROOM_BAND))

    def _air(self, given: Circumstances, now: float) -> Air:
        labs, outdoor = [self._lab(crowd, given, now) for crowd in BOXES.values()], self._outdoor(now) + given.warmth
        flow = sum(lab.flow for lab in labs)
        returned = sum(lab.temperature * lab.flow for lab in labs) / flow + CEILING_HEAT
        leaked, wanted = given.leak / (flow * AIR_HEAT), SUPPLY - FAN_HEAT
        free_share = (returned - wanted + leaked) / (returned - outdoor) if outdoor < returned else 0.0
        damper = max(_clipped(free_share), LEAST_OUTDOOR_SHARE)
        mixed = returned + damper * (outdoor - returned)
        heated = max(mixed + leaked, wanted)
        heating = (heated - mixed - leaked) / (COIL_EFFECT * (HOT_WATER - mixed))
        most = max(COIL_EFFECT * (heated - _chilled(given, now)), 0.01)
        cooled_by = min(heated - wanted, most)
        supply = heated - cooled_by + FAN_HEAT
        return Air(outdoor, returned, mixed, supply, flow, damper, heating, cooled_by / most, cooled_by)


def _chilled(given: Circumstances, now: float) -> float:
    return CHILLED + (STILL_WATER - CHILLED) * given.starved(now, WATER_LAG, WATER_LAG / 4)


def _clipped(share: float) -> float:
    return min(max(share, 0.0), 1.0)
