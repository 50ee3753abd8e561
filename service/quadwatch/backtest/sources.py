"""The events that a backtest runs on: decoded from files, or taken from a data folder's log."""

import shutil
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

from quadwatch.domain.commands import Adjust, ForgetDevice, UndoAdjustment
from quadwatch.domain.corrections import Correct, Merge
from quadwatch.domain.events import Described, Entry, Event, Link, Loss, Start
from quadwatch.domain.rows import Message, Rejection
from quadwatch.ingest.decoders.decoder import CACHED_TOPICS, Decoder
from quadwatch.ingest.decoders.rules import Rules, globs
from quadwatch.ingest.recordings.columns import Hints
from quadwatch.ingest.recordings.reader import read
from quadwatch.settings import Settings
from quadwatch.store import checkpoints, database, log
from quadwatch.store.database import FILE_NAME, Database
from quadwatch.store.failures import explained

Advance = Callable[[float], None]  # is given shares of the whole, which add up to 1
Source = Callable[[Settings, Advance], Iterator[Event | Rejection]]


def from_files(
    paths: Sequence[Path], hints: Hints, settings: Settings, advance: Advance
) -> Iterator[Event | Rejection]:
    size, decoder = sum(path.stat().st_size for path in paths) or 1, Decoder(settings)
    for item in read(paths, settings.tzinfo, lambda amount: advance(amount / size), hints):
        if not isinstance(item, Message):
            yield item
        elif decoder.is_traffic(item.topic):
            decoded = decoder.decode(item)
            if decoder.claims:
                yield Described(item.received, decoder.claims.copy())
                decoder.claims.clear()
            if decoder.changes:
                decoder.changes.clear()
            yield from decoded if isinstance(decoded, list) else [decoded]


def from_log(db: Database, since: float, until: float, settings: Settings, advance: Advance) -> Iterator[Event]:
    """The log holds decoded rows. New zones and things to ignore apply to them; rules that rename cannot."""
    rules, ignored, size = Rules(settings), globs(settings.ignore_attributes), log.end(db)

    @lru_cache(CACHED_TOPICS)
    def ruled(topic: str, device: str) -> tuple[str | None, Callable[[str], bool]] | None:
        ruling = rules.about(topic.split("/"))
        if ruling and ruling.is_ignored:
            return None
        patterns = [ignored, *(ruling.ignored_attributes if ruling else ())]
        zone = rules.zone_of(device) or (ruling.zone if ruling else None)
        return zone, lambda attribute: any(pattern.match(attribute) for pattern in patterns)

    for events in log.pages(db, until=until):
        advance(len(events) / size)
        for event in events:
            if isinstance(event, Entry):
                if event.time >= since and (found := ruled(event.topic, event.device)):
                    event.zone, event.rows = (
                        found[0] or event.zone,
                        [r for r in event.rows if not found[1](r.attribute)],
                    )
                    for row in event.rows:
                        row.score, row.risk = None, "low"
                    yield event
            elif _describes(event) or (event.time >= since and isinstance(event, Start | Link | Loss)):
                yield event


def _describes(event: Event) -> bool:
    """What was said of devices still holds. Verdicts and models belong to the incidents of the real run."""
    return isinstance(event, Described | Correct | Merge | Adjust | UndoAdjustment | ForgetDevice)


@contextmanager
def untouched(folder: Path) -> Iterator[Database]:
    """The folder's database, with no file made or changed. An older format is upgraded in a copy."""
    with ExitStack() as stack:
        if (folder / FILE_NAME).exists() and not (folder / f"{FILE_NAME}-wal").exists():
            db = database.connect_read_only(folder / FILE_NAME, "immutable=1")  # or SQLite would leave a journal
        else:
            db = database.open_as_it_is(folder)
        stack.enter_context(closing(db))
        with explained(folder):
            if database.pending_migrations(db, folder):
                copy = Path(stack.enter_context(TemporaryDirectory(prefix="quadwatch-")))
                with closing(sqlite3.connect(copy / FILE_NAME)) as target:
                    db.backup(target)
                for file in checkpoints.files(folder):
                    shutil.copy(file, copy)
                database.upgrade(copy)
                db = stack.enter_context(closing(database.open_for_reading(copy)))
        yield db
