from contextlib import closing

import numpy as np

from quadwatch.domain.arrays import HISTORY
from quadwatch.store import checkpoints, history
from quadwatch.store.database import open_for_writing
from quadwatch.store.packing import pack


def test_each_series_reads_back_in_its_order_of_arrival(tmp_path, monkeypatch):
    monkeypatch.setattr(history, "CHUNK_READINGS", 7)
    rng, readings = np.random.default_rng(0), np.zeros(500, HISTORY)
    readings["series"] = rng.choice([0, 1, 31, 32, 257, 289, 249_999, 2**21 + 1], len(readings))
    readings["time"], readings["value"] = rng.uniform(0, 100, (2, len(readings)))
    with closing(open_for_writing(tmp_path)) as db:
        for chunk in history.chunks([readings[:100], readings[100:]]):
            history.add(db, chunk)
        assert not len(history.read(db, [1], 0, 100)[1])  # not before its checkpoint
        checkpoints.register(db, 1)
        found = history.read(db, [1, 31, 2, 289, 249_999, 2**21 + 1], 20, 80)
    assert len(found) == 6
    for series, table in found.items():
        wanted = (readings["series"] == series) & (readings["time"] >= 20) & (readings["time"] <= 80)
        assert table.tobytes() == readings[wanted].tobytes()


def test_a_chunk_of_format_2_reads_as_having_no_virtual_sensor():
    readings = np.zeros(43, HISTORY)
    readings["series"], readings["value"], readings["joint"] = 7, np.arange(43), 0.5
    columns = readings.view(np.uint8).reshape(43, -1).T[: history.FORMAT_2_SIZE]
    assert history.unpacked(pack(columns.tobytes())).tobytes() == readings.tobytes()
