"""Reads the inventory of a data folder, whether or not a gateway is running on it."""

import logging

from msgspec import MsgspecError, msgpack

from quadwatch.inventory.aliases import Aliases
from quadwatch.operations.inventory.snapshot import Snapshot
from quadwatch.pipeline.renaming import Names, Renaming
from quadwatch.settings import Settings
from quadwatch.store import checkpoints, log, log_search, series
from quadwatch.store.database import Database, folder_of

logger = logging.getLogger(__name__)


def read(db: Database, settings: Settings) -> Snapshot:
    """The last checkpoint, and the log since then."""
    for position in checkpoints.positions(db):
        try:
            snapshot = _load(db, settings, position)
            break
        except (checkpoints.Unusable, MsgspecError, ValueError) as error:
            logger.warning("The saved state cannot be used: %s", error)
    else:
        snapshot, position = Snapshot(settings), checkpoints.position(db)
        snapshot.devices.update(series.devices(db))
        snapshot.add(log_search.decisions(db, position))
    for events in log.pages(db, position):
        snapshot.add(events)
    snapshot.finish()
    return snapshot


def _load(db: Database, settings: Settings, position: int) -> Snapshot:
    snapshot = Snapshot(settings)
    parts = {part.name: part for part in (snapshot.registry, snapshot.inventory)}
    for section in checkpoints.sections(checkpoints.path(folder_of(db), position)):
        if part := parts.get(section.name):
            data = section.read()
            part.load(data if section.stamp == str(part.version) else part.upgraded(int(section.stamp), data))
        elif section.name == Renaming.name:
            snapshot.aliases = Aliases(settings.inventory_rows, msgpack.decode(section.read(), type=Names).merged)
    return snapshot
