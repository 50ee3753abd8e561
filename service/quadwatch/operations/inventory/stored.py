"""Reads the inventory of a data folder, whether or not a gateway is running on it."""

import logging

from msgspec import MsgspecError, msgpack

from quadwatch.inventory.aliases import Aliases
from quadwatch.operations.inventory.stock import Stock
from quadwatch.pipeline.succession import Names, Succession
from quadwatch.settings import Settings
from quadwatch.store import checkpoints, log, log_search, series
from quadwatch.store.database import Database, folder_of

logger = logging.getLogger(__name__)


def read(db: Database, settings: Settings) -> Stock:
    """The last checkpoint, and the log since then."""
    for position in checkpoints.positions(db):
        try:
            stock = _load(db, settings, position)
            break
        except (checkpoints.Unusable, MsgspecError, ValueError) as error:
            logger.warning("The saved state cannot be used: %s", error)
    else:
        stock, position = Stock(settings), checkpoints.position(db)
        stock.devices.update(series.devices(db))
        stock.add(log_search.decisions(db, position))
    for events in log.pages(db, position):
        stock.add(events)
    stock.finish()
    return stock


def _load(db: Database, settings: Settings, position: int) -> Stock:
    stock = Stock(settings)
    parts = {part.name: part for part in (stock.registry, stock.inventory)}
    for section in checkpoints.sections(checkpoints.path(folder_of(db), position)):
        if part := parts.get(section.name):
            data = section.read()
            part.load(data if section.stamp == str(part.version) else part.upgraded(int(section.stamp), data))
        elif section.name == Succession.name:
            stock.aliases = Aliases(settings.inventory_rows, msgpack.decode(section.read(), type=Names).merged)
    return stock
