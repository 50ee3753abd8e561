"""What a series measures, and where its device is."""

from typing import Literal

from msgspec import Struct

from quadwatch.domain.rows import Value

Context = Literal["room", "outdoor", "plant", "cold_storage", "device"]
Role = Literal["measured", "set_point", "command", "status", "alarm", "housekeeping"]
# In rising order of authority.
Source = Literal["values", "name", "siblings", "message", "discovery", "model", "spreadsheet", "operator"]
Relation = Literal[
    "set_point",
    "heating_set_point",
    "cooling_set_point",
    "command",
    "occupancy",
    "outdoor_temperature",
    "power",
    "valve",
]
Series = tuple[str, str]  # a device's name and an attribute


class Meaning(Struct, frozen=True, array_like=True, gc=False):
    quantity: str | None = None  # Home Assistant's device class, where it has one
    unit: str | None = None  # as Home Assistant spells it
    context: Context | None = None
    role: Role = "measured"
    part: str | None = None  # what it belongs to, such as supply_air, hot_water, lighting, fan or solar
    is_counter: bool = False  # a meter's running total, as opposed to the amount of each interval


class Place(Struct, frozen=True, gc=False):
    name: str | None = None
    building: str | None = None
    room: str | None = None


class Claim(Struct, frozen=True, omit_defaults=True):
    """What a message or a file says of a device, or of one of its series. Anyone may publish one."""

    source: Source
    device: str
    attribute: str | None = None
    quantity: str | None = None
    unit: str | None = None
    context: Context | None = None
    role: Role | None = None
    label: str | None = None  # a name for the series, which is read for its words
    name: str | None = None  # of the device, as are the next three
    building: str | None = None
    room: str | None = None
    renamed_from: str | None = None
    on: Value | None = None  # the readings by which a flag says on and off. This one may be a comparison
    off: Value | None = None
    is_switch: bool | None = None  # someone sets it, so it reports nothing
