"""The devices and series by name, as of the last checkpoint. It is how the history is read without a pipeline."""

from collections.abc import Iterator, Sequence
from math import inf
from typing import NamedTuple
from zlib import crc32

import numpy as np
from msgspec import json, msgpack

from quadwatch.detect.numeric.relearning import spans
from quadwatch.domain.arrays import HISTORY, Array
from quadwatch.domain.devices import Device
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.store import history
from quadwatch.store.database import Database, fact, set_fact

WRITTEN_AT = "series_written_at"  # fact: the pipeline's time when the tables were last brought up to date
SERIES_AT_ONCE = 500  # a few milliseconds of work


class Series(NamedTuple):
    device: str
    zone: str
    attribute: str
    is_command: bool  # the values that the device was told, not those that it gave
    number: int | None  # its index in the numeric bank and in the history; None if it has given no number
    first: float  # for a series without numbers, these two are its device's
    last: float


def find(db: Database, device: str | None = None) -> Iterator[Series]:
    """All series, or one device's, in the order of their names."""
    where, values = ("", ()) if device is None else ("WHERE device = ?", (device,))
    for name, zone, attribute, is_command, *rest in db.execute(
        f"SELECT * FROM series {where} ORDER BY device, attribute, is_command", values
    ):
        yield Series(name, zone, attribute, bool(is_command), *rest)


def readings(
    db: Database, device: str, attribute: str, since: float = -inf, until: float = inf, is_command: bool = False
) -> Array:
    """One series' HISTORY records, oldest first. There are none for a series that is unknown or not numeric."""
    query = "SELECT number, first FROM series WHERE device = ? AND attribute = ? AND is_command = ? AND number >= 0"
    for number, first in db.execute(query, (device, attribute, is_command)).fetchall():
        return history.read(db, [number], max(since, first), until)[number]
    return np.zeros(0, HISTORY)


def update(db: Database, pipeline: Pipeline) -> Iterator[None]:
    """Write the devices that have spoken since the last time, and drop those that are forgotten.

    Each step needs a transaction. The pipeline may go on between steps; what it changes is written the next time.
    """
    known, began = pipeline.registry.devices, pipeline.state.now
    since, devices = float(fact(db, WRITTEN_AT) or -inf), list(known.values())
    batch: list[Device] = []
    work = 0
    for device in devices:
        if device.last_seen >= since:
            batch.append(device)
            work += 2 + len(device.series)
        if work >= SERIES_AT_ONCE:
            _write(db, pipeline, batch)
            batch, work = [], 0
            yield
    _write(db, pipeline, batch)
    if db.execute("SELECT count(*) FROM known_devices").fetchone()[0] != len(devices):
        yield from _drop_forgotten(db, pipeline)
    set_fact(db, WRITTEN_AT, began)


def _write(db: Database, pipeline: Pipeline, devices: Sequence[Device]) -> None:
    devices = [device for device in devices if pipeline.registry.devices.get(device.name) is device]
    query = "SELECT name, shape FROM known_devices WHERE name IN (SELECT value FROM json_each(?))"
    shapes = dict(db.execute(query, (json.encode([device.name for device in devices]).decode(),)))
    rows, numbers = [], []
    for device in devices:
        name, shape = device.name, crc32(msgpack.encode((device.series, device.commanded)))
        rows.append((name, device.id, device.zone, device.first_seen, device.last_seen, device.messages, shape))
        numbers += [index for index in (*device.series.values(), *device.commanded.values()) if index >= 0]
        if shapes.get(name) != shape:
            db.execute("DELETE FROM known_attributes WHERE device = ?", (name,))
            for is_command, indexes in enumerate((device.series, device.commanded)):
                attributes = [(name, attribute, is_command, index) for attribute, index in indexes.items()]
                db.executemany("INSERT INTO known_attributes VALUES (?, ?, ?, nullif(?, -1))", attributes)
    db.executemany("INSERT OR REPLACE INTO known_devices VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
    db.executemany("INSERT OR REPLACE INTO series_times VALUES (?, ?, ?)", spans(pipeline.bank, numbers))


def _drop_forgotten(db: Database, pipeline: Pipeline) -> Iterator[None]:
    query, after = "SELECT name FROM known_devices WHERE name > ? ORDER BY name LIMIT ?", ""
    while names := [name for (name,) in db.execute(query, (after, SERIES_AT_ONCE))]:
        gone = [(name,) for name in names if name not in pipeline.registry.devices]
        db.executemany("DELETE FROM known_devices WHERE name = ?", gone)
        db.executemany("DELETE FROM known_attributes WHERE device = ?", gone)
        after = names[-1]
        yield
