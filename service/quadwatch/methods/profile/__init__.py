"""The default model of readings taken together. It learns as it goes, and judges each row before it learns from it.

It asks three things. Is a reading far from its own level? Is it far from what the two readings that best predict it
imply? Are the readings that take only a few values in a state not seen before? Each answer is a multiple of its
limit, so above 1 is an anomaly. NaN is a missing reading, and is left out of all three.
"""

from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct

from quadwatch.methods.contract import Array
from quadwatch.methods.profile import kernel
from quadwatch.methods.profile import layout as at


class Judgement(NamedTuple):
    level: float
    relation: float
    state: float
    channel: int  # the one furthest from what its partners imply
    partner: int  # or -1
    second_partner: int
    expected: float
    margin: float
    slot: int  # of the state, or -1

    @property
    def score(self) -> float:
        return max(self.level, self.relation, self.state)


class Profile(Struct, array_like=True):
    channels: np.ndarray
    covariance: np.ndarray
    states: np.ndarray
    tallies: np.ndarray
    totals: np.ndarray

    @classmethod
    def empty(cls, width: int, most_states: int) -> Self:
        return cls(
            np.zeros((width, at.CHANNEL_FIELDS)),
            np.zeros((width, width), np.float32),
            np.full((most_states, width), at.ABSENT, np.uint8),
            np.zeros((most_states, at.TALLY_FIELDS), np.float32),
            np.zeros(at.TOTAL_FIELDS),
        )

    def see(self, row: Array, warm_up: int) -> Judgement:
        """A channel's first `warm_up` rows are taken as normal."""
        return Judgement._make(
            kernel.step(self.channels, self.covariance, self.states, self.tallies, self.totals, row, warm_up)
        )

    def rearranged(self, sources: Array) -> Self:
        """With other channels: for each, its place until now, or -1 for a new one."""
        new, kept = self.empty(len(sources), len(self.states)), np.flatnonzero(sources >= 0)
        old = sources[kept]
        new.channels[kept], new.states[:, kept] = self.channels[old], self.states[:, old]
        new.covariance[np.ix_(kept, kept)] = self.covariance[np.ix_(old, old)]
        new.tallies, new.totals = self.tallies, self.totals
        return new

    def age(self) -> int:
        return int(self.channels[:, at.AGE].max())

    def spread(self, channel: int) -> float:
        return float(np.sqrt(self.covariance[channel, channel]))

    def visits(self, slot: int) -> int:
        return int(self.tallies[slot, at.VISITS])

    def clash(self, slot: int) -> list[int]:
        """The channels that make a state new, or none if one of its values is rare by itself.

        The first sets it apart from the nearest known state. The others are the fewest, picked greedily, that rule
        out every known state with that value.
        """
        visits = self.tallies[:, at.VISITS]
        known = (visits > 0) & (self.tallies[:, at.OWED] <= 0)
        state, others, visits = self.states[slot], self.states[known], visits[known]
        differs = (others != state) & (others != at.ABSENT) & (state != at.ABSENT)
        differs &= self.channels[:, at.DISTINCT] <= at.MOST_LEVELS
        if not len(others) or (visits @ differs).max() > (1 - at.COMMON) * visits.sum():
            return []
        chosen = [int(differs[differs.sum(axis=1).argmin()].argmax())]
        while (differs := differs[~differs[:, chosen[-1]]]).any():
            chosen.append(int(differs.sum(axis=0).argmax()))
        return chosen


class ProfileModel:
    """A profile over a table: the training rows are its warm-up."""

    threshold = 1.0

    def fit(self, rows: Array) -> Self:
        self._profile, self._warm_up = Profile.empty(rows.shape[1], most_states=1024), len(rows)
        self.score(rows)
        return self

    def score(self, rows: Array) -> Array:
        see, warm_up = self._profile.see, self._warm_up
        return np.array([see(row, warm_up).score for row in np.ascontiguousarray(rows, float)])
