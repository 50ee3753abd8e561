"""Fuzzy ART (Carpenter, Grossberg and Rosen, 1991), with fast commit and slow recode.

For an input I, the categories w are tried in falling order of |I ∧ w| / (alpha + |w|), and the first with
|I ∧ w| / |I| >= vigilance learns: w <- rate (I ∧ w) + (1 - rate) w. If none passes, I becomes a category.
NaN is a missing input, and counts neither way. A full network reuses the category that was least lately matched.
"""

from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct

from quadwatch.domain.arrays import Array
from quadwatch.methods.compiled import compiled, subroutine

ALPHA = 0.001


class Match(NamedTuple):
    category: int  # never given twice by one network
    is_new: bool
    mismatch: float  # 1 - the best |I ∧ w| / |I|, so above 1 - vigilance for a new category
    culprit: int  # for a new category, the input that fits the nearest old one worst


@subroutine
def _choose(overlaps: Array, sizes: Array, vigilance: float) -> tuple[int, float, int]:
    """From I ∧ w and w by category and input: the category that resonates or -1, the mismatch and the culprit."""
    chosen, best_choice, best_match, culprit = -1, -1.0, -np.inf, -1
    for slot in range(len(overlaps)):
        overlap, size, count, worst = 0.0, 0.0, 0, -1
        for index in range(overlaps.shape[1]):
            if not np.isnan(overlaps[slot, index]):
                overlap, size, count = overlap + overlaps[slot, index], size + sizes[slot, index], count + 1
                if worst < 0 or overlaps[slot, index] < overlaps[slot, worst]:
                    worst = index
        match = overlap / count if count else 1.0
        if match >= vigilance and overlap / (ALPHA + size) > best_choice:
            chosen, best_choice = slot, overlap / (ALPHA + size)
        if match > best_match:
            best_match, culprit = match, worst
    return chosen, 1 - best_match if len(overlaps) else 0.0, culprit


@compiled
def _see_box(pairs: Array, row: Array, spans: Array, vigilance: float, rate: float) -> tuple[int, float, int]:
    overlaps, sizes = np.full((len(pairs), len(row)), np.nan), np.empty((len(pairs), len(row)))
    for slot in range(len(pairs)):
        for index in range(len(row)):
            low, high, value = pairs[slot, 0, index], pairs[slot, 1, index], row[index]
            if not np.isnan(low + value):
                overlaps[slot, index] = 1 - (max(high, value) - min(low, value)) / spans[index]
                sizes[slot, index] = 1 - (high - low) / spans[index]
    slot, mismatch, culprit = _choose(overlaps, sizes, vigilance)
    for index in range(len(row) if slot >= 0 else 0):
        low, high, value = pairs[slot, 0, index], pairs[slot, 1, index], row[index]
        if np.isnan(low):
            pairs[slot, 0, index] = pairs[slot, 1, index] = value
        elif value < low:
            pairs[slot, 0, index] += rate * (value - low)
        elif value > high:
            pairs[slot, 1, index] += rate * (value - high)
    return slot, mismatch, culprit


@compiled
def _see_head(pairs: Array, categories: Array, vigilance: float, rate: float) -> tuple[int, float, int]:
    overlaps, sizes = np.full((len(pairs), len(categories)), np.nan), np.empty((len(pairs), len(categories)))
    for slot in range(len(pairs)):
        for index in range(len(categories)):
            sizes[slot, index] = pairs[slot, 1, index]
            if not np.isnan(categories[index]):
                overlaps[slot, index] = sizes[slot, index] * (pairs[slot, 0, index] == categories[index])
    slot, mismatch, culprit = _choose(overlaps, sizes, vigilance)
    for index in range(len(categories) if slot >= 0 else 0):
        if np.isnan(categories[index]):
            continue
        if np.isnan(pairs[slot, 0, index]):
            pairs[slot, 0, index], pairs[slot, 1, index] = categories[index], 1.0
        elif pairs[slot, 0, index] != categories[index]:
            pairs[slot, 1, index] *= 1 - rate
    return slot, mismatch, culprit


