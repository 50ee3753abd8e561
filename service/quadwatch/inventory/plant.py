"""All the pieces of equipment: their points, across devices, and what serves what."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache, lru_cache

from quadwatch.domain.corrections import UNKNOWN
from quadwatch.domain.equipment import EQUIPMENT_KINDS, OTHER, ROOM, Equipment
from quadwatch.domain.meanings import Series
from quadwatch.inventory.pieces import shown_kind
from quadwatch.inventory.records import Facts, Record
from quadwatch.inventory.serving import SUPPLIERS, Link, Suppliers, Unit, likelihood, names_of, supplied_by

MAX_UPSTREAM = 32  # pieces, with the one that they serve
MOST_SEARCHED = 32  # points of a device; one with more, or with several pieces, gets a table of them
_WATERS = {"heating": "hot_water", "cooling": "chilled_water"}


class Plant:
    """An index of the records. It holds nothing that they do not."""

    def __init__(self, state: Facts) -> None:
        self._state = state
        self._shares: dict[str, tuple[str, ...]] = {}  # the devices, by id
        self._ids: dict[str, dict[str, str]] = {}  # by device, and attribute
        self._units: dict[str, Unit] = {}
        self._takers: Counter[tuple[str, str]] = Counter()  # by building and medium
        self._links: dict[str, Link] = {}
        self._served: dict[str, set[str]] = {}
        self._feeds: dict[str, tuple[str, ...]] = {}  # by id, since the last change of a link
        self._suppliers = Suppliers(self._units, self._takers)
        for name, record in state.records.items():
            self._add(name, record)
        self._relink(list(self._shares))

    def equipment_of(self, device: str, attribute: str) -> Equipment | None:
        return None if (id := self._id_of(device, attribute)) is None else self.equipment(id)

    def equipment(self, id: str) -> Equipment | None:
        return unit.equipment if (unit := self._units.get(id)) else None

    def ids(self) -> list[str]:
        return list(self._units)

    def points_of(self, id: str) -> Sequence[Series]:
        records, names = self._state.records, self._shares.get(id, ())
        return sorted((name, each) for name in names for each in records[name].pieces[id].attributes)

    def served_by(self, id: str) -> Sequence[str]:
        return list(self._feeds_of(id)[1:])

    def feeds(self, device: str, attribute: str) -> tuple[str, ...]:
        """A point's equipment, and what serves that."""
        return () if (id := self._id_of(device, attribute)) is None else self._feeds_of(id)

    def upstream(self, id: str) -> tuple[str, ...]:
        """All that serves it, the nearest first."""
        return tuple(_reached(id, self.served_by))[: MAX_UPSTREAM - 1]

    def serves(self, id: str) -> Sequence[str]:
        return sorted(each for each in self._served.get(id, ()) if id in self.served_by(each))

    def link_source(self, id: str) -> str | None:
        return self._links.get(id, Link()).source

    def problems(self) -> Iterator[str]:
        for id, unit in sorted(self._units.items()):
            for name in unit.stated if unit.source == "spreadsheet" else ():
                if name != UNKNOWN and not self._suppliers.named(name, unit):
                    yield f"the inventory says that {name} serves {id}, but no one piece of equipment has that name"
            for each in self._links.get(id, Link()).served_by if unit.stated else ():
                if each not in self.served_by(id):
                    yield f"the inventory says that {each} serves {id}, which closes a circle and is not followed"

    def update(self, earlier: Mapping[str, Record]) -> set[Series]:
        """`earlier` holds the old records of the devices that have changed. Gives all points of the changed pieces."""
        touched, changed = set[str](), set[Series]()
        for name, before in earlier.items():
            after = self._state.records.get(name) or Record("")
            self._remove(name, before)
            self._add(name, after)
            for id in before.pieces.keys() | after.pieces.keys():
                old, new = before.pieces.get(id), after.pieces.get(id)
                attributes = old.attributes if old else []
                if old != new or any(before.meanings.get(each) != after.meanings.get(each) for each in attributes):
                    touched.add(id)
                    changed.update((name, each) for each in attributes if each in after.meanings)
        return changed.union(*map(self.points_of, touched | self._relink(touched)))

    def _id_of(self, device: str, attribute: str) -> str | None:
        if ids := self._ids.get(device):
            return ids.get(attribute)
        if record := self._state.records.get(device):
            for id, piece in record.pieces.items():
                if attribute in piece.attributes:
                    return id
        return None

    def _add(self, name: str, record: Record) -> None:
        for id, piece in record.pieces.items():
            self._shares[id] = (*self._shares.get(id, ()), name)
            if len(record.pieces) > 1 or len(piece.attributes) > MOST_SEARCHED:
                self._ids.setdefault(name, {}).update(dict.fromkeys(piece.attributes, id))

    def _remove(self, name: str, record: Record) -> None:
        self._ids.pop(name, None)
        for id in record.pieces:
            at = (names := self._shares[id]).index(name)
            self._shares[id] = names[:at] + names[at + 1 :]
            if not self._shares[id]:
                del self._shares[id]
                self._feeds.pop(id, None)

    def _relink(self, touched: Collection[str]) -> set[str]:
        """Gives the pieces that are now served by others."""
        telling, taking = list[Unit](), set(self._takers)
        for id in touched:
            old, new = self._units.pop(id, None), self._unit(id)
            if new:
                self._units[id] = new
            if old and new and old.equipment.kind != new.equipment.kind:
                self._feeds.clear()  # another link of a circle may now be the least likely
            for unit, step in ((old, -1), (new, 1)) if old != new else ():
                if unit:
                    self._count(unit, step)
                    telling += [unit] * self._matters_to_others(unit)
        if telling or taking != self._takers.keys():
            before, self._suppliers = self._suppliers, Suppliers(self._units, self._takers)
            touched = {*touched, *self._suppliers.relinked_since(before, telling)}
        return {id for id in touched if self._link(id)}

    def _count(self, unit: Unit, step: int) -> None:
        for key in ((unit.home, medium) for medium in unit.takes - {"air"}):
            self._takers[key] += step
            if not self._takers[key]:
                del self._takers[key]

    def _matters_to_others(self, unit: Unit) -> bool:
        asked = self._suppliers.asked
        is_asked = bool(asked) and not asked.isdisjoint(names_of(unit.equipment))
        return unit.equipment.kind in SUPPLIERS or is_asked or not self._suppliers.knows(unit.stated)

    def _link(self, id: str) -> bool:
        old, new = self._links.pop(id, Link()), self._suppliers.link(self._units[id]) if id in self._units else Link()
        if new.source:
            self._links[id] = _shared_link(new)
        if old == new:
            return False
        self._feeds.clear()
        for supplier in old.served_by:
            self._served[supplier].discard(id)
            if not self._served[supplier]:
                del self._served[supplier]
        for supplier in new.served_by:
            self._served.setdefault(supplier, set()).add(id)
        return True

    def _unit(self, id: str) -> Unit | None:
        records = self._state.records
        if not (shares := [(name, records[name].pieces[id]) for name in sorted(self._shares.get(id, ()))]):
            return None
        pieces = [piece for _, piece in shares]
        meanings = frozenset(
            found for name, piece in shares for each in piece.attributes if (found := records[name].meanings.get(each))
        )
        equipment = min((piece.equipment for piece in pieces), key=lambda each: each.kind in (ROOM, OTHER))
        if equipment.kind in (ROOM, OTHER) and len(pieces) > 1 and (kind := shown_kind(meanings, None)):
            equipment = Equipment(id, kind, equipment.name)
        offered = {supplied_by(kind) for kind in EQUIPMENT_KINDS[equipment.kind].served_by}
        used = {"air", *(_WATERS.get(each.part or "") for each in meanings if each.quantity == "position")}
        stated = sorted({name for piece in pieces for name in piece.served_by})
        source = max(piece.source for piece in pieces)
        return Unit(equipment, pieces[0].home, _shared(frozenset(offered & used)), tuple(stated), source)

    def _feeds_of(self, id: str) -> tuple[str, ...]:
        """The least likely link of a circle is left out, or all that are equally unlikely."""
        if (found := self._feeds.get(id)) is None:
            suppliers = self._links.get(id, Link()).served_by
            found = id, *(each for each in suppliers if not self._closes_circle(id, each))
            if id in self._shares:
                self._feeds[id] = found
        return found

    def _closes_circle(self, id: str, supplier: str) -> bool:
        """Whether links that are no less likely lead from the supplier back to the piece."""
        least = self._likelihood(id, supplier)

        def suppliers(served: str) -> list[str]:
            above = self._links.get(served, Link()).served_by
            return [each for each in above if self._likelihood(served, each) >= least]

        return id in _reached(supplier, suppliers)

    def _likelihood(self, id: str, supplier: str) -> int:
        served, serving = self._units.get(id), self._units.get(supplier)
        return likelihood(served.equipment.kind, serving.equipment.kind) if served and serving else 0


@cache
def _shared(media: frozenset[str]) -> frozenset[str]:
    return media


@lru_cache(1_024)
def _shared_link(link: Link) -> Link:
    return link


def _reached(id: str, suppliers: Callable[[str], Sequence[str]]) -> dict[str, None]:
    """The nearest first."""
    found, waiting = dict[str, None](), [id]
    for each in waiting:
        waiting += (new := [other for other in suppliers(each) if other not in found])
        found |= dict.fromkeys(new)
    return found
