"""What is known of each quantity. `quantities.toml` lists them, and explains the fields."""

from importlib.resources import files
from math import inf
from typing import Literal

from msgspec import Struct, toml

from quadwatch.domain.units import DIMENSION, conversion

Trait = Literal[
    "climate",  # of some air or water, so that its place matters
    "air_quality",  # a room's, unless its name says otherwise
    "weather",  # always outdoors
    "free",  # any value may come on any day, so it is only charted
    "by_people",  # people move it in bursts
    "never_still",  # a working sensor shows some change
    "total",  # it may be a meter's running total
    "metered",  # its use follows the weather
    "share",  # per cent or a fraction
    "flag_or_number",  # only its values tell which
    "held",  # a reading holds until the next one
    "commanded",  # its command is all that many controllers tell
    "saturates",  # the top of a register is a true reading
]

# "No value" as loggers write it, and the ends of whole-number registers at their usual scales.
_REGISTER_ENDS = (-(2**15), 2**15 - 1, 2**16 - 1, -(2**31), 2**31 - 1, 2**32 - 1, 2**48 - 1)
LOGGER_CODES = frozenset(
    end / scale for end in _REGISTER_ENDS for scale in (1, 10, 100, 1000) if scale < 1000 or abs(end) > 2**16
) | {-999.0, -999.9, -9999.0, -99999.0}
_SHARED_DIMENSIONS = ("share", "concentration", "density")  # many things are measured in these


class Quantity(Struct, frozen=True, forbid_unknown_fields=True):
    label: str = ""
    unit: str | None = None
    usual_unit: str | None = None
    dimensions: tuple[str, ...] = ()
    also_in: dict[str, float] = {}
    possible: tuple[float, float] = (-inf, inf)
    possible_in: dict[str, tuple[float, float]] = {}
    error_codes: frozenset[float] = frozenset()
    least_change: float | None = None
    lasts_hours: float = 0.0
    rests_hours: float = 0.0
    traits: frozenset[Trait] = frozenset()
    on_words: frozenset[str] = frozenset()
    off_words: frozenset[str] = frozenset()
    words: str = ""
    implied_by: str = ""
    letters: str = ""

    def is_measured_in(self, unit: str | None) -> bool:
        own = self.dimensions or (DIMENSION.get(self.unit or "", ""),)
        return unit in self.also_in or DIMENSION.get(unit or "") in own

    def fits(self, unit: str | None) -> bool:
        """False only if it is known not to be measured in the unit."""
        return unit not in DIMENSION or self.unit not in DIMENSION or self.is_measured_in(unit)

    def conversion(self, unit: str | None) -> tuple[float, float] | None:
        """The factor and the offset that turn a reading into `self.unit`. One with no unit is taken as it is."""
        if self.unit is None:
            return 1.0, 0.0
        return (self.also_in[unit], 0.0) if unit in self.also_in else conversion(unit, self.unit)


QUANTITIES = toml.decode(files(__package__).joinpath("quantities.toml").read_bytes(), type=dict[str, Quantity])
_UNKNOWN = Quantity()


def about(quantity: str | None) -> Quantity:
    return QUANTITIES.get(quantity or "", _UNKNOWN)


def with_trait(trait: Trait) -> tuple[str, ...]:
    return tuple(name for name, each in QUANTITIES.items() if trait in each.traits)


def quantity_of(unit: str | None) -> str | None:
    """The quantity that a unit alone shows."""
    dimension = DIMENSION.get(unit or "")
    return None if dimension in _SHARED_DIMENSIONS else dimension
