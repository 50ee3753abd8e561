"""Lets a command read a folder of an earlier version without changing it, even beside that version's gateway.

The small tables are copied to a temporary folder and migrated there. The large ones are read where they are.
"""

import sqlite3
from pathlib import Path
from tempfile import TemporaryDirectory

LARGE_TABLES = ("log", "history", "audit")


class Copy(sqlite3.Connection):
    """Its folder goes when it is closed."""

    folder: TemporaryDirectory[str]

    def close(self) -> None:
        super().close()
        self.folder.cleanup()


def copy_without_large_tables(path: Path) -> Copy:
    folder = TemporaryDirectory(prefix="quadwatch-")
    for state in path.parent.resolve().glob("state-*"):
        Path(folder.name, state.name).symlink_to(state)
    uri = Path(folder.name, path.name).as_uri()
    db = sqlite3.connect(uri, uri=True, isolation_level=None, timeout=30, check_same_thread=False, factory=Copy)
    db.folder = folder
    db.execute("PRAGMA synchronous = OFF")
    db.execute("ATTACH ? AS older", (f"{path.resolve().as_uri()}?mode=ro",))
    db.execute("BEGIN")
    schema = "SELECT type, name, sql FROM older.sqlite_master WHERE name NOT LIKE 'sqlite_%' ORDER BY type != 'table'"
    for kind, name, sql in db.execute(schema).fetchall():
        db.execute(sql)
        if kind == "table" and name not in LARGE_TABLES:
            db.execute(f'INSERT INTO main."{name}" SELECT * FROM older."{name}"')
    db.execute(f"PRAGMA user_version = {db.execute('PRAGMA older.user_version').fetchone()[0]}")
    db.execute("COMMIT")
    db.execute("DETACH older")
    return db


def show_large_tables(db: Copy, path: Path) -> None:
    """After the migrations. A temporary view comes before a table of the same name."""
    db.execute("ATTACH ? AS older", (f"{path.resolve().as_uri()}?mode=ro",))
    for name in LARGE_TABLES:
        if db.execute("SELECT 1 FROM older.sqlite_master WHERE name = ?", (name,)).fetchone():
            db.execute(f"CREATE TEMP VIEW {name} AS SELECT * FROM older.{name}")
    db.execute("PRAGMA query_only = ON")
