"""The pipeline's state at one position of the log."""

from collections.abc import Iterator
from zlib import crc32

import numpy as np

from quadwatch.detectors.numeric.layout import Table
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.store.database import Database, fact, set_fact

PIECE = 1 << 22


class Unusable(Exception):
    """The checkpoint is damaged, or from a version that kept other state."""


def position(db: Database) -> int:
    return int(fact(db, "checkpoint") or 0)


def save(db: Database, pipeline: Pipeline, at: int) -> None:
    db.execute("DELETE FROM state")
    for name, part in pipeline.parts.items():
        _write(db, name, str(part.version), memoryview(part.dump()))
    for name, array in pipeline.bank.arrays().items():
        _write(db, name, _stamp(array), array.view(np.uint8).data)
    set_fact(db, "checkpoint", at)


def restore(db: Database, pipeline: Pipeline) -> None:
    """A part that the checkpoint lacks is new, and starts empty."""
    try:
        for name, part in pipeline.parts.items():
            if data := b"".join(_read(db, name, str(part.version))):
                part.load(data)
        for name, array in pipeline.bank.arrays().items():
            target, filled = array.view(np.uint8), 0
            for piece in _read(db, name, _stamp(array)):
                target[filled : filled + len(piece)] = np.frombuffer(piece, np.uint8)
                filled += len(piece)
            if filled != len(target):
                raise Unusable(f"{name} is incomplete")
    except ValueError as error:
        raise Unusable(str(error)) from error


def _stamp(array: Table) -> str:
    return f"{crc32(str(array.dtype.descr).encode()):x}"


def _write(db: Database, name: str, stamp: str, data: memoryview) -> None:
    for start in range(0, len(data), PIECE):
        piece = data[start : start + PIECE]
        db.execute("INSERT INTO state VALUES (?, ?, ?, ?, ?)", (name, start // PIECE, stamp, crc32(piece), piece))


def _read(db: Database, name: str, stamp: str) -> Iterator[bytes]:
    for stored_stamp, checksum, data in db.execute(
        "SELECT stamp, checksum, data FROM state WHERE part = ? ORDER BY piece", (name,)
    ):
        if stored_stamp != stamp:
            raise Unusable(f"{name} is from another version")
        if not isinstance(data, bytes) or crc32(data) != checksum:
            raise Unusable(f"{name} is damaged")
        yield data
