"""Which units go with which quantities, and how names spell them."""

from quadwatch.domain.units import DIMENSION, FRACTION, SIZES
from quadwatch.inventory.words import words_of

_NO_QUANTITY = ("share", "concentration", "density")  # many things are measured in these

# The dimensions of quantities that are not named after theirs.
_MEASURED_IN = {
    "dew_point": ("temperature",),
    "humidity": ("share",),
    "moisture": ("share",),
    "position": ("share",),
    "battery": ("share",),
    "speed": ("speed", "share", "frequency"),
    "wind_speed": ("speed",),
    "wind_direction": ("angle",),
    "atmospheric_pressure": ("pressure",),
    "precipitation": ("distance",),
    "water": ("volume",),
    "gas": ("volume", "concentration"),
    **dict.fromkeys(("carbon_dioxide", "carbon_monoxide"), ("concentration",)),
    **dict.fromkeys(("pm1", "pm25", "pm10", "absolute_humidity"), ("density",)),
    **dict.fromkeys(("volatile_organic_compounds", "nitrogen_dioxide", "ozone"), ("concentration", "density")),
}


def quantity_of(unit: str | None) -> str | None:
    """The quantity that a unit alone shows."""
    dimension = DIMENSION.get(unit or "")
    return None if dimension in _NO_QUANTITY else dimension


def fits(unit: str | None, quantity: str | None) -> bool:
    """False only if the quantity is known not to be measured in the unit."""
    if unit not in DIMENSION or quantity is None or (quantity not in _MEASURED_IN and quantity not in SIZES):
        return True
    return is_measured_in(quantity, unit)


def is_measured_in(quantity: str, unit: str | None) -> bool:
    return DIMENSION.get(unit or "") in _MEASURED_IN.get(quantity, (quantity,))


def spelled(unit: str) -> str:
    """Home Assistant's spelling of a unit such as `degF` or `m3/h`. One that is not known stays as it is."""
    if unit == "/":  # SenML's ratio
        return FRACTION
    words = words_of(unit)
    if unit in DIMENSION or len(words) != 1:
        return unit
    return words[0].says.get("unit") or words[0].says.get("doubtful_unit") or unit
