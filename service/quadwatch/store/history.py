"""Numeric readings by series. Chunks are far cheaper to write than an index on every row."""

from collections.abc import Sequence

import numpy as np

from quadwatch.detectors.numeric.layout import HISTORY, Table
from quadwatch.store.database import Database

SERIES_PER_SHARD = 32


def append(db: Database, batches: Sequence[Table]) -> None:
    readings = np.concatenate([np.zeros(0, HISTORY), *batches])
    shards = readings["series"] // SERIES_PER_SHARD
    order = np.argsort(shards, kind="stable")
    numbers, starts = np.unique(shards[order], return_index=True)
    chunks = zip(numbers.tolist(), np.split(readings[order], starts[1:]), strict=False)
    db.executemany(
        "INSERT INTO history VALUES (?, ?, ?, ?)",
        ((shard, chunk["time"].min(), chunk["time"].max(), chunk.tobytes()) for shard, chunk in chunks),
    )


def read(db: Database, series: Sequence[int], since: float, until: float) -> dict[int, Table]:
    """Each series' readings in their order of arrival. Indexes are reused, so `since` must follow a series' birth."""
    found: dict[int, Table] = {}
    query = "SELECT readings FROM history WHERE shard = ? AND last >= ? AND first <= ? ORDER BY rowid"
    for shard in sorted({index // SERIES_PER_SHARD for index in series}):
        readings = np.frombuffer(b"".join(data for (data,) in db.execute(query, (shard, since, until))), HISTORY)
        readings = readings[(readings["time"] >= since) & (readings["time"] <= until)]
        found |= {
            index: readings[readings["series"] == index] for index in series if index // SERIES_PER_SHARD == shard
        }
    return found


def clear(db: Database) -> None:
    db.execute("DELETE FROM history")
