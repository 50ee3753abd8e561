"""Keeps the table of series up to date, at a cost that follows what has changed."""

from collections.abc import Iterator, Mapping, Sequence
from math import inf
from zlib import crc32

from msgspec import json, msgpack

from quadwatch.detect.numeric.relearning import standing
from quadwatch.domain.devices import Device
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.store.database import Database, fact, set_fact
from quadwatch.store.series import WRITTEN_AT

ROLL = "series_roll"  # fact: a checksum of the devices' names at that time
SERIES_AT_ONCE = 500  # a few milliseconds of work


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
        is_changed = max(device.last_seen, device.changed_at, device.first_seen) >= since or device.name in unlisted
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
