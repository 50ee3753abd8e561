"""Windows of a condition's answers, at two bits each. A row's lowest bits are its latest answer, and 0 is unknown."""

import numpy as np

from quadwatch.domain.arrays import Array

PACKED = np.dtype("<u8")
_BITS, _IN_WORD = 2, 32
_SHIFTS = np.arange(_IN_WORD, dtype=PACKED) * _BITS
_OF_BYTE = np.array([np.nan, 0.0, 1.0, np.nan])[np.arange(256)[:, None] >> np.arange(0, 8, _BITS) & 3]


def packed(rows: Array) -> Array:
    codes = np.pad(_codes(rows), ((0, 0), (0, -rows.shape[1] % _IN_WORD)))
    return np.asarray((codes.reshape(len(rows), codes.shape[1] // _IN_WORD, _IN_WORD) << _SHIFTS).sum(axis=2), PACKED)


def unpacked(words: Array, width: int) -> Array:
    answers: Array = _OF_BYTE.take(words.view(np.uint8), axis=0)
    return answers.reshape(len(words), words.shape[1] * _IN_WORD)[:, :width]


def push(words: Array, answers: Array) -> None:
    """In place. What one row carries into the next is overwritten by that one's answer."""
    cells = words.reshape(-1)
    carried = cells[:-1] >> _SHIFTS[-1]
    cells <<= _BITS
    first = words[:, 0] | _codes(answers)
    cells[1:] |= carried
    words[:, 0] = first


def _codes(answers: Array) -> Array:
    return np.asarray((answers >= 0).view(np.uint8) + (answers > 0), PACKED)
