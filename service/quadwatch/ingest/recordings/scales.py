"""Keeps each series of a table in one unit, where a dashboard has written `940 W` and then `1.05 kW`."""

import re
from functools import lru_cache

from quadwatch.domain.meanings import Claim
from quadwatch.domain.rows import Value
from quadwatch.ingest.decoders.values import UNIT

LONGEST_UNIT = 24
_KNOWN = re.compile(rf"{UNIT}|[CFKJLlmsh]|gpm|cfm|gal")
_PREFIXES = {"": 1.0, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "h": 100.0, "c": 0.01, "m": 1e-3}
_PREFIXES |= dict.fromkeys("µμu", 1e-6) | {"Ki": 2.0**10, "Mi": 2.0**20, "Gi": 2.0**30}
_BASES = {base: (base, 1.0) for base in ("W", "VA", "VAh", "var", "varh", "V", "A", "Ah", "Hz", "Pa", "B", "Ω", "m")}
_BASES |= {"Wh": ("J", 3600.0), "J": ("J", 1.0), "bar": ("Pa", 1e5), "g/m³": ("g/m³", 1.0), "g": ("g", 1.0)}
_BASES |= {"L": ("L", 1.0), "l": ("L", 1.0), "s": ("s", 1.0), "S/cm": ("S/cm", 1.0), "lx": ("lx", 1.0)}
# By unit: its base unit, and the factor and the offset that lead there.
_SCALES = {
    prefix + unit: (base, size * factor, 0.0)
    for unit, (base, size) in _BASES.items()
    for prefix, factor in _PREFIXES.items()
} | {
    "C": ("°C", 1.0, 0.0),
    "F": ("°C", 5 / 9, -160 / 9),
    "K": ("°C", 1.0, -273.15),
    "m³": ("L", 1e3, 0.0),
    "L/s": ("L/h", 3600.0, 0.0),
    "L/min": ("L/h", 60.0, 0.0),
    "m³/h": ("L/h", 1e3, 0.0),
    "min": ("s", 60.0, 0.0),
    "h": ("s", 3600.0, 0.0),
    "ppb": ("ppm", 1e-3, 0.0),
    "psi": ("Pa", 6894.757, 0.0),
    "km/h": ("m/s", 1 / 3.6, 0.0),
}
_SPELLINGS = (
    (r"^(?:[°º]|deg) ?(?=[CF])", ""),
    ("℃|Cel", "C"),
    ("℉", "F"),
    ("^[kK][wW]", "kW"),
    ("VA[rR]", "var"),
    ("m3", "m³"),
    ("^l/", "L/"),
    ("^%.*|^RH", "%"),
    ("[lL]ux", "lx"),
    ("PPM", "ppm"),
)


def is_unit(text: str) -> bool:
    return _KNOWN.fullmatch(text) is not None


class Units:
    """A series is kept in the first unit that it is seen in. `claims` says which that is."""

    def __init__(self) -> None:
        self.claims: list[Claim] = []
        self._first: dict[tuple[str, str], str] = {}

    def kept(self, device: str, attribute: str, value: Value, unit: str, stated: str) -> tuple[str, Value]:
        """`stated` is the column's own unit, if any. What cannot be converted is another series."""
        if isinstance(value, str | bool):
            return attribute, value
        if (first := self._first.get((device, attribute))) is None:
            first = self._first[device, attribute] = stated if stated and _scale(stated)[0] == _scale(unit)[0] else unit
            self.claims.append(Claim("message", device, attribute, unit=first))
        if unit == first:
            return attribute, value
        (base, factor, offset), (first_base, first_factor, first_offset) = _scale(unit), _scale(first)
        if base != first_base:
            return self.kept(device, f"{attribute} ({unit})", value, unit, "")
        return attribute, float(f"{(value * factor + offset - first_offset) / first_factor:.12g}")


@lru_cache(256)
def _scale(unit: str) -> tuple[str, float, float]:
    for spelling, usual in _SPELLINGS:
        unit = re.sub(spelling, usual, unit)
    return _SCALES.get(unit, (unit, 1.0, 0.0))
