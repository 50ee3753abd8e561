"""The inputs that were found for one rule, in arrays. Changes wait beside them, so that each costs little."""

from collections.abc import Collection
from itertools import chain

import numpy as np

from quadwatch.domain.arrays import Array

Bound = tuple[tuple[int, float, float], ...]  # each input's slot, factor and offset, the subject first
Inputs = tuple[Array, Array, Array]  # the same, with a row for each input and a column for each subject
MANY_CHANGES = 1_000  # or an eighth of the table, if that is more


class Bindings:
    def __init__(self, inputs: int) -> None:
        self._table: Inputs = np.zeros((inputs, 0), np.int64), np.zeros((inputs, 0)), np.zeros((inputs, 0))
        self._changes: dict[int, Bound | None] = {}
        self._index: tuple[Array, Array] | None = None
        self.count = 0

    def get(self, subject: int) -> Bound | None:
        if subject in self._changes:
            return self._changes[subject]
        subjects = self._table[0][0]
        if not len(subjects) or subject > subjects[-1] or subjects[at := subjects.searchsorted(subject)] != subject:
            return None
        return tuple(zip(*[each[:, at].tolist() for each in self._table], strict=True))

    def put(self, subject: int, bound: Bound | None) -> bool:
        """Whether that is a change."""
        if (before := self.get(subject)) == bound:
            return False
        self._changes[subject], self._index = bound, None
        self.count += bool(bound) - bool(before)
        if len(self._changes) > max(MANY_CHANGES, self.count // 8):
            self.table()
        return True

    def perhaps_among(self, slots: Array, same_slots: Collection[int]) -> set[int]:
        """All the subjects among these slots, and some that were subjects."""
        subjects = self._table[0][0]
        found = slots[subjects[subjects[:-1].searchsorted(slots)] == slots].tolist() if len(subjects) else ()
        return {*found, *self._changes.keys() & same_slots}

    def table(self) -> Inputs:
        """In the order of the subjects."""
        if self._changes:
            changed = sorted(self._changes)
            numbers = chain.from_iterable(chain.from_iterable(filter(None, map(self._changes.get, changed))))
            new = np.fromiter(numbers, float).reshape(-1, len(self._table[0]), 3).T
            is_kept = ~np.isin(self._table[0][0], changed)
            places = self._table[0][0][is_kept].searchsorted(new[0, 0])
            slots, factors, offsets = (
                np.ascontiguousarray(np.insert(old.compress(is_kept, axis=1), places, added, axis=1))
                for old, added in zip(self._table, new, strict=True)
            )
            self._table, self._changes = (slots, factors, offsets), {}
        return self._table

    def by_input(self) -> tuple[Array, Array]:
        """The slots of all inputs in rising order, and the subject of each."""
        if self._index is None:
            slots = self.table()[0]
            order = np.argsort(slots, axis=None, kind="stable")
            self._index = slots.ravel()[order], np.tile(slots[0], len(slots))[order]
        return self._index
