"""Why findings opened nothing."""

from collections.abc import Sequence
from typing import NamedTuple

from quadwatch.domain.findings import Reason
from quadwatch.domain.times import HOUR
from quadwatch.store.database import Database

MAX_KEPT = 100_000  # the latest, about 20 MB


class Quieted(NamedTuple):
    attribute: str
    kind: str
    step: str
    first: float
    last: float
    detail: str


def add(db: Database, reasons: Sequence[Reason]) -> None:
    if not reasons:
        return
    rows: dict[tuple[str, int, str, str, str], tuple[float, float, str]] = {}
    for each in reasons:
        key = each.device, int(each.time // HOUR), each.attribute, each.kind.value, each.step
        rows[key] = rows[key][0] if key in rows else each.time, each.time, each.detail
    db.executemany(
        "INSERT INTO reasons VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?) "
        "ON CONFLICT (device, hour, attribute, kind, step) "
        "DO UPDATE SET last = excluded.last, detail = excluded.detail",
        (key + values for key, values in rows.items()),
    )
    db.execute("DELETE FROM reasons WHERE id <= (SELECT max(id) FROM reasons) - ?", (MAX_KEPT,))


def between(db: Database, device: str, since: float, until: float) -> list[Quieted]:
    query = (
        "SELECT attribute, kind, step, min(first), max(last), detail FROM reasons "
        "WHERE device = ? AND hour BETWEEN ? AND ? AND last >= ? AND first <= ? GROUP BY 1, 2, 3, 6 ORDER BY 4"
    )
    return [Quieted(*columns) for columns in db.execute(query, (device, since // HOUR, until // HOUR, since, until))]


def kept_since(db: Database) -> float | None:
    """The time of the oldest, once older ones have made room."""
    oldest = db.execute("SELECT id, first FROM reasons ORDER BY id LIMIT 1").fetchone()
    return oldest[1] if oldest and oldest[0] > 1 else None
