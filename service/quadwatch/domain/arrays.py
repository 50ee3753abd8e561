"""Numeric readings as arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# What is kept of a reading for charts and for training. It is stored, so fields can only be added at the end.
HISTORY = np.dtype(
    [
        ("series", "<u4"),
        *((name, "<f8") for name in ("time", "value")),
        *((name, "<f4") for name in ("slot", "low", "high")),  # the calendar's slot, and the expected band
        *((name, "<f2") for name in ("peers", "neighbours", "joint")),  # the features that other series give
        *((name, "<f2") for name in ("misfit", "tolerance")),  # of its virtual sensor, in ranges; 0 with none
        ("state", "i1"),  # of its equipment
    ]
)


def make_room(array: Array, index: int) -> None:
    if index >= len(array):
        array.resize(index + index // 128 + 64, refcheck=False)  # in place: a copy would double the memory
