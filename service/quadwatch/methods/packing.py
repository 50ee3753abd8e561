"""Plain data with numpy arrays in it, to and from bytes. Nothing that is read can run code."""

from typing import Any

import numpy as np
from msgspec import msgpack


def pack(data: object) -> bytes:
    return msgpack.encode(data, enc_hook=lambda array: (array.dtype.str, array.shape, array.tobytes()))


def unpack(data: bytes, kind: Any) -> Any:
    return msgpack.decode(data, type=kind, dec_hook=lambda _, raw: np.frombuffer(raw[2], raw[0]).reshape(raw[1]).copy())
