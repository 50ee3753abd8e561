"""Opens a data folder's database and brings it up to date."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from quadwatch.domain.errors import QuadwatchError

Database = sqlite3.Connection
FILE_NAME = "quadwatch.db"


def _migrations() -> list[str]:
    scripts = sorted(files("quadwatch.store").joinpath("migrations").iterdir(), key=lambda script: script.name)
    return [script.read_text() for script in scripts if script.name.endswith(".sql")]


def open_for_writing(folder: Path) -> Database:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / FILE_NAME).touch(mode=0o600)
    db = sqlite3.connect(folder / FILE_NAME, isolation_level=None, timeout=30, check_same_thread=False)
    applied, migrations = _applied(db, folder), _migrations()
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA synchronous = FULL")
    for number, script in enumerate(migrations[applied:], applied + 1):
        db.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT")
    return db


def open_for_reading(folder: Path) -> Database:
    path = folder / FILE_NAME
    if not path.exists():
        raise QuadwatchError(f"{folder} holds no Quadwatch data; name the folder with --data-dir")
    db = sqlite3.connect(
        f"{path.resolve().as_uri()}?mode=ro", uri=True, isolation_level=None, timeout=30, check_same_thread=False
    )
    _applied(db, folder)
    return db


def _applied(db: Database, folder: Path) -> int:
    applied: int = db.execute("PRAGMA user_version").fetchone()[0]
    if applied > len(_migrations()):
        raise QuadwatchError(f"{folder} was written by a newer Quadwatch; upgrade, or use another folder")
    return applied


@contextmanager
def transaction(db: Database) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def fact(db: Database, name: str) -> str | None:
    found = db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
    return str(found[0]) if found else None


def set_fact(db: Database, name: str, value: object) -> None:
    db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, str(value)))
