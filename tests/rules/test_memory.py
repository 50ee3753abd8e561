"""A window of answers is packed, and must read like one of plain numbers."""

import numpy as np
import pytest

from quadwatch.detect.rules.learners import Memory
from quadwatch.methods.packing import pack, unpack

SLOTS = np.arange(-2, 5)


@pytest.mark.parametrize("width", [1, 31, 32, 33, 168])
def test_a_packed_window_reads_like_a_plain_one(width):
    rng, packed, plain = np.random.default_rng(width), Memory(), Memory()
    for hour in range(400):
        slots = SLOTS if hour % 3 else SLOTS[rng.random(len(SLOTS)) < 0.6]
        answers = rng.choice([0.0, 1.0, np.nan], len(slots))
        for memory in (packed, plain):
            memory.push(slots, answers, width, of_answers=memory is packed)
            memory.drop([1] * (hour == 200))
        packed = unpack(pack(packed), Memory)
        np.testing.assert_array_equal(packed.rows(SLOTS, width), plain.rows(SLOTS, width))
    assert packed.table.nbytes <= len(SLOTS) * (width // 4 + 8)


def test_answers_that_were_stored_at_half_precision_are_kept():
    rows, stored = np.random.default_rng(0).choice([0.0, 1.0, np.nan], (len(SLOTS), 168)), Memory(SLOTS)
    stored.table = rows.astype(np.float16)
    np.testing.assert_array_equal(unpack(pack(stored), Memory).rows(SLOTS, 168), rows)
