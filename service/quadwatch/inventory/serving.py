"""What serves what: as it is stated, or else where the names or the layout leave one answer."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from quadwatch.domain.corrections import UNKNOWN
from quadwatch.domain.equipment import EQUIPMENT_KINDS, ROOM, Equipment
from quadwatch.inventory.building_model import key_of
from quadwatch.inventory.tags import tags_above

INFERRED = "inferred"
SUPPLIERS = frozenset(kind for each in EQUIPMENT_KINDS.values() for kind in each.served_by)
MOST_SUPPLIERS = 5_000  # with more, nothing is inferred


class Unit(NamedTuple):
    """A piece of equipment, from all the devices that carry it."""

    equipment: Equipment
    home: str  # its building, as far as that can be told
    takes: frozenset[str]  # the media that its points show it to use
    stated: tuple[str, ...]  # names of what serves it
    source: str  # of those


class Link(NamedTuple):
    served_by: tuple[str, ...] = ()
    source: str | None = None  # spreadsheet, model or inferred


class Suppliers:
    """Is good until a supplier changes, or a piece with a name in `asked`, or whether a building takes a medium."""

    def __init__(self, units: Mapping[str, Unit], homes_taking: Collection[tuple[str, str]]) -> None:
        self._units, self._homes_taking = units, homes_taking
        self.asked = {key_of(name) for unit in units.values() for name in unit.stated}
        self._named: defaultdict[str, list[Unit]] = defaultdict(list)
        self._by_home: defaultdict[tuple[str, str | None], list[Unit]] = defaultdict(list)
        suppliers = [unit for unit in units.values() if unit.equipment.kind in SUPPLIERS]
        inferring = suppliers if len(suppliers) <= MOST_SUPPLIERS else []
        for unit in units.values() if self.asked else inferring:
            for key in names_of(unit.equipment):
                self._named[key].append(unit)
        for unit in inferring:
            for home in (unit.home, None):
                self._by_home[supplied_by(unit.equipment.kind), home].append(unit)
        self._media = {medium: self._central(medium) for medium, home in self._by_home if home is None}

    def relinked_since(self, before: "Suppliers", changed: Collection[Unit]) -> Iterable[str]:
        """The pieces whose links may differ, now that these have come, gone or changed."""
        if self._media != before._media:
            return self._units
        if not (self._media or self.asked):
            return ()
        homes, ids = {each.home for each in changed}, tuple({each.equipment.id for each in changed})
        return [id for id, unit in self._units.items() if unit.home in homes or unit.stated or id.startswith(ids)]

    def knows(self, names: Collection[str]) -> bool:
        return all(key_of(name) in self.asked for name in names)

    def link(self, unit: Unit) -> Link:
        if unit.stated:
            found = {each.equipment.id for name in unit.stated if (each := self.named(name, unit))}
            return Link(tuple(sorted(found - {unit.equipment.id})), unit.source)
        found = {each.equipment.id for medium in unit.takes if (each := self._inferred(unit, medium))}
        return Link(tuple(sorted(found)), INFERRED) if found else Link()

    def named(self, name: str, asker: Unit) -> Unit | None:
        """A whole id, or a name that is unique in the asker's building, or else on the site."""
        if name in self._units or name == UNKNOWN:
            return self._units.get(name)
        found = self._named.get(key_of(name), [])
        found = [each for each in found if each.home == asker.home] or found
        return found[0] if len(found) == 1 else None

    def _inferred(self, unit: Unit, medium: str) -> Unit | None:
        kinds = EQUIPMENT_KINDS[unit.equipment.kind].served_by
        if medium not in self._media:
            return None
        for above in self._above(unit):
            if above and above.equipment.kind in kinds and supplied_by(above.equipment.kind) == medium:
                return above
        if at_home := self._by_home.get((medium, unit.home)):
            return at_home[0] if len(at_home) == 1 else None
        return self._media[medium]

    def _central(self, medium: str) -> Unit | None:
        """Water comes from a central plant: the site's only one, in a building that uses none itself."""
        everywhere = self._by_home[medium, None]
        is_central = len(everywhere) == 1 and (everywhere[0].home, medium) not in self._homes_taking
        return everywhere[0] if is_central and medium != "air" else None

    def _above(self, unit: Unit) -> Iterator[Unit | None]:
        """What its id names before its own tag, as in `AHU-1/VAV-7` and `AHU1_VAV7`."""
        id = unit.equipment.id
        ends = [found.start() for found in re.finditer(r"[\W_]|(?<=\d)(?=[A-Za-z])", id)]
        yield from (self._units.get(id[:end]) for end in reversed(ends))
        for name in tags_above(id):
            found = [each for each in self._named.get(key_of(name), ()) if each.home == unit.home]
            yield found[0] if len(found) == 1 else None


def supplied_by(kind: str) -> str:
    return EQUIPMENT_KINDS[kind].medium or "hot_water"  # a heat pump may cool too, so its points' names give no medium


def likelihood(kind: str, supplier: str) -> int:
    """1 if such equipment may serve that kind, -1 if it usually lies downstream of it, and else 0."""
    return _may_serve(supplier, kind) - _may_serve(kind, supplier)


@cache
def _may_serve(supplier: str, kind: str) -> bool:
    """Also by way of others. Anything may serve a room."""
    return kind == ROOM or any(
        each == supplier or _may_serve(supplier, each) for each in EQUIPMENT_KINDS[kind].served_by
    )


def names_of(equipment: Equipment) -> set[str]:
    """Its name, and each ending of its id."""
    levels = equipment.id.split("/")
    return {key_of(equipment.name), *(key_of("/".join(levels[at:])) for at in range(len(levels)))}
