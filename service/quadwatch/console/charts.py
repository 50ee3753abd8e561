"""One series' readings, thinned for a chart."""

import numpy as np

from quadwatch.domain.arrays import Array
from quadwatch.domain.times import HOUR
from quadwatch.runtime.queries import Queries
from quadwatch.store import history
from quadwatch.store.database import Database

BUCKETS = 500


def readings(queries: Queries, db: Database, index: int, since: float, until: float) -> Array:
    # The unsaved ones come first: a checkpoint between the two reads then repeats readings, and loses none.
    unsaved = queries.unsaved_history(index)
    unsaved = unsaved[(unsaved["time"] >= since) & (unsaved["time"] <= until)]
    both = np.concatenate([history.read(db, [index], since, until)[index], unsaved])
    return both[np.unique(both["time"], return_index=True)[1]]


def per_hour(counts: Array) -> Array:
    """A counter is judged by its increase. A reset has none."""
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
