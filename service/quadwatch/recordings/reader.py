"""Reads recorded traffic as messages."""

from base64 import b64decode
from collections.abc import Callable, Iterator, Sequence
from datetime import tzinfo
from pathlib import Path

import msgspec

from quadwatch.decoders.stamps import epoch
from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.rows import Message, Rejection


class _Line(msgspec.Struct):
    tst: float | str
    topic: str
    payload: str | None = None
    payload_b64: str | None = None
    retain: bool | int = False


def read(
    paths: Sequence[Path], zone: tzinfo, advance: Callable[[int], None] = lambda _: None
) -> Iterator[Message | Rejection]:
    """`advance` is told how many more bytes have been read."""
    decoder, record = msgspec.json.Decoder(_Line), 0
    for path in paths:
        try:
            file = path.open("rb")
        except OSError as error:
            raise QuadwatchError(f"cannot read {path}: {error.strerror}") from None
        with file:
            while lines := file.readlines(1 << 16):
                advance(sum(map(len, lines)))
                for text in filter(bytes.strip, lines):
                    record += 1
                    try:
                        line = decoder.decode(text)
                        if (time := epoch(line.tst, zone)) is None:
                            raise ValueError("tst is not a time")
                        payload = b64decode(line.payload_b64) if line.payload_b64 else (line.payload or "").encode()
                    except ValueError as error:
                        yield Rejection(0, "", "bad_record", str(error), "", record)
                    else:
                        yield Message(time, line.topic, payload, bool(line.retain), record)
