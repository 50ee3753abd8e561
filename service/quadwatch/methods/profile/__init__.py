"""The default model of readings taken together. It learns as it goes, and judges each row before it learns from it.

It asks three things. Is a reading far from its own level? Is it far from what the two readings that best predict it
imply? Are the readings that take only a few values in a state not seen before? Each answer is a multiple of its
limit, so above 1 is an anomaly. NaN is a missing reading, and is left out of all three.
"""

from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct

from quadwatch.domain.arrays import Array
from quadwatch.methods.profile import kernel, layout

FIRST_SLOTS = 8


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
    score: float  # the highest of the first three


class Arrays(NamedTuple):
    channels: Array
    covariance: Array
    states: Array
    tallies: Array
    totals: Array


class Profile(Struct, array_like=True, gc=False):
    """Its arrays share one buffer, which grows with the states seen: a site has a profile for every zone."""

    width: int
    slots: int  # for states
    most_states: int
    buffer: bytearray

    @classmethod
    def empty(cls, width: int, most_states: int, slots: int = FIRST_SLOTS) -> Self:
        slots = min(slots, most_states)
        profile = cls(width, slots, most_states, bytearray(kernel.buffer_size(width, slots)))
        profile.arrays().states[:] = layout.ABSENT
        return profile

    def arrays(self) -> Arrays:
        return Arrays._make(kernel.split(np.frombuffer(self.buffer, np.uint8), self.width, self.slots))

    def see(self, row: Array, warm_up: int) -> Judgement:
        """A channel's first `warm_up` rows are taken as normal."""
        found, state_count = kernel.see(np.frombuffer(self.buffer, np.uint8), self.slots, row, warm_up)
        if state_count == self.slots < self.most_states:
            grown = self.rearranged(np.arange(self.width), 2 * self.slots)
            self.slots, self.buffer = grown.slots, grown.buffer
        return tuple.__new__(Judgement, found)  # far quicker than its constructor

    def rearranged(self, sources: Array, slots: int = 0) -> Self:
        """With other channels: for each, its place until now, or -1 for a new one."""
        profile, kept = self.empty(len(sources), self.most_states, slots or self.slots), np.flatnonzero(sources >= 0)
        new, own, old = profile.arrays(), self.arrays(), sources[kept]
        new.channels[kept], new.states[: self.slots, kept] = own.channels[old], own.states[:, old]
        new.covariance[np.ix_(kept, kept)] = own.covariance[np.ix_(old, old)]
        new.tallies[: self.slots], new.totals[:] = own.tallies, own.totals
        return profile

    def age(self) -> int:
        return int(self.arrays().channels[:, layout.AGE].max())

    def spread(self, channel: int) -> float:
        return float(np.sqrt(self.arrays().covariance[channel, channel]))

    def visits(self, slot: int) -> int:
        return int(self.arrays().tallies[slot, layout.VISITS])

    def clash(self, slot: int) -> list[int]:
        """The channels that make a state new, or none if one of its values is rare by itself.

        The first sets it apart from the nearest known state. The others are the fewest, picked greedily, that rule
        out every known state with that value.
        """
        channels, _, states, tallies, _ = self.arrays()
        visits = tallies[:, layout.VISITS]
        known = (visits > 0) & (tallies[:, layout.OWED] <= 0)
        state, others, visits = states[slot], states[known], visits[known]
        differs = (others != state) & (others != layout.ABSENT) & (state != layout.ABSENT)
        differs &= channels[:, layout.DISTINCT] <= layout.MAX_LEVELS
        if not len(others) or (visits @ differs).max() > (1 - layout.COMMON) * visits.sum():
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
