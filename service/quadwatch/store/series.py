"""The devices and series by name, as of the last checkpoint. It is how the history is read without a pipeline."""

from collections.abc import Iterator
from math import inf
from sys import intern
from typing import NamedTuple

import numpy as np

from quadwatch.domain.arrays import HISTORY, Array
from quadwatch.domain.devices import Device
from quadwatch.store import history
from quadwatch.store.database import Database

WRITTEN_AT = "series_written_at"  # fact: the pipeline's time when the tables were last brought up to date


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
