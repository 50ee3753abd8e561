"""The combinations that a profile's few-valued channels have been in."""

import numpy as np

from quadwatch.domain.arrays import Array
from quadwatch.methods.compiled import subroutine
from quadwatch.methods.profile import layout

SETTLED = 1 / 300  # new states per row, below which one more is an anomaly
HIGHEST = 10.0


@subroutine
def _code(channel: Array, value: float) -> int:
    distinct = int(channel[layout.DISTINCT])
    if value != value or distinct > layout.MAX_LEVELS:
        return layout.ABSENT
    for level in range(distinct):
        if channel[layout.VALUES + level] == value:
            return level
    channel[layout.DISTINCT] += 1
    if distinct == layout.MAX_LEVELS:
        return layout.ABSENT
    channel[layout.VALUES + distinct] = value
    return distinct


@subroutine
def _find(states: Array, tallies: Array, count: int, codes: Array) -> int:
    """A state that no present channel contradicts, and a normal one if there is one."""
    found = -1
    for slot in range(count):
        for index in range(len(codes)):
            if (
                states[slot, index] != codes[index]
                and codes[index] != layout.ABSENT
                and states[slot, index] != layout.ABSENT
            ):
                break
        else:
            if tallies[slot, layout.OWED] <= 0:
                return slot
            found = slot
    return found


@subroutine
def judge_state(
    channels: Array, states: Array, tallies: Array, totals: Array, row: Array, young: Array, memory: int
) -> tuple[float, int]:
    """Score the row's state and remember it. Gives the score and the state's slot."""
    codes, present, learning = np.empty(len(row), np.uint8), False, False
    for index in range(len(row)):
        codes[index] = _code(channels[index], row[index])
        if codes[index] != layout.ABSENT:
            present, learning = True, learning or young[index]
    if not present:
        return 0.0, -1
    count = int(totals[layout.STATES])
    slot = _find(states, tallies, count, codes)
    is_new, surprise = slot < 0, SETTLED / max(totals[layout.NOVELTY], SETTLED / HIGHEST)
    if is_new:
        slot = count
        if count == len(states):
            slot = 0
            for other in range(count):
                if tallies[other, layout.VISITS] < tallies[slot, layout.VISITS]:
                    slot = other
        totals[layout.STATES] = max(count, slot + 1)
        tallies[slot, layout.VISITS], tallies[slot, layout.OWED] = 0, 0 if learning or surprise <= 1 else memory / 8
    for index in range(len(row)):
        if is_new or states[slot, index] == layout.ABSENT:
            states[slot, index] = codes[index]
    is_odd = tallies[slot, layout.OWED] > 0
    tallies[slot, layout.VISITS] += 1
    tallies[slot, layout.OWED] -= is_odd
    totals[layout.ROWS] += 1
    # The rate leans on the latest rows, since every state is new at first. One odd episode must not unsettle it.
    rate = min(1.0, 4 / min(totals[layout.ROWS], 4 * memory))
    totals[layout.NOVELTY] += rate * (is_new * (0.25 if is_odd else 1.0) - totals[layout.NOVELTY])
    return (surprise if is_odd or (is_new and not learning) else 0.0), slot
