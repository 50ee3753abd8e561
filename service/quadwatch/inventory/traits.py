"""How each kind of series moves by nature, and how large a change in it matters."""

from functools import lru_cache
from math import nan
from typing import NamedTuple

from quadwatch.domain.meanings import Meaning
from quadwatch.domain.times import DAY, HOUR
from quadwatch.domain.units import convert_difference
from quadwatch.inventory.studies import TOTALS


class Sizing(NamedTuple):
    least: float  # the least departure from the expected band that matters
    unit: str
    lasts: float = 0.0  # for at least this long; people and controllers move some readings in bursts
    rests: float = 0.0  # it may stand still for this long


METER_LASTS = 1.5 * HOUR
_METER, _OUTPUT = (METER_LASTS, 2 * DAY), (3 * HOUR, 2 * DAY)
SIZINGS = {  # by quantity
    "temperature": Sizing(0.7, "°C"),
    "humidity": Sizing(3.0, "%"),
    "carbon_dioxide": Sizing(60.0, "ppm"),
    "carbon_monoxide": Sizing(9.0, "ppm"),
    "volatile_organic_compounds": Sizing(100.0, "ppb", 3 * HOUR),
    "pm1": Sizing(25.0, "µg/m³", 3 * HOUR),
    "pm25": Sizing(25.0, "µg/m³", 3 * HOUR),
    "pm10": Sizing(50.0, "µg/m³", 3 * HOUR),
    "aqi": Sizing(nan, "", 3 * HOUR),
    "illuminance": Sizing(50.0, "lx", HOUR, 2 * DAY),
    "sound_pressure": Sizing(15.0, "dB", 3 * HOUR),
    "power": Sizing(50.0, "W", *_METER),
    "energy": Sizing(0.05, "kWh", *_METER),
    "current": Sizing(0.2, "A", *_METER),
    "water": Sizing(20.0, "L", *_METER),
    "position": Sizing(20.0, "%", *_OUTPUT),
    "volume_flow_rate": Sizing(nan, "", *_OUTPUT),
    "speed": Sizing(nan, "", *_OUTPUT),
    "running": Sizing(nan, "", *_OUTPUT),
}
UNSIZED = Sizing(nan, "")
# Any value of these may come any day, so they are only charted.
FREE = ("precipitation", "precipitation_intensity", "wind_speed", "wind_direction", "angle", "irradiance", "uv_index")
FREE_PARTS = ("solar",)
BY_PEOPLE = (
    "carbon_dioxide",
    "volatile_organic_compounds",
    "illuminance",
    "sound_pressure",
    "power",
    "energy",
    "water",
)


class Traits(NamedTuple):
    """What the risk model is told of a series."""

    least_size: float = nan  # in its own unit
    follows_weather: bool = False
    follows_people: bool = False


def may_count(meaning: Meaning) -> bool:
    return meaning.quantity in (None, "duration", *TOTALS)


def is_judged(meaning: Meaning) -> bool:
    is_free = meaning.quantity in (*FREE, "occupancy") or meaning.part in FREE_PARTS
    return not is_free and meaning.role not in ("housekeeping", "alarm")


@lru_cache(1024)
def traits_of(meaning: Meaning) -> Traits:
    size, unit, *_ = SIZINGS.get(meaning.quantity or "", UNSIZED)
    least = convert_difference(size, unit, meaning.unit) if unit and meaning.unit else None
    return Traits(least or nan, meaning.context == "outdoor", meaning.quantity in BY_PEOPLE)
