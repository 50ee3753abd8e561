"""The units that messages name, as Home Assistant spells them."""

import re
from functools import lru_cache
from typing import Any

from quadwatch.domain.rows import Row

UNIT_KEYS = ("unit", "units", "Unit", "uom", "unit_of_measurement")
UNIT_ENDINGS = ("Unit", "_unit", "_units")
LONGEST_UNIT = 32
_OTHER_SPELLINGS = {
    "°C": "C ℃ ºC degC Cel celsius Celsius degrees_celsius Degrees-Celsius",
    "°F": "F ℉ ºF degF fahrenheit Fahrenheit degrees_fahrenheit Degrees-Fahrenheit",
    "°": "º deg",
    "%": "%RH %rH %rh RH %EL /100 percent",
    "kWh": "kwh KWh Kwh",
    "kW": "kw KW Kw",
    "var": "VAr VAR",
    "kvar": "kVAr kVAR",
    "lx": "lux Lux",
    "ppm": "PPM",
    "rpm": "RPM",
    "dBA": "dB(A)",
    "L": "l",
    "mL": "ml",
    "L/s": "l/s",
    "L/min": "l/min",
    "L/h": "l/h",
}
_SPELLING = {other: unit for unit, others in _OTHER_SPELLINGS.items() for other in others.split()}


def spelled(given: object) -> str | None:
    """A unit that is not known here stays as it was sent.

    >>> [spelled(unit) for unit in ("Cel", "ug/m3", "furlong", " ", 3)]
    ['°C', 'µg/m³', 'furlong', None, None]
    """
    return _spelled(given) if isinstance(given, str) and len(given) <= LONGEST_UNIT else None


@lru_cache(1_024)
def _spelled(given: str) -> str | None:
    unit = _SPELLING.get(given.replace(" ", ""), given.strip())
    unit = re.sub("^[uμ](?=g/|S/|A$)", "\N{MICRO SIGN}", unit)
    return re.sub(r"m\^?2\b", "m²", re.sub(r"m\^?3\b", "m³", unit)) or None


def labelled(node: dict[str, Any], key: str, prefix: str, rows: list[Row]) -> list[tuple[Row, object]]:
    """The rows of an object that its unit key speaks of, each with its unit. Their names begin with `prefix`."""
    label = node[key]
    numbers = {row.attribute[len(prefix) :]: row for row in rows if type(row.value) in (int, float)}
    if isinstance(label, dict):
        return [(row, label[name]) for name, row in numbers.items() if name in label]
    if key in UNIT_KEYS:
        stem, names = "value", list(numbers)
    else:
        stem = key.removesuffix("Unit").removesuffix("_unit").removesuffix("_units")
        names = [name for name in numbers if name.startswith(stem)]
    if stem in numbers:
        return [(numbers[stem], label)]
    return [(numbers[names[0]], label)] if len(names) == 1 else []
