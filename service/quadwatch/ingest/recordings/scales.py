"""Keeps each series of a table in one unit, where a dashboard has written `940 W` and then `1.05 kW`."""

import re
from functools import lru_cache

from quadwatch.domain.meanings import Claim
from quadwatch.domain.rows import Value
from quadwatch.domain.units import conversion
from quadwatch.ingest.decoders.values import UNIT

LONGEST_UNIT = 24
_KNOWN = re.compile(rf"{UNIT}|[CFKJLlmsh]|gpm|cfm|gal")
# For units that are in no table, such as mΩ or MiB.
_PREFIXES = {"": 1.0, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "m": 1e-3, "Ki": 2.0**10, "Mi": 2.0**20, "Gi": 2.0**30}
_PREFIXES |= dict.fromkeys("µμu", 1e-6)
_PREFIXED = re.compile(rf"({'|'.join(_PREFIXES)})(W[hp]?|VAh?|varh?|V|Ah?|Hz|B|Ω|S/cm|g/m³|g)")
_SPELLINGS = (
    ("^(?:[°º]|deg)? ?C$|℃|Cel", "°C"),
    ("^(?:[°º]|deg)? ?F$|℉", "°F"),
    ("^[kK][wW]", "kW"),
    ("VA[rR]", "var"),
    ("m3", "m³"),
    ("^l$|^l(?=/)|(?<=^m)l$", "L"),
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
            first = self._first[device, attribute] = stated if stated and _conversion(unit, stated) else unit
            self.claims.append(Claim("message", device, attribute, unit=first))
        if unit == first:
            return attribute, value
        if not (found := _conversion(unit, first)):
            return self.kept(device, f"{attribute} ({unit})", value, unit, "")
        return attribute, float(f"{value * found[0] + found[1]:.12g}")


@lru_cache(256)
def _conversion(unit: str, wanted: str) -> tuple[float, float] | None:
    for spelling, usual in _SPELLINGS:
        unit, wanted = re.sub(spelling, usual, unit), re.sub(spelling, usual, wanted)
    one, other = _PREFIXED.fullmatch(unit), _PREFIXED.fullmatch(wanted)
    if one and other and one[2] == other[2]:
        return _PREFIXES[one[1]] / _PREFIXES[other[1]], 0.0
    return conversion(unit, wanted)
