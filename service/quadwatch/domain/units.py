"""Units, spelled as in Home Assistant, and conversion between them."""

FRACTION = "fraction"  # from 0 to 1

# For each dimension, the size of its units in the first of them.
SIZES: dict[str, dict[str, float]] = {
    "temperature": {"°C": 1, "°F": 5 / 9, "K": 1},
    "share": {"%": 1, FRACTION: 100},
    "concentration": {"ppm": 1, "ppb": 1e-3},
    "density": {"µg/m³": 1, "mg/m³": 1e3},
    "power": {"W": 1, "mW": 1e-3, "kW": 1e3, "MW": 1e6, "BTU/h": 0.29307107},
    "apparent_power": {"VA": 1, "kVA": 1e3},
    "reactive_power": {"var": 1, "kvar": 1e3},
    "energy": {
        "kWh": 1, "mWh": 1e-6, "Wh": 1e-3, "MWh": 1e3, "GWh": 1e6, "Wmin": 1 / 60e3,
        "J": 1 / 3.6e6, "kJ": 1 / 3.6e3, "MJ": 1 / 3.6, "GJ": 1e3 / 3.6,
    },
    "voltage": {"V": 1, "mV": 1e-3, "kV": 1e3},
    "current": {"A": 1, "mA": 1e-3},
    "frequency": {"Hz": 1, "kHz": 1e3},
    "pressure": {
        "Pa": 1, "hPa": 100, "kPa": 1e3, "mbar": 100, "cbar": 1e3, "bar": 1e5,
        "psi": 6894.757, "inHg": 3386.389, "mmHg": 133.3224, "inH₂O": 249.0889,
    },
    "volume": {"L": 1, "mL": 1e-3, "m³": 1e3, "gal": 3.785411784, "ft³": 28.316846592, "CCF": 2831.6846592},
    "volume_flow_rate": {
        "m³/h": 1, "m³/s": 3600, "L/s": 3.6, "L/min": 0.06, "L/h": 1e-3, "gal/min": 0.22712471, "ft³/min": 1.6990108,
    },
    "speed": {"m/s": 1, "km/h": 1 / 3.6, "mph": 0.44704, "kn": 0.51444444, "ft/s": 0.3048},
    "distance": {"mm": 1, "cm": 10, "m": 1e3, "km": 1e6, "in": 25.4, "ft": 304.8},
    "precipitation_intensity": {"mm/h": 1, "in/h": 25.4},
    "duration": {"s": 1, "ms": 1e-3, "min": 60, "h": 3600, "d": 86400},
    "illuminance": {"lx": 1},
    "irradiance": {"W/m²": 1},
    "angle": {"°": 1},
}  # fmt: skip
_ZEROS = {"°F": 32.0, "K": 273.15}  # what they read at 0 °C
DIMENSION = {unit: dimension for dimension, sizes in SIZES.items() for unit in sizes}


def conversion(unit: str | None, wanted: str | None) -> tuple[float, float] | None:
    """The factor and the offset that turn a value in one unit into the other, if they measure the same thing."""
    if unit == wanted:
        return 1.0, 0.0
    if unit not in DIMENSION or wanted not in (sizes := SIZES[DIMENSION[unit]]):
        return None
    factor = sizes[unit] / sizes[wanted]
    return factor, _ZEROS.get(wanted, 0.0) - _ZEROS.get(unit, 0.0) * factor


def convert(value: float, unit: str | None, wanted: str | None) -> float | None:
    """None if the units do not measure the same thing, or one is unknown."""
    found = conversion(unit, wanted)
    return value * found[0] + found[1] if found else None


def convert_difference(difference: float, unit: str | None, wanted: str | None) -> float | None:
    """A rise of 5 °C is one of 9 °F."""
    found = conversion(unit, wanted)
    return difference * found[0] if found else None
