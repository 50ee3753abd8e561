"""Shortens the audit log when the data folder is full.

Only the gateway's own entries about incidents go, and only old ones. What operators did stays. Each cut is itself an
entry of the chain, which holds the last hash of the part that was cut and a digest of the entries that stay there.
"""

from msgspec import to_builtins

from quadwatch.domain.events import GATEWAY
from quadwatch.domain.times import DAY, iso
from quadwatch.operations.audit import audit
from quadwatch.store.database import Database, set_fact

SHARE = 0.1  # of max_disk: a smaller audit log is left whole
ENTRIES_AT_ONCE = 500
BYTES_BESIDE_DETAIL = 130  # of an entry's row
_DISPENSABLE = ("incident", audit.CUT_KIND)


def trim(db: Database, most_bytes: int, now: float) -> bool:
    """Inside a transaction. Answers whether it removed anything."""
    cut = audit.last_cut(db)
    query = "SELECT * FROM audit WHERE number > ? ORDER BY number LIMIT ?"
    oldest = [audit.Entry(*columns) for columns in db.execute(query, (cut.number, ENTRIES_AT_ONCE + 1))]
    if len(oldest) <= ENTRIES_AT_ONCE or oldest.pop().time > iso(now - audit.NEVER_CUT_FOR - DAY):
        return False
    mean_bytes = BYTES_BESIDE_DETAIL + sum(len(entry.detail) for entry in oldest) / len(oldest)
    if mean_bytes * (audit.head(db).number - cut.number) <= SHARE * most_bytes:
        return False
    before, kept = audit.Head(cut.number, cut.hash), cut.kept
    for entry in oldest:
        if audit.problem_with(entry, before):  # a cut would hide it
            return False
        before = audit.Head(entry.number, entry.hash)
        kept = kept if entry.kind in _DISPENSABLE else audit.digest(kept, entry)
    gone = [(entry.number,) for entry in oldest if entry.kind in _DISPENSABLE]
    db.executemany("DELETE FROM audit WHERE number = ?", gone)
    audit.append(db, now, audit.CUT_KIND, GATEWAY, to_builtins(audit.Cut(before.number, before.hash, kept)))
    set_fact(db, audit.LAST_CUT, audit.head(db).number)
    return True
