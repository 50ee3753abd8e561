"""The devices and series by name, as of the last checkpoint. It is how the history is read without a pipeline."""

from collections.abc import Iterator, Mapping, Sequence
from math import inf
from sys import intern
from typing import NamedTuple
from zlib import crc32

import numpy as np
from msgspec import json, msgpack

from quadwatch.detect.numeric.relearning import standing
from quadwatch.domain.arrays import HISTORY, Array
from quadwatch.domain.devices import Device
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.store import history
from quadwatch.store.database import Database, fact, set_fact

WRITTEN_AT = "series_written_at"  # fact: the pipeline's time when the tables were last brought up to date
ROLL = "series_roll"  # fact: a checksum of the devices' names at that time
SERIES_AT_ONCE = 500  # a few milliseconds of work


class Series(NamedTuple):
    device: str
    zone: str
    attribute: str
    is_command: bool  # the values that the device was told, not those that it gave
    number: int | None  # its index in the numeric bank and in the history; None if it has given no number
    first: float  # for a series without numbers, these three are its device's
    last: float
    is_learning: bool


def find(db: Database, device: str | None = None) -> Iterator[Series]:
    """All series, or one device's, in the order of their names."""
    where, values = ("", ()) if device is None else ("WHERE device = ?", (device,))
    for name, zone, attribute, is_command, number, first, last, is_learning in db.execute(
        f"SELECT * FROM series {where} ORDER BY device, attribute, is_command", values
    ):
        yield Series(name, zone, attribute, bool(is_command), number, first, last, bool(is_learning))


def readings(
    db: Database, device: str, attribute: str, since: float = -inf, until: float = inf, is_command: bool = False
) -> Array:
    """One series' HISTORY records, oldest first. There are none for a series that is unknown or not numeric."""
    query = "SELECT number, first FROM series WHERE device = ? AND attribute = ? AND is_command = ? AND number >= 0"
    for number, first in db.execute(query, (device, attribute, is_command)).fetchall():
        return history.read(db, [number], max(since, first), until)[number]
    return np.zeros(0, HISTORY)


def devices(db: Database) -> dict[str, Device]:
    """As the registry held them."""
    query = "SELECT id, name, zone, first_seen, last_seen, messages FROM known_devices ORDER BY id"
    found = {columns[1]: Device(*columns) for columns in db.execute(query)}
    query = "SELECT device, attribute, is_command, coalesce(number, -1) FROM known_attributes"
    for name, attribute, is_command, number in db.execute(query):
        (found[name].commanded if is_command else found[name].series)[intern(attribute)] = number
    return found


def has_any(db: Database) -> bool:
    return db.execute("SELECT 1 FROM known_devices").fetchone() is not None


def update(db: Database, pipeline: Pipeline, untouched: Mapping[str, float]) -> Iterator[None]:
    """Write the devices that are new or have spoken since the last time, and drop those that are forgotten.

    Each step needs a transaction. The pipeline may go on between steps; what it changes is written the next time.
    `untouched` has the `first_seen` of devices that are still to be taught again, which needs their rows as they are.
    """
    known, began, since = pipeline.registry.devices, pipeline.state.now, float(fact(db, WRITTEN_AT) or -inf)
    present, roll = list(known.values()), str(crc32(msgpack.encode(list(known))))
    unlisted: set[str] = set()
    if roll != fact(db, ROLL):
        set_fact(db, ROLL, "")
        unlisted = set(known)
        yield from _compare_names(db, known, unlisted)
    batch: list[Device] = []
    work = 0
    for device in present:
        is_changed = (
            max(device.last_seen, device.changed_at) >= since or device.first_seen >= since or device.name in unlisted
        )
        if is_changed and untouched.get(device.name) != device.first_seen:
            batch.append(device)
            work += 2 + len(device.series)
        if work >= SERIES_AT_ONCE:
            _write(db, pipeline, batch)
            batch, work = [], 0
            yield
    _write(db, pipeline, batch)
    set_fact(db, ROLL, roll)
    if not untouched:
        set_fact(db, WRITTEN_AT, began)


def _write(db: Database, pipeline: Pipeline, batch: Sequence[Device]) -> None:
    batch = [device for device in batch if pipeline.registry.devices.get(device.name) is device]
    query = "SELECT name, shape FROM known_devices WHERE name IN (SELECT value FROM json_each(?))"
    shapes = dict(db.execute(query, (json.encode([device.name for device in batch]).decode(),)))
    rows, numbers = [], []
    for device in batch:
        name, shape = device.name, crc32(msgpack.encode((device.series, device.commanded)))
        facts = device.id, device.zone, device.first_seen, device.last_seen, device.messages
        rows.append((name, *facts, device.is_ready(pipeline.state.now), shape))
        numbers += [index for index in (*device.series.values(), *device.commanded.values()) if index >= 0]
        if shapes.get(name) != shape:
            db.execute("DELETE FROM known_attributes WHERE device = ?", (name,))
            for is_command, indexes in enumerate((device.series, device.commanded)):
                attributes = [(name, attribute, is_command, index) for attribute, index in indexes.items()]
                db.executemany("INSERT INTO known_attributes VALUES (?, ?, ?, nullif(?, -1))", attributes)
    db.executemany("INSERT OR REPLACE INTO known_devices VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
    db.executemany("INSERT OR REPLACE INTO series_times VALUES (?, ?, ?, ?)", standing(pipeline.bank, numbers))


def _compare_names(db: Database, known: Mapping[str, Device], unlisted: set[str]) -> Iterator[None]:
    """Drop the devices that are not known, and take those that are listed out of `unlisted`."""
    query, after = "SELECT name FROM known_devices WHERE name > ? ORDER BY name LIMIT ?", ""
    while names := [name for (name,) in db.execute(query, (after, SERIES_AT_ONCE))]:
        gone = [(name,) for name in names if name not in known]
        unlisted.difference_update(names)
        db.executemany("DELETE FROM known_devices WHERE name = ?", gone)
        db.executemany("DELETE FROM known_attributes WHERE device = ?", gone)
        after = names[-1]
        yield
