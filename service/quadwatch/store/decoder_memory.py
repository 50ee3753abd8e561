"""What decoders must remember across a restart."""

from quadwatch.store.database import Database


def read(db: Database) -> dict[str, bytes]:
    return dict(db.execute("SELECT key, value FROM decoder_memory"))


def update(db: Database, changes: dict[str, bytes | None]) -> None:
    for key, value in changes.items():
        if value is None:
            db.execute("DELETE FROM decoder_memory WHERE key = ?", (key,))
        else:
            db.execute("INSERT OR REPLACE INTO decoder_memory VALUES (?, ?)", (key, value))
