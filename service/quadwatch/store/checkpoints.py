"""The pipeline's state at one position of the log: a file, and a row that says it is complete.

The file is one zstd frame with a checksum. For each part it holds a line of JSON (name, stamp, size), then the bytes.
"""

import io
import os
from ast import literal_eval
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
import zstandard
from msgspec import MsgspecError, json
from numpy.lib.format import descr_to_dtype

from quadwatch.domain.arrays import Array
from quadwatch.domain.parts import Part
from quadwatch.store.database import Database, folder_of

if TYPE_CHECKING:  # a backup should not wait for the detectors to be imported
    from quadwatch.detect.numeric.bank import Bank
    from quadwatch.pipeline.pipeline import Pipeline

KEPT = 2  # the older one stands in if the newer is damaged
_LEVEL = -50  # little more than the removal of zeros: a large site pays for each checkpoint in CPU
_PIECE = 1 << 16
_RECORDS_AT_ONCE = 4_096
_END = b"end\n"


class Unusable(Exception):
    """The checkpoint is damaged, or from a version that kept other state."""


def positions(db: Database) -> list[int]:
    """Newest first."""
    return [at for (at,) in db.execute("SELECT position FROM checkpoints ORDER BY position DESC")]


def position(db: Database) -> int:
    return next(iter(positions(db)), 0)


def path(folder: Path, at: int) -> Path:
    return folder / f"state-{at}"


def files(folder: Path) -> list[Path]:
    return [file for file in folder.glob("state-*") if file.name.removeprefix("state-").isdigit()]


def write(file: BinaryIO, pipeline: "Pipeline", also: Sequence[Part[Any]] = ()) -> None:
    parts = ((part.name, str(part.version), part.dump()) for part in (*pipeline.parts.values(), *also))
    arrays = ((name, _stamp(array), array.view(np.uint8).data) for name, array in pipeline.bank.arrays().items())
    write_sections(file, chain(parts, arrays))


def write_sections(file: BinaryIO, contents: Iterable[tuple[str, str, bytes | memoryview]]) -> None:
    """Each with its name and its stamp."""
    with zstandard.ZstdCompressor(_LEVEL, write_checksum=True).stream_writer(file, closefd=False) as stream:
        for name, stamp, data in contents:
            stream.write(json.encode((name, stamp, len(data))) + b"\n")
            stream.write(data)
        stream.write(_END)
    file.flush()
    os.fsync(file.fileno())


def register(db: Database, at: int) -> None:
    """Declare the file complete, with all the history written so far."""
    db.execute("INSERT OR REPLACE INTO checkpoints VALUES (?, (SELECT coalesce(max(id), 0) FROM history))", (at,))
    for old in positions(db)[KEPT:]:
        forget(db, old)


def forget(db: Database, at: int) -> None:
    db.execute("DELETE FROM checkpoints WHERE position = ?", (at,))


def leftovers(db: Database) -> list[Path]:
    """Files that are replaced, or were never finished."""
    folder = folder_of(db)
    return sorted(set(files(folder)) - {path(folder, at) for at in positions(db)})


@dataclass(frozen=True)
class Section:
    """One part or array of a file that is being read. It can be read once, and only until the next is taken."""

    name: str
    stamp: str  # a part's version, or an array's fields
    size: int
    stream: "io.BufferedReader[Any]"

    def read(self) -> bytes:
        return self.stream.read(self.size)

    def records(self) -> Iterator[tuple[int, Array]]:
        """An array in pieces, each with its first index. All at once would double the memory."""
        fields = descr_to_dtype(literal_eval(self.stamp))
        count = self.size // fields.itemsize
        for start in range(0, count, _RECORDS_AT_ONCE):
            yield start, np.frombuffer(self.stream.read(min(_RECORDS_AT_ONCE, count - start) * fields.itemsize), fields)


def sections(source: Path) -> Iterator[Section]:
    try:
        with source.open("rb") as file:
            _verify(file)
            file.seek(0)
            stream = io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(file))
            while (line := stream.readline(_PIECE)) != _END:
                section = Section(*json.decode(line, type=tuple[str, str, int]), stream)
                end = stream.tell() + section.size
                yield section
                while stream.read(min(end - stream.tell(), _PIECE)):
                    pass
    except FileNotFoundError:
        raise Unusable(f"{source.name} is missing") from None
    except (zstandard.ZstdError, MsgspecError) as error:
        raise Unusable(f"{source.name} is damaged") from error


def restore(db: Database, pipeline: "Pipeline", parts: Collection[Part[Any]]) -> None:
    """Load these parts of the newest. A large site's whole state would take gigabytes."""
    if positions(db):
        source = path(folder_of(db), position(db))
        for name, why in load(source, pipeline, parts).items():
            raise Unusable(f"the part {name!r} of {source.name} does not fit this version ({why})")


def series_records(db: Database) -> Iterator[tuple[int, Array]]:
    """The numeric bank of the newest in pieces, each with its first index."""
    for at in positions(db)[:1]:
        for section in sections(path(folder_of(db), at)):
            if section.name == "series":
                yield from section.records()


def load(source: Path, pipeline: "Pipeline", parts: Collection[Part[Any]]) -> dict[str, str]:
    """Load these parts, and give those that do not fit, each with the reason. One that the file lacks stays empty."""
    bank, wanted = pipeline.bank, {part.name: part for part in parts}
    unfitting: dict[str, str] = {}
    for section in sections(source):
        name = bank.name if (is_array := section.name in bank.arrays()) else section.name
        if (part := wanted.get(name)) is None or name in unfitting:
            continue
        try:
            if is_array:
                _load_array(section, bank)
            else:
                data = section.read()
                part.load(data if section.stamp == str(part.version) else part.upgraded(int(section.stamp), data))
        except Exception as error:  # state of another version can break a part in any way
            unfitting[name] = str(error) or type(error).__name__
    return unfitting


def _verify(file: BinaryIO) -> None:
    """The checksum comes last, and no part should be given damaged bytes."""
    stream = zstandard.ZstdDecompressor().decompressobj()
    while not stream.eof:
        if not (piece := file.read(_PIECE)):
            raise zstandard.ZstdError("cut short")
        stream.decompress(piece)


def _load_array(section: Section, bank: "Bank") -> None:
    array = bank.arrays()[section.name]
    if section.stamp != _stamp(array):
        bank.adopt(section.name, np.frombuffer(section.read(), descr_to_dtype(literal_eval(section.stamp))))
    elif section.size != array.nbytes or section.stream.readinto(array.view(np.uint8).data) != section.size:
        raise ValueError(f"its array {section.name!r} is incomplete")


def _stamp(array: Array) -> str:
    return str(array.dtype.descr)
