"""A backup is one SQLite file: the database as of one moment, with that moment's checkpoints in an extra table."""

import sqlite3
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

from quadwatch.domain.errors import QuadwatchError
from quadwatch.store import checkpoints
from quadwatch.store.database import (
    FILE_NAME,
    RESTORED,
    connect_read_only,
    open_as_it_is,
    pending_migrations,
    set_fact,
    transaction,
)
from quadwatch.store.failures import explained
from quadwatch.store.folder import Lock, create_private, sync, whole_or_nothing

PIECE = 1 << 22
PAGES_AT_ONCE = 2_000


def create(folder: Path, target: Path, advance: Callable[[int], None] = lambda _: None) -> None:
    """Safe beside a running gateway. `advance` is told the bytes copied."""
    if target.exists():
        raise QuadwatchError(f"{target} exists; a backup never replaces a file")
    with ExitStack() as stack:
        source = stack.enter_context(closing(open_as_it_is(folder)))
        stack.enter_context(explained(target.parent, is_data=False))
        source.execute("BEGIN")
        states = {}
        for at in checkpoints.positions(source):  # opened at once: the gateway may delete them while we copy
            with suppress(FileNotFoundError):
                states[at] = stack.enter_context(checkpoints.path(folder, at).open("rb"))
        step = PAGES_AT_ONCE * source.execute("PRAGMA page_size").fetchone()[0]
        draft = stack.enter_context(whole_or_nothing(target))
        copy = stack.enter_context(closing(sqlite3.connect(draft, isolation_level=None)))
        source.backup(copy, pages=PAGES_AT_ONCE, progress=lambda *_: advance(step))
        source.execute("ROLLBACK")
        copy.execute("PRAGMA journal_mode = DELETE")
        with transaction(copy):
            copy.execute("CREATE TABLE backup_states (position INTEGER NOT NULL, piece BLOB NOT NULL)")
            for at, file in states.items():
                for piece in iter(partial(file.read, PIECE), b""):
                    copy.execute("INSERT INTO backup_states VALUES (?, ?)", (at, piece))
                    advance(len(piece))


def restore(backup: Path, folder: Path, advance: Callable[[int], None] = lambda _: None) -> None:
    """`advance` is told the bytes done. The backup is read twice: to check it, and to copy it."""
    _check(backup)
    advance(backup.stat().st_size)
    with closing(Lock(folder)), explained(folder):
        if any(folder.glob(f"{FILE_NAME}*")):
            raise QuadwatchError(f"{folder} already holds data; move it away, or name an empty folder with --data-dir")
        with whole_or_nothing(folder / FILE_NAME) as draft:
            with backup.open("rb") as source, draft.open("wb") as copy:
                for piece in iter(partial(source.read, PIECE), b""):
                    advance(copy.write(piece))
            with closing(sqlite3.connect(draft, isolation_level=None)) as db:
                query = "SELECT piece FROM backup_states WHERE position = ? ORDER BY rowid"
                for at in checkpoints.positions(db):
                    with create_private(checkpoints.path(folder, at)) as file:
                        file.writelines(piece for (piece,) in db.execute(query, (at,)))
                    sync(checkpoints.path(folder, at))
                set_fact(db, RESTORED, "yes")
                db.executescript("DROP TABLE backup_states; PRAGMA incremental_vacuum")


def _check(backup: Path) -> None:
    try:
        with closing(connect_read_only(backup, "immutable=1")) as db:
            pending_migrations(db, backup)
            db.execute("SELECT 1 FROM backup_states LIMIT 1")
            is_whole = db.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok"
    except sqlite3.Error:
        is_whole = False
    if not is_whole:
        raise QuadwatchError(f"{backup} is damaged, or was not made by `quadwatch backup`")
