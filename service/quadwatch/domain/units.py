"""Units, spelled as in Home Assistant, and conversion between them. `units.toml` lists them."""

import re
from functools import lru_cache
from importlib.resources import files

from msgspec import Struct, toml

FRACTION = "fraction"  # from 0 to 1
LONGEST_UNIT = 32


class Unit(Struct, frozen=True, forbid_unknown_fields=True):
    size: float | None = None
    zero: float = 0.0
    spellings: str = ""
    words: str = ""
    doubtful: str = ""
    bacnet: str = ""


_TABLE = toml.decode(files(__package__).joinpath("units.toml").read_bytes(), type=dict[str, dict[str, Unit]])
UNITS = {name: unit for units in _TABLE.values() for name, unit in units.items()}
DIMENSION = {name: dimension for dimension, units in _TABLE.items() for name, unit in units.items() if unit.size}
BACNET_UNITS = {code: name for name, unit in UNITS.items() for code in unit.bacnet.split()} | {"95": "", "nounits": ""}

_SPELLING = {other: name for name, unit in UNITS.items() for other in (name, *unit.spellings.split())}
_BY_LETTERS = {word.replace("_", ""): name for name, u in UNITS.items() for word in f"{u.doubtful} {u.words}".split()}
_SYMBOLS = str.maketrans({"°": "deg", "%": "pct", "µ": "u", "²": "2", "³": "3", "₂": "2"})


@lru_cache(1_024)
def spelled(given: str) -> str:
    """A unit that is not known stays as it was written.

    >>> [spelled(unit) for unit in ("Cel", "ug/m3", "Degrees Fahrenheit", "furlong")]
    ['°C', 'µg/m³', '°F', 'furlong']
    """
    unit = re.sub("^[uμ](?=g/|S/|A$)", "\N{MICRO SIGN}", given.strip())
    unit = re.sub(r"m\^?2\b", "m²", re.sub(r"m\^?3\b", "m³", unit))
    letters = re.sub(r"[\W_]", "", unit.translate(_SYMBOLS).lower())
    return _SPELLING.get(unit.replace(" ", "")) or _BY_LETTERS.get(letters, unit)


def conversion(unit: str | None, wanted: str | None) -> tuple[float, float] | None:
    """The factor and the offset that turn a value in one unit into the other, if they measure the same thing."""
    if unit == wanted:
        return 1.0, 0.0
    if unit not in DIMENSION or wanted not in DIMENSION or DIMENSION[unit] != DIMENSION[wanted]:
        return None
    old, new = UNITS[unit], UNITS[wanted]
    factor = (old.size or 1.0) / (new.size or 1.0)
    return factor, new.zero - old.zero * factor


def convert(value: float, unit: str | None, wanted: str | None) -> float | None:
    """None if the units do not measure the same thing, or one is unknown."""
    found = conversion(unit, wanted)
    return value * found[0] + found[1] if found else None
