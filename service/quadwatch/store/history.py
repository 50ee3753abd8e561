"""Numeric readings by series. Chunks are far cheaper to write than an index on every row.

Chunks are written a few at a time while a checkpoint is made, and count only once it is complete.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from zstandard import FRAME_HEADER

from quadwatch.domain.arrays import HISTORY, Array
from quadwatch.store.database import Database
from quadwatch.store.packing import pack, unpack

SERIES_PER_SHARD = 32
CHUNK_READINGS = 20_000
FORMAT_2_SIZE = 38  # bytes of a record. Later chunks begin with their own
_SERIES_AT = HISTORY.fields["series"][1] if HISTORY.fields else 0
_END = "(SELECT coalesce(max(history_end), 0) FROM checkpoints)"

Chunk = tuple[int, float, float, bytes]


def chunks(batches: Sequence[Array]) -> Iterator[Chunk]:
    readings = np.frombuffer(b"".join([batch.view(np.uint8).data for batch in batches]), HISTORY)
    records = readings.view(np.uint8).reshape(-1, HISTORY.itemsize)
    shards = readings["series"] // SERIES_PER_SHARD
    shards = shards.astype(np.min_scalar_type(shards.max(initial=0)))  # up to 16 bits, the sort is a radix sort
    order, counts = np.argsort(shards, kind="stable"), np.bincount(shards)
    start = 0
    for shard, stop in enumerate(counts.cumsum().tolist()):
        while start < stop:
            chosen = order[start : min(stop, start + CHUNK_READINGS)]
            yield shard, *packed(records[chosen].view(HISTORY)[:, 0])
            start += len(chosen)


def packed(readings: Array) -> tuple[float, float, bytes]:
    """The first time, the last, and the bytes. Like bytes side by side compress far better than whole records."""
    times, records = readings["time"], readings.view(np.uint8).reshape(-1, HISTORY.itemsize)
    return float(times.min()), float(times.max()), bytes([HISTORY.itemsize]) + pack(records.T.tobytes())


def unpacked(data: bytes) -> Array:
    return np.frombuffer(_columns(data).T.tobytes(), HISTORY)


def _columns(data: bytes) -> Array:
    """Fields that were added since it was written are 0."""
    try:
        size, data = (FORMAT_2_SIZE, data) if data.startswith(FRAME_HEADER) else (data[0], data[1:])
        columns = np.frombuffer(unpack(data), np.uint8).reshape(size, -1)
        return columns if size == HISTORY.itemsize else np.pad(columns, ((0, HISTORY.itemsize - size), (0, 0)))
    except (ValueError, LookupError, TypeError):  # a hole in a chart is better than no chart and no training
        return np.zeros((HISTORY.itemsize, 0), np.uint8)


def end(db: Database) -> int:
    """The id of the last chunk that counts."""
    return int(db.execute(f"SELECT {_END}").fetchone()[0])


def pieces(db: Database, shard: int, since: float, after: int, up_to: int) -> Iterator[Array]:
    """A shard's chunks between two ids, in their order of arrival. No read stays open between them."""
    query = "SELECT id FROM history WHERE shard = ? AND last >= ? AND +id > ? AND +id <= ? ORDER BY +id"
    for chunk in db.execute(query, (shard, since, after, up_to)).fetchall():
        for (data,) in db.execute("SELECT readings FROM history WHERE id = ?", chunk).fetchall():
            yield unpacked(data)


def add(db: Database, chunk: Chunk) -> None:
    db.execute("INSERT INTO history VALUES (NULL, ?, ?, ?, ?)", chunk)


def size(db: Database) -> int:
    """In bytes."""
    return int(db.execute("SELECT bytes FROM history_size").fetchone()[0])


def numbers_in(db: Database, chunk: int) -> Array:
    """The series of each of a chunk's readings."""
    (data,) = db.execute("SELECT readings FROM history WHERE id = ?", (chunk,)).fetchone()
    return np.frombuffer(_columns(data)[_SERIES_AT : _SERIES_AT + HISTORY["series"].itemsize].T.tobytes(), "<u4")


def remove(db: Database, chunk: int, series: Sequence[int]) -> None:
    """Take these series' readings out of a chunk."""
    for (data,) in db.execute("SELECT readings FROM history WHERE id = ?", (chunk,)).fetchall():
        readings = unpacked(data)
        if not len(others := readings[~np.isin(readings["series"], series)]):
            db.execute("DELETE FROM history WHERE id = ?", (chunk,))
        elif len(others) < len(readings):
            db.execute("UPDATE history SET readings = ? WHERE id = ?", (packed(others)[2], chunk))


def drop_unfinished(db: Database) -> None:
    db.execute(f"DELETE FROM history WHERE id > {_END}")


def read(db: Database, series: Sequence[int], since: float, until: float) -> dict[int, Array]:
    """Each series' readings in their order of arrival. Indexes are reused, so `since` must follow a series' birth."""
    found: dict[int, Array] = {}
    query = f"SELECT readings FROM history WHERE shard = ? AND last >= ? AND first <= ? AND +id <= {_END} ORDER BY +id"
    for shard, members in groupby(sorted(series), lambda index: index // SERIES_PER_SHARD):
        wanted = list(members)
        parts, is_wanted = [], np.isin(np.arange(SERIES_PER_SHARD), np.array(wanted) % SERIES_PER_SHARD)
        for (data,) in db.execute(query, (shard, since, until)):
            columns = _columns(data)
            # The series' lowest byte is enough to tell those of one shard apart.
            parts.append(columns[:, is_wanted[columns[_SERIES_AT] % SERIES_PER_SHARD]].T.tobytes())
        readings = np.frombuffer(b"".join(parts), HISTORY)
        in_time = (readings["time"] >= since) & (readings["time"] <= until)
        found |= {index: readings[in_time & (readings["series"] == index)] for index in wanted}
    return found
