"""Fuzzy ART (Carpenter, Grossberg and Rosen, 1991), with fast commit and slow recode.

For an input I, the categories w are tried in falling order of |I ∧ w| / (alpha + |w|), and the first with
|I ∧ w| / |I| >= vigilance learns: w <- rate (I ∧ w) + (1 - rate) w. If none passes, I becomes a category.
NaN is a missing input, and counts neither way. A full network reuses the category that was least lately matched.
"""

from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct

from quadwatch.methods.contract import Array

ALPHA = 0.001


class Match(NamedTuple):
    category: int  # never given twice by one network
    is_new: bool
    mismatch: float  # 1 - the best |I ∧ w| / |I|, so above 1 - vigilance for a new category
    culprit: int  # for a new category, the input that fits the nearest old one worst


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
        self.pairs = np.concatenate([self.pairs, unknown], axis=2)[:, :, sources]

    def forget(self) -> None:
        self.pairs, self.names, self.used = self.pairs[:0], [], []

    def _resonate(self, overlaps: Array, sizes: Array, fresh: Array, vigilance: float) -> tuple[int, Match]:
        """`overlaps` and `sizes` are I ∧ w and w by category and input, and NaN where either is unknown."""
        self.seen += 1
        known = overlaps == overlaps
        overlap, count = overlaps.sum(axis=1, where=known), known.sum(axis=1)
        matches = np.divide(overlap, count, out=np.ones(len(count)), where=count > 0)
        passed = matches >= vigilance
        if passed.any():
            slot = int(np.where(passed, overlap / (ALPHA + sizes.sum(axis=1, where=known)), -1).argmax())
            self.used[slot] = self.seen
            np.copyto(self.pairs[slot], fresh, where=np.isnan(self.pairs[slot]))
            return slot, Match(self.names[slot], False, float(1 - matches.max()), -1)
        mismatch, culprit = 0.0, -1
        if len(matches):
            mismatch, culprit = float(1 - matches.max()), int(np.nanargmin(overlaps[matches.argmax()]))
        slot = len(self.names) if len(self.names) < self.most else int(np.argmin(self.used))
        self.pairs = np.concatenate([self.pairs[:slot], fresh[None], self.pairs[slot + 1 :]])
        self.names[slot : slot + 1], self.used[slot : slot + 1] = [self.seen], [self.seen]
        return slot, Match(self.seen, True, mismatch, culprit)


class FuzzyART(_Network):
    """Over readings. A complement-coded category is a box; it is kept as its corners, in the readings' own units.

    So the range that scales the readings can grow without spoiling the categories, and a reading outside that
    range, which clipping would hide, matches less the further out it is.
    """

    def see(self, row: Array, spans: Array, vigilance: float, rate: float) -> Match:
        """`spans` has the width of each reading's range before this row, and is positive."""
        low, high = self.pairs[:, 0], self.pairs[:, 1]
        overlaps = 1 - (np.maximum(high, row) - np.minimum(low, row)) / spans
        slot, match = self._resonate(overlaps, 1 - (high - low) / spans, np.array([row, row]), vigilance)
        box = self.pairs[slot]
        box += rate * (np.array([np.fmin(box[0], row), np.fmax(box[1], row)]) - box)
        return match


class HeadART(_Network):
    """Over members' categories, each one-hot since their numbers have no order.

    Weights only fall, so a category has at most one non-zero weight for each member: a pair holds where and how much.
    """

    def see(self, categories: Array, vigilance: float, rate: float) -> Match:
        theirs, weights = self.pairs[:, 0], self.pairs[:, 1]
        overlaps = np.where(np.isnan(categories), np.nan, weights * (theirs == categories))
        slot, match = self._resonate(overlaps, weights, np.array([categories, categories * 0 + 1]), vigilance)
        self.pairs[slot, 1, np.abs(self.pairs[slot, 0] - categories) > 0] *= 1 - rate
        return match


class Ranges(Struct, array_like=True):
    """The lowest and highest of each reading so far, and the width when it last doubled."""

    bounds: np.ndarray

    @classmethod
    def empty(cls, width: int) -> Self:
        return cls(np.full((3, width), np.nan))

    def rearrange(self, sources: Array) -> None:
        self.bounds = np.column_stack([self.bounds, np.full(3, np.nan)])[:, sources]

    def spans(self, row: Array) -> Array:
        """The widths before this row, which is then taken in. A reading's first change counts as its whole range."""
        before = self.bounds[1] - self.bounds[0]
        self.bounds[:2] = np.fmin(self.bounds[0], row), np.fmax(self.bounds[1], row)
        after = self.bounds[1] - self.bounds[0]
        return np.where(before > 0, before, np.where(after > 0, after, 1.0))

    def doubled(self) -> Array:
        """Which ranges have doubled since this last said so."""
        widths = self.bounds[1] - self.bounds[0]
        doubled: Array = widths > 2 * np.fmax(self.bounds[2], 0)
        self.bounds[2, doubled] = widths[doubled]
        return doubled
