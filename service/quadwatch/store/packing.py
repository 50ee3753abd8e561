"""Compression with a checksum, so that damage is noticed instead of read."""

import zstandard


class Damaged(ValueError):
    pass


def pack(data: bytes | memoryview, level: int = 1) -> bytes:
    return zstandard.ZstdCompressor(level, write_checksum=True).compress(data)


def unpack(data: bytes) -> bytes:
    # A stream, because a damaged header may claim any size.
    stream = zstandard.ZstdDecompressor().decompressobj()
    try:
        unpacked = stream.decompress(data)
    except (zstandard.ZstdError, TypeError) as error:
        raise Damaged("its bytes are damaged") from error
    if not stream.eof:
        raise Damaged("it is cut short")
    return unpacked