class _Network(Struct, array_like=True):
    """Each category has two numbers for each input; what they mean is up to the subclass."""

    most: int
    pairs: np.ndarray
    names: list[int] = []
    used: list[int] = []
    seen: int = 0

    @classmethod
    def empty(cls, width: int, most: int) -> Self:
        return cls(most, np.zeros((0, 2, width)))

    def rearrange(self, sources: Array) -> None:
        """Take other inputs: for each, its place until now, or -1 for a new one."""
        unknown = np.full((len(self.pairs), 2, 1), np.nan)
        self.pairs = np.concatenate([self.pairs, unknown], axis=2).take(sources, axis=2)

    def forget(self) -> None:
        self.pairs, self.names, self.used = self.pairs[:0], [], []

    def _keep(self, slot: int, mismatch: float, culprit: int, first: Array, second: Array) -> Match:
        """Note the category that resonated, or commit a new one with these pairs."""
        self.seen += 1
        if slot >= 0:
            self.used[slot] = self.seen
            return Match(self.names[slot], False, mismatch, -1)
        slot = len(self.names) if len(self.names) < self.most else int(np.argmin(self.used))
        self.pairs = np.concatenate([self.pairs[:slot], [[first, second]], self.pairs[slot + 1 :]])
        self.names[slot : slot + 1], self.used[slot : slot + 1] = [self.seen], [self.seen]
        return Match(self.seen, True, mismatch, culprit)


class FuzzyART(_Network):
    """Over readings. A complement-coded category is a box; it is kept as its corners, in the readings' own units.

    So the range that scales the readings can grow without spoiling the categories, and a reading outside that
    range, which clipping would hide, matches less the further out it is.
    """

    def see(self, row: Array, spans: Array, vigilance: float, rate: float) -> Match:
        """`spans` has the width of each reading's range before this row, and is positive."""
        return self._keep(*_see_box(self.pairs, row, spans, vigilance, rate), row, row)

    def mismatch(self, row: Array, spans: Array) -> float:
        """Without learning."""
        return _see_box(self.pairs, row, spans, np.inf, 0.0)[1]


class HeadART(_Network):
    """Over members' categories, each one-hot since their numbers have no order.

    Weights only fall, so a category has at most one non-zero weight for each member: a pair holds where and how much.
    """

    def see(self, categories: Array, vigilance: float, rate: float) -> Match:
        return self._keep(*_see_head(self.pairs, categories, vigilance, rate), categories, categories * 0 + 1)


class Ranges(Struct, array_like=True):
    """The lowest and highest of each reading so far, and the width when it last doubled."""

    bounds: np.ndarray

    @classmethod
    def empty(cls, width: int) -> Self:
        return cls(np.full((3, width), np.nan))

    def rearrange(self, sources: Array) -> None:
        self.bounds = np.column_stack([self.bounds, np.full(3, np.nan)]).take(sources, axis=1)

    def take_in(self, row: Array) -> tuple[Array, list[int]]:
        """The widths before this row, and the readings whose range has now doubled."""
        spans, doubled = np.empty(len(row)), np.zeros(len(row), bool)
        return spans, np.flatnonzero(doubled).tolist() if _widen(self.bounds, row, spans, doubled) else []


@compiled
def _widen(bounds: Array, row: Array, spans: Array, doubled: Array) -> bool:
    for index in range(len(row)):
        before = bounds[1, index] - bounds[0, index]
        bounds[0, index], bounds[1, index] = (
            np.fmin(bounds[0, index], row[index]),
            np.fmax(bounds[1, index], row[index]),
        )
        after = bounds[1, index] - bounds[0, index]
        spans[index] = before if before > 0 else after if after > 0 else 1.0  # a first change is the whole range
        if after > 2 * np.fmax(bounds[2, index], 0.0):
            doubled[index], bounds[2, index] = True, after
    return bool(doubled.any())


class ARTModel:
    """One network over a table. Judged rows teach it nothing, so a new state stays anomalous while it lasts."""

    def __init__(self, vigilance: float, rate: float) -> None:
        self._vigilance, self._rate, self.threshold = vigilance, rate, 1 - vigilance

    def fit(self, rows: Array) -> Self:
        widths = np.fmax.reduce(rows) - np.fmin.reduce(rows)
        self._network, self._spans = FuzzyART.empty(rows.shape[1], most=256), np.where(widths > 0, widths, 1.0)
        for row in np.ascontiguousarray(rows):
            self._network.see(row, self._spans, self._vigilance, self._rate)
        return self

    def score(self, rows: Array) -> Array:
        return np.array([self._network.mismatch(row, self._spans) for row in np.ascontiguousarray(rows)])
