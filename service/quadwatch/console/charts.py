"""One series' readings, thinned for a chart."""

from collections.abc import Iterable
from itertools import islice
from math import inf

import numpy as np

from quadwatch.domain.arrays import HISTORY, Array
from quadwatch.domain.events import Entry
from quadwatch.domain.times import HOUR
from quadwatch.runtime.queries import Queries
from quadwatch.store import history, log_search
from quadwatch.store.database import Database

BUCKETS = 500
AS_THEY_CAME = 200  # messages, at the end of a chart


def readings(queries: Queries, db: Database, index: int, since: float, until: float) -> Array:
    # The unsaved ones come first: a checkpoint between the two reads then repeats readings, and loses none.
    unsaved = queries.unsaved_history(index)
    unsaved = unsaved[(unsaved["time"] >= since) & (unsaved["time"] <= until)]
    both = np.concatenate([history.read(db, [index], since, until)[index], unsaved])
    both = both[np.argsort(both["time"], kind="stable")]
    return both[np.sort(np.unique(both[["time", "value"]], return_index=True)[1])]


def latest_entries(db: Database, device: str, since: float, until: float) -> list[Entry]:
    """Oldest first. Those of a slow device are all in the history, so the log is not searched far back."""
    chunks = log_search.entries(db, [device], max(since, until - HOUR), until, backwards=True)
    in_time = (entry for _, found in chunks for entry in found if _taken_at(entry) <= until)
    return list(islice(in_time, AS_THEY_CAME))[::-1]


def as_they_came(entries: Iterable[Entry], attribute: str, is_command: bool, since: float, until: float) -> Array:
    taken = [
        (time, row.value)
        for entry in entries
        for row in entry.rows
        if row.attribute == attribute and type(row.value) in (int, float) and (row.message == "command") == is_command
        if not entry.retain and since <= (time := min(row.timestamp, entry.time)) <= until
    ]
    points = np.zeros(len(taken), HISTORY)
    points["time"], points["value"] = np.array(taken, np.float64).reshape(-1, 2).T
    return points


def completed(stored: Array, latest: Array) -> Array:
    """The history keeps only some of a quick series' readings. Each of the rest gets the band of the one before."""
    latest = latest.copy()
    before = np.searchsorted(stored["time"], latest["time"], "right")
    for edge in ("low", "high"):
        latest[edge] = np.concatenate([[np.nan], stored[edge]])[before]
    both = np.concatenate([stored[~np.isin(stored["time"], latest["time"])], latest])
    return both[np.argsort(both["time"], kind="stable")]


def per_hour(counts: Array) -> Array:
    """A counter is judged by its increase. A reset has none."""
    counts = counts[np.unique(counts["time"], return_index=True)[1]]
    rates = counts[1:].copy()
    rates["value"] = HOUR * np.diff(counts["value"]) / np.diff(counts["time"])
    return rates[rates["value"] >= 0]


def thinned(points: Array) -> Array:
    """Keeps each stretch's lowest and highest reading, so that no spike is lost."""
    if len(points) <= 2 * BUCKETS:
        return points
    kept = {0, len(points) - 1}
    for stretch in np.array_split(np.arange(len(points)), BUCKETS):
        values = points["value"][stretch]
        kept |= {int(stretch[values.argmin()]), int(stretch[values.argmax()])}
    return points[sorted(kept)]


def _taken_at(entry: Entry) -> float:
    return min(entry.time, *(row.timestamp for row in entry.rows), inf)
