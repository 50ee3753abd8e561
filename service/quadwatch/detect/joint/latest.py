"""The latest reading of every channel, and whether it still counts."""

import numpy as np

from quadwatch.domain.arrays import Array
from quadwatch.domain.times import DAY, HOUR
from quadwatch.methods.compiled import compiled

VALUE, HEARD, TAKEN_VALUE, TAKEN_HEARD, BORN, PACE, CLIMB, PAUSED = range(8)
FIELDS = 8

LONGEST_CLIMB = 300  # rises with no fall between them: a counter, whose value only tells its age
ON_CHANGE = 2 * HOUR  # with a slower pace, silence may well mean "no change"
LARGEST = 1e15


@compiled
def take(table: Array, slots: Array, now: float, interval: float, row: Array) -> int:
    """Fill the row, with NaN for what is stale or paused, or has not yet gone down. Gives how many are left.

    A channel's pace is the mean of its gaps weighted by their length, so that a switch which reports only changes
    keeps its value through the night, while a sensor with a steady beat is stale after three missed beats.
    """
    present = 0
    for index in range(len(slots)):
        channel = table[slots[index]]
        value, heard = channel[VALUE], channel[HEARD]
        if heard > channel[TAKEN_HEARD]:
            gap = heard - channel[TAKEN_HEARD]
            weight = min(1.0, gap / min(heard - channel[BORN], 7 * DAY))
            channel[PACE] += weight * (min(gap, 8 * (channel[PACE] + interval)) - channel[PACE])  # an outage is no pace
            if value != channel[TAKEN_VALUE]:
                channel[CLIMB] = channel[CLIMB] + 1 if value > channel[TAKEN_VALUE] else 0
            channel[TAKEN_VALUE], channel[TAKEN_HEARD] = value, heard
        counts = now - heard <= 3 * channel[PACE] + interval and channel[CLIMB] < LONGEST_CLIMB and not channel[PAUSED]
        row[index] = min(max(value, -LARGEST), LARGEST) if counts else np.nan
        present += counts
    return present
