"""Opens a data folder's database and brings it up to date."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from runpy import run_path

from quadwatch.domain.errors import QuadwatchError
from quadwatch.store import older_folders
from quadwatch.store.failures import explained
from quadwatch.store.folder import Lock, make_private

log = logging.getLogger(__name__)

Database = sqlite3.Connection
FILE_NAME = "quadwatch.db"
REPLAYED, RESTORED = "replayed", "restored"  # facts: "yes" until a live gateway has taken the folder over
JOURNAL_BYTES = 1 << 24


@cache
def migrations() -> list[Path]:
    """In the order of their names. Any package may have a folder of them: SQL, or Python with a function `migrate`."""
    return sorted(Path(__file__).parents[1].glob("**/migrations/[0-9]*.*[ly]"), key=lambda script: script.name)


def open_for_writing(folder: Path) -> Database:
    path = folder / FILE_NAME
    with explained(folder):
        make_private(folder)
        if path.exists():
            _check_untouched(folder)
        else:
            path.touch(mode=0o600)
        for file in folder.glob(f"{FILE_NAME}*"):
            if file.stat().st_mode & 0o077:
                file.chmod(0o600)
        db = sqlite3.connect(path, isolation_level=None, timeout=30, check_same_thread=False)
        applied = format_of(db, folder)
        if not applied:
            db.execute("PRAGMA auto_vacuum = INCREMENTAL")
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST;"
            f"PRAGMA journal_size_limit = {JOURNAL_BYTES}"
        )
        if 0 < applied < len(migrations()):
            log.info("Upgrading the data in %s. A large folder takes a while.", folder)
        _migrate(db, applied)
    return db


def _migrate(db: Database, applied: int) -> None:
    for number, script in enumerate(migrations()[applied:], applied + 1):
        if script.suffix == ".sql":
            db.executescript(f"BEGIN IMMEDIATE; {script.read_text()}; PRAGMA user_version = {number}; COMMIT")
            continue
        with transaction(db):
            run_path(str(script))["migrate"](db)
            db.execute(f"PRAGMA user_version = {number}")


def open_for_reading(folder: Path) -> Database:
    """A folder of an older format reads as if it were up to date, and stays as it is."""
    db = open_as_it_is(folder)
    if (applied := format_of(db, folder)) == len(migrations()):
        return db
    db.close()
    with explained(folder):
        copy = older_folders.copy_without_large_tables(folder / FILE_NAME)
        _migrate(copy, applied)
        older_folders.show_large_tables(copy, folder / FILE_NAME)
    return copy


def upgrade(folder: Path) -> None:
    """For a command that writes beside a gateway. It makes the folder if there is none."""
    if (folder / FILE_NAME).exists():
        with closing(open_as_it_is(folder)) as db:
            if format_of(db, folder) == len(migrations()):
                return
    with closing(Lock(folder)):  # a gateway of the older version must not be writing
        open_for_writing(folder).close()


def open_as_it_is(folder: Path) -> Database:
    with explained(folder):
        if not (folder / FILE_NAME).exists():
            raise QuadwatchError(f"{folder} holds no Quadwatch data; name the folder with --data-dir")
        db = connect_read_only(folder / FILE_NAME)
        format_of(db, folder)
    return db


def connect_read_only(path: Path, option: str = "mode=ro") -> Database:
    uri = f"{path.resolve().as_uri()}?{option}"
    return sqlite3.connect(uri, uri=True, isolation_level=None, timeout=30, check_same_thread=False)


def format_of(db: Database, source: Path) -> int:
    """The number of migrations applied."""
    applied: int = db.execute("PRAGMA user_version").fetchone()[0]
    if applied > len(migrations()):
        raise QuadwatchError(f"{source} was written by a newer Quadwatch; upgrade, or use another folder")
    return applied


def folder_of(db: Database) -> Path:
    return Path(db.execute("PRAGMA database_list").fetchone()[2]).parent


def _check_untouched(folder: Path) -> None:
    # Without a journal, even a read-only connection would leave files behind.
    option = "mode=ro" if (folder / f"{FILE_NAME}-wal").exists() else "immutable=1"
    with closing(connect_read_only(folder / FILE_NAME, option)) as db:
        format_of(db, folder)


@contextmanager
def transaction(db: Database) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
        db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")


@contextmanager
def savepoint(db: Database) -> Iterator[None]:
    """Inside a transaction: undo just this part if it fails."""
    db.execute("SAVEPOINT part")
    try:
        yield
    except BaseException:
        if db.in_transaction:
            db.execute("ROLLBACK TO part")
        raise
    finally:
        if db.in_transaction:
            db.execute("RELEASE part")


def fact(db: Database, name: str) -> str | None:
    found = db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
    return str(found[0]) if found else None


def set_fact(db: Database, name: str, value: object) -> None:
    db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, str(value)))
