"""How soon must someone act on a reading that statistics call a fault?

Harm in physical units pages by itself (settings/harm.py). This table decides the rest, from what the series
measures: a change may be too small to matter, or be the weather's. Only a series that no table covers pages for being
unusual, and only once it is far out and stays there.
"""

from functools import lru_cache
from math import nan
from typing import NamedTuple

from quadwatch.domain.kinds import Kind
from quadwatch.domain.meanings import Meaning
from quadwatch.domain.rows import Risk
from quadwatch.domain.times import HOUR
from quadwatch.inventory.studies import TOTALS
from quadwatch.inventory.units import convert_difference

# By quantity: the least departure from the expected band that matters, and its unit.
LEAST_SIZES = {
    "temperature": (0.7, "°C"),
    "humidity": (3.0, "%"),
    "carbon_dioxide": (60.0, "ppm"),
    "carbon_monoxide": (9.0, "ppm"),
    "pm1": (25.0, "µg/m³"),
    "pm25": (25.0, "µg/m³"),
    "pm10": (50.0, "µg/m³"),
    "illuminance": (50.0, "lx"),
    "sound_pressure": (15.0, "dB"),
    "position": (20.0, "%"),
    "power": (50.0, "W"),
    "energy": (0.05, "kWh"),
}
# Any value of these may come any day, so they are only charted.
FREE = ("precipitation", "precipitation_intensity", "wind_speed", "wind_direction", "angle", "irradiance", "uv_index")
FREE_PARTS = ("solar",)
# People move these in bursts, so a moment's peak is no fault.
BURSTY = ("volatile_organic_compounds", "pm1", "pm25", "pm10", "aqi", "sound_pressure", "power", "energy", "current")
BY_PEOPLE = (*BURSTY, "carbon_dioxide", "illuminance", "water")
BURST = 1 * HOUR
FAR, FAR_FOR = 2.0, 2 * HOUR  # daily ranges past its record: this pages for a series that no table covers
WEATHER_FAR = 1.5  # the same, from which an outdoor reading is the sensor's fault


class Traits(NamedTuple):
    """What the risk model is told of a series."""

    least_size: float = nan  # in its own unit
    follows_weather: bool = False
    follows_people: bool = False


class Departure(NamedTuple):
    kind: Kind
    size: float  # in least sizes; negative if that is unknown
    beyond: float  # daily ranges past the record
    lasted: float
    far_for: float


def may_count(meaning: Meaning) -> bool:
    return meaning.quantity in (None, "duration", *TOTALS)


def is_judged(meaning: Meaning) -> bool:
    is_free = meaning.quantity in (*FREE, "occupancy") or meaning.part in FREE_PARTS
    return not is_free and meaning.role not in ("housekeeping", "alarm")


@lru_cache(1024)
def traits_of(meaning: Meaning) -> Traits:
    size, unit = LEAST_SIZES.get(meaning.quantity or "", (nan, ""))
    least = convert_difference(size, unit, meaning.unit) if unit and meaning.unit else None
    return Traits(least or nan, meaning.context == "outdoor", meaning.quantity in BY_PEOPLE)


def risk_of(meaning: Meaning, departure: Departure) -> Risk:
    if departure.far_for >= FAR_FOR and _is_uncovered(meaning):
        return "high"
    if departure.kind in (Kind.STUCK, Kind.NOISE):
        return "medium"
    is_weather = meaning.context == "outdoor" and departure.beyond < WEATHER_FAR
    is_burst = meaning.quantity in BURSTY and not meaning.is_counter and departure.lasted < BURST
    return "low" if 0 <= departure.size < 1 or is_weather or is_burst else "medium"


def _is_uncovered(meaning: Meaning) -> bool:
    is_unplaced = meaning.quantity == "temperature" and meaning.context is None
    return meaning.role == "measured" and (meaning.quantity is None or is_unplaced)
