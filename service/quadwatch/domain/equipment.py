"""Pieces of equipment, and the table of their kinds."""

import tomllib
from importlib.resources import files

from msgspec import Struct, convert

from quadwatch.domain.meanings import Context

ROOM, OTHER = "room", "other"  # kinds


class Equipment(Struct, frozen=True, array_like=True, gc=False):
    id: str  # all its points share it, such as bas/chem/AHU-1
    kind: str  # a key of EQUIPMENT_KINDS
    name: str  # such as AHU-1


class Fill(Struct, frozen=True, forbid_unknown_fields=True):
    where: str
    context: Context | None = None
    part: str | None = None


class EquipmentKind(Struct, frozen=True, forbid_unknown_fields=True):
    """The head of equipment.toml explains the fields."""

    brick: tuple[str, ...]
    haystack: tuple[str, ...] = ()
    words: str = ""
    initials: str = ""
    medium: str | None = None
    is_minor: bool = False
    shown_by: tuple[tuple[str, ...], ...] = ()
    fills: tuple[Fill, ...] = ()
    served_by: tuple[str, ...] = ()


EQUIPMENT_KINDS = convert(
    tomllib.loads(files(__package__).joinpath("equipment.toml").read_text(encoding="utf-8")), dict[str, EquipmentKind]
)
