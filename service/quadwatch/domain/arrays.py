"""Numeric readings as arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# What is kept of a reading for charts and for training. It is stored, so a change needs a migration.
HISTORY = np.dtype(
    [
        ("series", "<u4"),
        *((name, "<f8") for name in ("time", "value")),
        *((name, "<f4") for name in ("slot", "low", "high")),  # the calendar's slot, and the expected band
        *((name, "<f2") for name in ("peers", "neighbours", "joint")),  # the features that other series give
    ]
)
