"""A Bloom filter of names: it may take a name for one of its own, about once in 150, and never misses one."""

from collections.abc import Collection
from zlib import crc32

import numpy as np

BITS_PER_NAME = 12
_MULTIPLIERS = (2654435761, 2246822519, 3266489917, 668265263)  # odd and well mixed; each gives a name one bit


def digest(name: str) -> int:
    return crc32(name.encode())


def of(names: Collection[str]) -> bytes:
    bits = np.zeros(8 * (len(names) * BITS_PER_NAME // 8 + 8), np.bool_)
    digests = np.fromiter(map(crc32, map(str.encode, names)), np.uint64, len(names))
    for multiplier in _MULTIPLIERS:
        bits[(digests * multiplier >> 24) % len(bits)] = True
    return np.packbits(bits, bitorder="little").tobytes()


def may_hold(bloom: bytes, digested: int) -> bool:
    for multiplier in _MULTIPLIERS:
        byte, bit = divmod((digested * multiplier >> 24) % (8 * len(bloom)), 8)
        if not bloom[byte] >> bit & 1:
            return False
    return True
