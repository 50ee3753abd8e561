"""The inputs that were found for one rule, in arrays. Changes wait beside them, so that each costs little."""

from collections.abc import Collection

import numpy as np

from quadwatch.domain.arrays import Array

Bound = tuple[tuple[int, float, float], ...]  # each input's slot, factor and offset, the subject first
Inputs = tuple[Array, Array, Array]  # the same, with a row for each input and a column for each subject
MANY_CHANGES = 100  # or a sixteenth of the table, if that is more. Each takes ten times the room of a column


class Bindings:
    def __init__(self, inputs: int) -> None:
        self._slots, self._scale_ids = np.zeros((inputs, 0), np.int64), np.zeros((inputs, 0), np.uint16)
        self._ids: dict[tuple[float, float], int] = {}  # a factor and an offset. There are only as many as units
        self._scales = np.zeros((2, 0))  # the same, by id
        self._changes: dict[int, Bound | None] = {}
        self._index: tuple[Array, Array] | None = None
        self.count = 0

    def get(self, subject: int) -> Bound | None:
        if subject in self._changes:
            return self._changes[subject]
        subjects = self._slots[0]
        if not len(subjects) or subject > subjects[-1] or subjects[at := subjects.searchsorted(subject)] != subject:
            return None
        return tuple(zip(self._slots[:, at].tolist(), *self._scales[:, self._scale_ids[:, at]].tolist(), strict=True))

    def put(self, subject: int, bound: Bound | None) -> bool:
        """Whether that is a change."""
        if (before := self.get(subject)) == bound:
            return False
        self._changes[subject], self._index = bound, None
        self.count += bool(bound) - bool(before)
        if len(self._changes) > max(MANY_CHANGES, self.count // 16):
            self.slots()
        return True

    def perhaps_among(self, slots: Array, same_slots: Collection[int]) -> set[int]:
        """All the subjects among these slots, and some that were subjects."""
        subjects = self._slots[0]
        found = slots[subjects[subjects[:-1].searchsorted(slots)] == slots].tolist() if len(subjects) else ()
        return {*found, *self._changes.keys() & same_slots}

    def slots(self) -> Array:
        """A row for each input, in the order of the subjects."""
        if self._changes:
            changed, ids = sorted(self._changes), self._ids
            inputs = (each for bound in filter(None, map(self._changes.get, changed)) for each in bound)
            numbers = [number for each in inputs for number in (each[0], ids.setdefault(each[1:], len(ids)))]
            new = np.array(numbers, np.int64).reshape(-1, len(self._slots), 2).T
            is_kept = ~np.isin(self._slots[0], changed)
            places = self._slots[0][is_kept].searchsorted(new[0, 0])
            tables: tuple[Array, Array] = self._slots, self._scale_ids
            self._slots, self._scale_ids = (
                np.ascontiguousarray(np.insert(old.compress(is_kept, axis=1), places, added, axis=1))
                for old, added in zip(tables, new, strict=True)
            )
            self._scales, self._changes = np.array([*ids]).reshape(-1, 2).T.copy(), {}
        return self._slots

    def table(self, subjects: Array | None = None) -> Inputs:
        """None is all."""
        slots, ids = self.slots(), self._scale_ids
        if subjects is not None:
            at = slots[0].searchsorted(subjects)
            slots, ids = slots.take(at, axis=1), ids.take(at, axis=1)
        factors, offsets = self._scales.take(ids, axis=1)
        return slots, factors, offsets

    def by_input(self) -> tuple[Array, Array]:
        """The slots of all inputs in rising order, and the subject of each."""
        if self._index is None:
            slots = self.slots()
            order = np.argsort(slots, axis=None, kind="stable")
            self._index = slots.ravel()[order], np.tile(slots[0], len(slots))[order]
        return self._index
