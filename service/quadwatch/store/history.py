"""Numeric readings by series. Chunks are far cheaper to write than an index on every row.

Chunks are written a few at a time while a checkpoint is made, and count only once it is complete.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from quadwatch.domain.arrays import HISTORY, Array
from quadwatch.store.database import Database
from quadwatch.store.packing import Damaged, pack, unpack

SERIES_PER_SHARD = 32
CHUNK_READINGS = 20_000
_SERIES_AT = HISTORY.fields["series"][1] if HISTORY.fields else 0
_END = "(SELECT coalesce(max(history_end), 0) FROM checkpoints)"

Chunk = tuple[int, float, float, bytes]


def chunks(batches: Sequence[Array]) -> Iterator[Chunk]:
    readings = np.frombuffer(b"".join([batch.view(np.uint8).data for batch in batches]), HISTORY)
    records, times = readings.view(np.uint8).reshape(-1, HISTORY.itemsize), readings["time"]
    shards = (readings["series"] // SERIES_PER_SHARD).astype(np.uint32)
    order, counts = np.argsort(shards, kind="stable"), np.bincount(shards)
    start = 0
    for shard, end in enumerate(counts.cumsum().tolist()):
        while start < end:
            chosen = order[start : min(end, start + CHUNK_READINGS)]
            when = times[chosen]
            # Like bytes side by side compress far better than whole records.
            yield shard, float(when.min()), float(when.max()), pack(records[chosen].T.tobytes())
            start += len(chosen)


def add(db: Database, chunk: Chunk) -> None:
    db.execute("INSERT INTO history VALUES (NULL, ?, ?, ?, ?)", chunk)


def drop_unfinished(db: Database) -> None:
    db.execute(f"DELETE FROM history WHERE id > {_END}")


def read(db: Database, series: Sequence[int], since: float, until: float) -> dict[int, Array]:
    """Each series' readings in their order of arrival. Indexes are reused, so `since` must follow a series' birth."""
    found: dict[int, Array] = {}
    query = f"SELECT readings FROM history WHERE shard = ? AND last >= ? AND first <= ? AND +id <= {_END} ORDER BY +id"
    for shard in sorted({index // SERIES_PER_SHARD for index in series}):
        wanted = [index for index in series if index // SERIES_PER_SHARD == shard]
        parts, is_wanted = [], np.isin(np.arange(SERIES_PER_SHARD), np.array(wanted) % SERIES_PER_SHARD)
        for (data,) in db.execute(query, (shard, since, until)):
            with suppress(Damaged):  # a hole in a chart is better than no chart and no training
                columns = np.frombuffer(unpack(data), np.uint8).reshape(HISTORY.itemsize, -1)
                # The series' lowest byte is enough to tell those of one shard apart.
                parts.append(columns[:, is_wanted[columns[_SERIES_AT] % SERIES_PER_SHARD]].T.tobytes())
        readings = np.frombuffer(b"".join(parts), HISTORY)
        in_time = (readings["time"] >= since) & (readings["time"] <= until)
        found |= {index: readings[in_time & (readings["series"] == index)] for index in wanted}
    return found
