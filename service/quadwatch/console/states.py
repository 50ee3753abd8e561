"""Words and on/off values. The history holds only numbers, so these are looked up in the activity log."""

from collections.abc import Collection, Iterator
from itertools import islice
from math import inf
from operator import itemgetter

from quadwatch.domain.rows import Row, Value
from quadwatch.store import log_search
from quadwatch.store.database import Database

SWITCHED = "off", "on"
CHUNKS_SEARCHED, MESSAGES_SEARCHED = 500, 10_000  # of one device, backwards; more would keep a page waiting


def latest_values(db: Database, device: str, attributes: Collection[str]) -> dict[str, Value]:
    found: dict[str, Value] = {}
    for _, row in _rows_backwards(db, device) if attributes else ():
        if row.attribute in attributes:
            found.setdefault(row.attribute, row.value)
            if len(found) == len(attributes):
                break
    return found


def changes(db: Database, device: str, attribute: str, since: float, until: float) -> list[tuple[float, str]]:
    """The first and the last reading of each spell in one state, oldest first."""
    found: list[tuple[float, str]] = []
    for time, row in _rows_backwards(db, device, since, until):
        if row.attribute == attribute and since <= time <= until:
            state = SWITCHED[row.value] if isinstance(row.value, bool) else str(row.value)
            if len(found) > 1 and found[-1][1] == found[-2][1] == state:
                found.pop()
            found.append((time, state))
    found.reverse()
    return sorted(found, key=itemgetter(0))


def _rows_backwards(db: Database, device: str, since: float = -inf, until: float = inf) -> Iterator[tuple[float, Row]]:
    chunks = islice(log_search.entries(db, [device], since, until, backwards=True), CHUNKS_SEARCHED)
    for entry in islice((entry for _, entries in chunks for entry in entries), MESSAGES_SEARCHED):
        for row in reversed(entry.rows):
            if row.message != "command" and row.value is not None:
                yield min(row.timestamp, entry.time), row
