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
from quadwatch.domain.times import DAY, HOUR
from quadwatch.domain.units import convert_difference
from quadwatch.inventory.studies import TOTALS


class Sizing(NamedTuple):
    least: float  # the least departure from the expected band that matters
    unit: str
    lasts: float = 0.0  # for at least this long; people and controllers move some readings in bursts
    rests: float = 0.0  # it may stand still for this long


_METER, _OUTPUT = (1.5 * HOUR, 2 * DAY), (3 * HOUR, 2 * DAY)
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
CYCLING, CYCLE_LASTS = ("plant", "cold_storage"), 2 * HOUR  # plant starts and stops, and freezers defrost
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
WILD = 20.0  # daily ranges past its record: a counter that leaps so far has been set, not used
WEATHER_FAR = 1.5  # the same, from which an outdoor reading is the sensor's fault
PAGING_STRAIN = 2.0  # range-hours: this pages for a series that no table covers
SHARED_LASTS = HOUR  # what a whole room does at once is most often its use
UNKNOWN_RESTS = DAY  # a series of unknown meaning may stand still for this long...
RESTS_RECORD = 7.0  # ...unless that breaks its record by this many usual rests


class Traits(NamedTuple):
    """What the risk model is told of a series."""

    least_size: float = nan  # in its own unit
    follows_weather: bool = False
    follows_people: bool = False


class Departure(NamedTuple):
    kind: Kind
    size: float  # in least sizes; negative if that is unknown
    beyond: float  # daily ranges past the record or, if it is stuck, usual rests past the longest
    lasted: float  # or, if it is stuck, how long it has stood still
    strain: float  # range-hours far outside its band, while nothing else explains that
    is_doubtful: bool  # the model hardly thinks it a fault; only a broken record speaks for that
    is_shared: bool  # other series of its zone are out too
    is_alone: bool  # its zone and its peers are calm, and it rests on more than one slow reading
    is_young: bool  # it may not have seen a working day yet
    is_stall: bool  # a counter stands still, and may yet catch up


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


def risk_of(meaning: Meaning, departure: Departure) -> Risk:
    if departure.strain >= PAGING_STRAIN and _is_uncovered(meaning):
        return "high"
    is_unknown = meaning.quantity is None
    sizing = SIZINGS.get(meaning.quantity or "", UNSIZED)
    if departure.kind is Kind.STUCK:
        rests = UNKNOWN_RESTS if is_unknown and departure.beyond < RESTS_RECORD else sizing.rests
        return "medium" if departure.lasted >= rests else "low"
    lasts = (
        sizing.lasts
        or _METER[0] * departure.is_stall
        or CYCLE_LASTS * (meaning.context in CYCLING)
        or SHARED_LASTS * (is_unknown and departure.is_shared)
    )
    is_first_use = departure.is_young and meaning.quantity in BY_PEOPLE and sizing.lasts > 0
    is_brief = (departure.lasted < lasts or is_first_use) and not (meaning.is_counter and departure.beyond >= WILD)
    if is_brief or (departure.is_doubtful and not (is_unknown and departure.is_alone)):
        return "low"
    is_weather = meaning.context == "outdoor" and departure.beyond < WEATHER_FAR
    return "low" if departure.kind is not Kind.NOISE and (0 <= departure.size < 1 or is_weather) else "medium"


def _is_uncovered(meaning: Meaning) -> bool:
    is_unplaced = meaning.quantity == "temperature" and meaning.context is None
    return meaning.role == "measured" and (meaning.quantity is None or is_unplaced)
