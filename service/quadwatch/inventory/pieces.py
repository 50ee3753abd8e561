"""Tells a piece's kind from its points, and what a point is from its piece's kind."""

from collections.abc import Iterable
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from quadwatch.domain.equipment import EQUIPMENT_KINDS, OTHER, ROOM, Equipment
from quadwatch.domain.meanings import Meaning
from quadwatch.inventory.tags import Tag
from quadwatch.inventory.words import CACHED_NAMES

_OF_PLANT = ("temperature", "position", "volume_flow_rate")


class Piece(Struct, array_like=True, gc=False):
    """What one device has of a piece of equipment."""

    equipment: Equipment
    attributes: list[str]
    served_by: list[str] = []  # names, as they were stated
    source: str = ""  # of `served_by`
    home: str = ""  # its building, as far as that can be told


def kind_of(tag: Tag, meanings: Iterable[Meaning]) -> str | None:
    """None if it is no equipment."""
    if tag.is_sure:
        return tag.kind
    own = frozenset(meanings)
    if kind := shown_kind(own, tag.kind):
        return kind
    if not tag.source:
        return None
    return tag.kind or (ROOM if any(each.context == "room" for each in own) else OTHER)


@lru_cache(CACHED_NAMES)
def shown_kind(meanings: frozenset[Meaning], initialled: str | None) -> str | None:
    # `ch1` is as often a channel, so initials need a point of such plant.
    is_borne_out = any(each.part and each.quantity in _OF_PLANT for each in meanings)
    if is_borne_out and initialled not in (None, OTHER):
        return initialled
    for name, kind in EQUIPMENT_KINDS.items():
        if any(all(any(fits(point, each) for each in meanings) for point in points) for points in kind.shown_by):
            return name
    return initialled if is_borne_out else None


def filled(meaning: Meaning, kind: str | None, is_qualified: bool) -> Meaning:
    """With what its piece's kind says of such a point, unless a word qualifies a reading, as in `Aux Temp`."""
    if is_qualified and meaning.role == "measured" and meaning.quantity != "position":
        return meaning
    for fill in EQUIPMENT_KINDS[kind].fills if kind else ():
        if fits(fill.where, meaning):
            return replace(meaning, context=fill.context or meaning.context or "plant", part=fill.part or meaning.part)
    return meaning


def fits(point: str, meaning: Meaning) -> bool:
    facts = meaning.quantity or "no_quantity", meaning.context or "no_context", meaning.part or "no_part", meaning.role
    return all(word in facts for word in point.split())
