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
# Up to version 0.2.0 a folder only counted its migrations. These are the ones that it counted, by their numbers.
_COUNTED = ("001", "002", "003", "004", "005", "006", "007", "008", "030", "040", "060", "061")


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
        pending = pending_migrations(db, folder)
        if is_new := len(pending) == len(migrations()):
            db.execute("PRAGMA auto_vacuum = INCREMENTAL")
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST;"
            f"PRAGMA journal_size_limit = {JOURNAL_BYTES}"
        )
        if pending and not is_new:
            log.info("Upgrading the data in %s. A large folder takes a while.", folder)
        _migrate(db, pending)
    return db


def _migrate(db: Database, pending: list[Path]) -> None:
    applied = [script.name for script in migrations() if script not in pending]
    for script in pending:
        applied.append(script.name)
        with transaction(db):
            if script.suffix == ".sql":
                for statement in _statements(script.read_text()):
                    db.execute(statement)
            else:
                run_path(str(script))["migrate"](db)
            db.execute("CREATE TABLE IF NOT EXISTS migrations (name TEXT PRIMARY KEY) WITHOUT ROWID")
            db.executemany("INSERT OR IGNORE INTO migrations VALUES (?)", zip(applied))
            db.execute(f"PRAGMA user_version = {len(applied)}")  # by which an older version refuses the folder


def _statements(script: str) -> Iterator[str]:
    """`executescript` would commit first."""
    statement = ""
    for line in script.splitlines(keepends=True):
        if sqlite3.complete_statement(statement := statement + line):
            yield statement
            statement = ""


def open_for_reading(folder: Path) -> Database:
    """A folder of an older format reads as if it were up to date, and stays as it is."""
    db = open_as_it_is(folder)
    if not (pending := pending_migrations(db, folder)):
        return db
    db.close()
    with explained(folder):
        copy = older_folders.copy_without_large_tables(folder / FILE_NAME)
        _migrate(copy, pending)
        older_folders.show_large_tables(copy, folder / FILE_NAME)
    return copy


def upgrade(folder: Path) -> None:
    """For a command that writes beside a gateway. It makes the folder if there is none."""
    if (folder / FILE_NAME).exists():
        with closing(open_as_it_is(folder)) as db:
            if not pending_migrations(db, folder):
                return
    with closing(Lock(folder)):  # a gateway of the older version must not be writing
        open_for_writing(folder).close()


def open_as_it_is(folder: Path) -> Database:
    with explained(folder):
        if not (folder / FILE_NAME).exists():
            raise QuadwatchError(f"{folder} holds no Quadwatch data; name the folder with --data-dir")
        db = connect_read_only(folder / FILE_NAME)
        pending_migrations(db, folder)
    return db


def connect_read_only(path: Path, option: str = "mode=ro") -> Database:
    uri = f"{path.resolve().as_uri()}?{option}"
    return sqlite3.connect(uri, uri=True, isolation_level=None, timeout=30, check_same_thread=False)


def pending_migrations(db: Database, source: Path) -> list[Path]:
    count, known = db.execute("PRAGMA user_version").fetchone()[0], {script.name for script in migrations()}
    if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'migrations'").fetchone():
        applied = {name for (name,) in db.execute("SELECT name FROM migrations")}
    else:
        applied = {name for name in known if name.partition("_")[0] in _COUNTED[:count]}
    if count > len(applied) or not applied <= known:
        raise QuadwatchError(f"{source} was written by a newer Quadwatch; upgrade, or use another folder")
    return [script for script in migrations() if script.name not in applied]


def folder_of(db: Database) -> Path:
    return Path(db.execute("PRAGMA database_list").fetchone()[2]).parent


def _check_untouched(folder: Path) -> None:
    # Without a journal, even a read-only connection would leave files behind.
    option = "mode=ro" if (folder / f"{FILE_NAME}-wal").exists() else "immutable=1"
    with closing(connect_read_only(folder / FILE_NAME, option)) as db:
        pending_migrations(db, folder)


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
