"""Keeps the data folder within its age and size.

Age counts the days on which a live gateway heard messages. So neither a jump of the clock, nor a long stop, nor
going live after a replay of old data makes anything old. Never deleted: the log since the older checkpoint,
operators' commands, open incidents, the models in use, and every table that is not named here.
"""

from collections.abc import Collection
from math import inf

from quadwatch.domain.times import DAY
from quadwatch.store import checkpoints, history, log
from quadwatch.store.database import Database, folder_of
from quadwatch.store.eviction import Evictor

# Short of space, the history may fill the first share of the room beside the checkpoints, and the log the rest.
# Nothing else that grows can take the second share from it.
HISTORY_SHARE, HISTORY_RESERVE = 0.75, 0.5
LEAST_ROOM = 0.25  # of max_disk, however large the checkpoints are
CHUNKS_AT_ONCE, ROWS_AT_ONCE, PAGES_AT_ONCE = 10, 100, 500  # each at most a few milliseconds of work
KEPT_MODELS = 10  # of each job
INCIDENT_DAYS = 400  # at least: last year's must be there to compare with
MAX_INCIDENTS = 100_000
MAX_QUEUED = 50_000  # in each channel of the outbox


def note_live_day(db: Database, time: float) -> None:
    db.execute("INSERT OR IGNORE INTO live_days VALUES (?)", (int(time // DAY),))


def used_bytes(db: Database) -> int:
    """Free pages do not count: they are used again, or given back."""
    pages = _pragma(db, "page_count") - _pragma(db, "freelist_count")
    return pages * _pragma(db, "page_size") + _checkpoint_bytes(db)


def trim_old_readings(db: Database, days: int) -> bool:
    """Delete a little of the log or the history. Answers whether there was anything to delete, as does `make_room`."""
    cutoff = _cutoff(db, days)
    if (chunk := _oldest_of_log(db)) and chunk[1] < cutoff:
        log.trim(db, chunk[0])
        return True
    query = "DELETE FROM history WHERE id IN (SELECT id FROM history ORDER BY id LIMIT ?) AND last < ?"
    return db.execute(query, (CHUNKS_AT_ONCE, cutoff)).rowcount > 0


def make_room(db: Database, most_bytes: int, evictor: Evictor) -> bool:
    share = history.size(db) / max(most_bytes - _checkpoint_bytes(db), LEAST_ROOM * most_bytes)
    if share <= HISTORY_SHARE and (chunk := _oldest_of_log(db)):
        log.trim(db, chunk[0])
        return True
    if share > HISTORY_RESERVE:
        evictor.evict(db)
    return share > HISTORY_RESERVE


def shrink(db: Database, most_bytes: int) -> bool:
    """Give free pages back to the disk while the file is larger than it may be. Not inside a transaction."""
    free = _pragma(db, "freelist_count")
    if free < PAGES_AT_ONCE or used_bytes(db) + free * _pragma(db, "page_size") <= most_bytes * 1.02:
        return False
    db.executescript(f"PRAGMA incremental_vacuum({PAGES_AT_ONCE})")
    return _pragma(db, "freelist_count") < free


def trim_incidents(db: Database, days: int) -> bool:
    surplus = db.execute("SELECT count(*) FROM incidents").fetchone()[0] - MAX_INCIDENTS
    before = inf if surplus > 0 else _cutoff(db, max(days, INCIDENT_DAYS))
    return bool(
        db.execute(
            "DELETE FROM incidents WHERE id IN "
            "(SELECT id FROM incidents WHERE updated_at < ? AND +status = 'resolved' ORDER BY updated_at LIMIT ?)",
            (before, min(surplus, ROWS_AT_ONCE) if surplus > 0 else ROWS_AT_ONCE),
        ).rowcount
    )


def trim_models(db: Database, in_use: Collection[str]) -> None:
    """The record of each run stays; only the model itself goes."""
    query = (
        "SELECT name FROM (SELECT name, row_number() OVER (PARTITION BY job ORDER BY number DESC) AS age "
        "FROM models WHERE length(artifact)) WHERE age > ?"
    )
    old = [(name,) for (name,) in db.execute(query, (KEPT_MODELS,)) if name not in in_use]
    db.executemany("UPDATE models SET artifact = x'' WHERE name = ?", old)


def trim_outbox(db: Database, channel: str) -> int:
    """Drop the oldest payloads of a receiver that has been away too long, and say how many."""
    query = (
        "DELETE FROM outbox WHERE id IN (SELECT id FROM outbox WHERE channel = ? ORDER BY id DESC LIMIT -1 OFFSET ?)"
    )
    return db.execute(query, (channel, MAX_QUEUED)).rowcount


def _oldest_of_log(db: Database) -> tuple[int, float] | None:
    return log.oldest(db, up_to=min(checkpoints.positions(db), default=0))


def _checkpoint_bytes(db: Database) -> int:
    states = [checkpoints.path(folder_of(db), at) for at in checkpoints.positions(db)]
    return sum(state.stat().st_size for state in states if state.exists())


def _cutoff(db: Database, days: int) -> float:
    found = db.execute("SELECT day FROM live_days ORDER BY day DESC LIMIT 1 OFFSET ?", (days,)).fetchone()
    return float(found[0] * DAY) if found else -inf


def _pragma(db: Database, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchone()[0])
