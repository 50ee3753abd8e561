"""Format 1 kept the names of series only in its checkpoints. This reads them as that format wrote them."""

from contextlib import suppress

from msgspec import msgpack

from quadwatch.domain.devices import Device
from quadwatch.store import checkpoints
from quadwatch.store.database import Database, folder_of


def migrate(db: Database) -> None:
    for at in checkpoints.positions(db):
        with suppress(checkpoints.Unusable):
            _fill(db, at)
            return


def _fill(db: Database, at: int) -> None:
    for section in checkpoints.sections(checkpoints.path(folder_of(db), at)):
        if section.name == "registry":
            for number, name, *facts, series, commanded in msgpack.decode(section.read())["devices"].values():
                is_ready = Device(number, name, *facts).is_ready(now=facts[2])
                db.execute(
                    "INSERT INTO known_devices VALUES (?, ?, ?, ?, ?, ?, ?, -1)", (name, number, *facts, is_ready)
                )
                for is_command, indexes in enumerate((series, commanded)):
                    rows = [(name, attribute, is_command, index) for attribute, index in indexes.items()]
                    db.executemany("INSERT INTO known_attributes VALUES (?, ?, ?, nullif(?, -1))", rows)
        elif section.name == "series":
            for start, records in section.records():
                columns = enumerate(records[["first", "time", "stage"]].tolist(), start)
                rows = [(index, first, last, stage == 0) for index, (first, last, stage) in columns]
                db.executemany("INSERT INTO series_times VALUES (?, ?, ?, ?)", rows)
