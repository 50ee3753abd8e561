"""All the pieces of equipment: their points, across devices, and what serves what."""

from collections.abc import Mapping, Sequence

from quadwatch.domain.equipment import Equipment
from quadwatch.domain.meanings import Series
from quadwatch.inventory.pieces import Piece
from quadwatch.inventory.records import Facts, Record


class Plant:
    """An index of the records. It holds nothing that they do not."""

    def __init__(self, state: Facts) -> None:
        self._state = state
        self._shares: dict[str, dict[str, Piece]] = {}  # by id, and device
        self._ids: dict[str, dict[str, str]] = {}  # by device, and attribute
        for name, record in state.records.items():
            self._add(name, record)

    def equipment_of(self, device: str, attribute: str) -> Equipment | None:
        ids = self._ids.get(device)
        return self.equipment(ids[attribute]) if ids and attribute in ids else None

    def equipment(self, id: str) -> Equipment | None:
        shares = self._shares.get(id)
        return shares[min(shares)].equipment if shares else None

    def points_of(self, id: str) -> Sequence[Series]:
        return sorted((name, each) for name, piece in self._shares.get(id, {}).items() for each in piece.attributes)

    def served_by(self, id: str) -> Sequence[str]:
        return ()

    def serves(self, id: str) -> Sequence[str]:
        return ()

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
        return changed.union(*map(self.points_of, touched))

    def _add(self, name: str, record: Record) -> None:
        for id, piece in record.pieces.items():
            self._shares.setdefault(id, {})[name] = piece
            self._ids.setdefault(name, {}).update(dict.fromkeys(piece.attributes, id))

    def _remove(self, name: str, record: Record) -> None:
        self._ids.pop(name, None)
        for id in record.pieces:
            del self._shares[id][name]
            if not self._shares[id]:
                del self._shares[id]
