"""The combinations that a profile's few-valued channels have been in."""

import numpy as np

from quadwatch.methods.compiled import compiled
from quadwatch.methods.contract import Array
from quadwatch.methods.profile import layout as at

SETTLED = 1 / 300  # new states per row, below which one more is an anomaly
HIGHEST = 10.0


@compiled
def _code(channel: Array, value: float) -> int:
    distinct = int(channel[at.DISTINCT])
    if value != value or distinct > at.MOST_LEVELS:
        return at.ABSENT
    for level in range(distinct):
        if channel[at.VALUES + level] == value:
            return level
    channel[at.DISTINCT] += 1
    if distinct == at.MOST_LEVELS:
        return at.ABSENT
    channel[at.VALUES + distinct] = value
    return distinct


@compiled
def _find(states: Array, tallies: Array, count: int, codes: Array) -> int:
    """A state that no present channel contradicts, and a normal one if there is one."""
    found = -1
    for slot in range(count):
        for index in range(len(codes)):
            if states[slot, index] != codes[index] and codes[index] != at.ABSENT and states[slot, index] != at.ABSENT:
                break
        else:
            if tallies[slot, at.OWED] <= 0:
                return slot
            found = slot
    return found


@compiled
def judge_state(
    channels: Array, states: Array, tallies: Array, totals: Array, row: Array, young: Array, memory: int
) -> tuple[float, int]:
    """Score the row's state and remember it. Gives the score and the state's slot."""
    codes, present, learning = np.empty(len(row), np.uint8), False, False
    for index in range(len(row)):
        codes[index] = _code(channels[index], row[index])
        if codes[index] != at.ABSENT:
            present, learning = True, learning or young[index]
    if not present:
        return 0.0, -1
    count = int(totals[at.STATES])
    slot = _find(states, tallies, count, codes)
    is_new, surprise = slot < 0, SETTLED / max(totals[at.NOVELTY], SETTLED / HIGHEST)
    if is_new:
        slot = count
        if count == len(states):
            slot = 0
            for other in range(count):
                if tallies[other, at.VISITS] < tallies[slot, at.VISITS]:
                    slot = other
        totals[at.STATES] = max(count, slot + 1)
        tallies[slot, at.VISITS], tallies[slot, at.OWED] = 0, 0 if learning or surprise <= 1 else memory / 8
    for index in range(len(row)):
        if is_new or states[slot, index] == at.ABSENT:
            states[slot, index] = codes[index]
    is_odd = tallies[slot, at.OWED] > 0
    tallies[slot, at.VISITS] += 1
    tallies[slot, at.OWED] -= is_odd
    totals[at.ROWS] += 1
    # The rate leans on the latest rows, since every state is new at first. One odd spell must not unsettle it.
    rate = min(1.0, 4 / min(totals[at.ROWS], 4 * memory))
    totals[at.NOVELTY] += rate * (is_new * (0.25 if is_odd else 1.0) - totals[at.NOVELTY])
    return (surprise if is_odd or (is_new and not learning) else 0.0), slot
