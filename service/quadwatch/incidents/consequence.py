"""How soon must someone act on a reading that statistics call a fault?

Harm in physical units pages by itself (settings/harm.py). The rest is decided here, from the sizes in
inventory/traits.py: a change may be too small to matter, or be the weather's. Only a series that no table covers pages
for being unusual, and only once it is far out and stays there.
"""

from typing import NamedTuple

from quadwatch.domain.kinds import Kind
from quadwatch.domain.meanings import Meaning
from quadwatch.domain.rows import Risk
from quadwatch.domain.times import DAY, HOUR
from quadwatch.inventory.traits import BY_PEOPLE, METER_LASTS, SIZINGS, UNSIZED

CYCLING, CYCLE_LASTS = ("plant", "cold_storage"), 2 * HOUR  # plant starts and stops, and freezers defrost
WILD = 20.0  # daily ranges past its record: a counter that leaps so far has been set, not used
WEATHER_FAR = 1.5  # the same, from which an outdoor reading is the sensor's fault
PAGING_STRAIN = 2.0  # range-hours: this pages for a series that no table covers
SHARED_LASTS = HOUR  # what a whole room does at once is most often its use
UNKNOWN_RESTS = DAY  # a series of unknown meaning may stand still for this long...
RESTS_RECORD = 7.0  # ...unless that breaks its record by this many usual rests


class Departure(NamedTuple):
    kind: Kind
    size: float  # in least sizes; negative if that is unknown
    beyond: float  # daily ranges past the record or, if it is stuck, usual rests past the longest
    lasted: float  # or, if it is stuck, how long it has stood still
    strain: float  # range-hours far outside its band, while nothing else explains that
    is_doubtful: bool  # the model hardly thinks it a fault; only a broken record speaks for that
    is_wanted: bool  # the sensitivity is high, so a series of unknown meaning gets no benefit of the doubt
    is_shared: bool  # other series of its zone are out too
    is_single: bool  # one reading of a series that reports seldom, and not far out
    is_habit: bool  # one of several on its device, which has often strayed about as far
    is_clear: bool  # it is outside its band and past its record, while its zone and its peers are calm
    is_young: bool  # it may not have seen a working day yet
    is_stall: bool  # a counter stands still, and may yet catch up


def risk_of(meaning: Meaning, departure: Departure) -> Risk:
    if departure.strain >= PAGING_STRAIN and _is_uncovered(meaning):
        return "high"
    is_unknown = meaning.quantity is None and not departure.is_wanted
    sizing = SIZINGS.get(meaning.quantity or "", UNSIZED)
    if departure.kind is Kind.STUCK:
        rests = UNKNOWN_RESTS if is_unknown and departure.beyond < RESTS_RECORD else sizing.rests
        return "medium" if departure.lasted >= rests else "low"
    lasts = (
        sizing.lasts
        or METER_LASTS * departure.is_stall
        or CYCLE_LASTS * (meaning.context in CYCLING)
        or SHARED_LASTS * (is_unknown and departure.is_shared)
    )
    is_first_use = departure.is_young and meaning.quantity in BY_PEOPLE and sizing.lasts > 0
    is_brief = (departure.lasted < lasts or is_first_use) and not (meaning.is_counter and departure.beyond >= WILD)
    if (
        is_brief
        or (is_unknown and (departure.is_single or departure.is_habit))
        or (departure.is_doubtful and not (is_unknown and departure.is_clear))
    ):
        return "low"
    is_weather = meaning.context == "outdoor" and departure.beyond < WEATHER_FAR
    return "low" if departure.kind is not Kind.NOISE and (0 <= departure.size < 1 or is_weather) else "medium"


def _is_uncovered(meaning: Meaning) -> bool:
    is_unplaced = meaning.quantity == "temperature" and meaning.context is None
    return meaning.role == "measured" and (meaning.quantity is None or is_unplaced)
