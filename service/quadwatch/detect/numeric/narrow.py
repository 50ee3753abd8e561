"""Numbers in fewer bits, for the long arrays that every series keeps."""

from math import sqrt
from typing import Any

import numpy as np

from quadwatch.methods.compiled import subroutine


@subroutine
def to_half(value: float) -> Any:
    """The upper half of a single-precision number, rounded: the same range, to within 0.4%."""
    return np.uint16((np.float32(value).view(np.uint32) + 0x8000) >> 16)


@subroutine
def from_half(half: int) -> Any:
    return np.uint32(half << 16).view(np.float32)


@subroutine
def to_byte(value: float, reach: float) -> int:
    """For a value within `reach` of zero. The steps are finest near zero, so one wild value spoils no others."""
    size = round(127 * sqrt(min(abs(value) / reach, 1.0))) if reach else 0
    return size if value > 0 else -size


@subroutine
def from_byte(byte: int, reach: float) -> float:
    return float(byte / 127 * abs(byte / 127) * reach)
