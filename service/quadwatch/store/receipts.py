"""The receipts of the latest QoS 1 deliveries, stored with the messages themselves."""

from collections.abc import Sequence

import numpy as np

from quadwatch.store.database import Database

_RECEIPT = np.dtype("<u8")


def add(db: Database, receipts: Sequence[int], keep: int) -> None:
    if receipts:
        total = (db.execute("SELECT max(total) FROM deliveries").fetchone()[0] or 0) + len(receipts)
        db.execute("INSERT INTO deliveries VALUES (?, ?)", (total, np.array(receipts, _RECEIPT).tobytes()))
        db.execute("DELETE FROM deliveries WHERE total <= ?", (total - keep,))


def read(db: Database) -> list[int]:
    """Oldest first."""
    data = b"".join(receipts for (receipts,) in db.execute("SELECT receipts FROM deliveries ORDER BY total"))
    receipts: list[int] = np.frombuffer(data, _RECEIPT).tolist()
    return receipts


def clear(db: Database) -> None:
    db.execute("DELETE FROM deliveries")
