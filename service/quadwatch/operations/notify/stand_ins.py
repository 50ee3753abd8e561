"""Passes a page that its receiver refuses, or cannot take for now, on to another: the default one first."""

from collections.abc import Mapping

from quadwatch.operations.notify import acknowledgements, notices
from quadwatch.operations.notify.pager import Pager
from quadwatch.operations.notify.receivers import Receivers
from quadwatch.store import incidents
from quadwatch.store.database import Database, transaction

PATIENCE = 10.0  # seconds for which a receiver may keep failing
PASSED_AT_ONCE = 50


def pass_on(db: Database, pager: Pager, receivers: Receivers, failing: Mapping[str, float], now: float) -> None:
    """`failing` gives the seconds for which each receiver's URL has been failing."""
    working = {
        name: own for name, urls in receivers.channels.items() if (own := {u.name for u in urls} - failing.keys())
    }
    if not working:
        return
    down = [name for name, seconds in failing.items() if seconds >= PATIENCE]
    query = (
        "SELECT id, incident, receiver, time FROM tellings INDEXED BY tellings_owed "
        f"WHERE owed AND (result = 'dropped' OR receiver IN ({', '.join('?' * len(down))})) LIMIT ?"
    )
    if not (owed := db.execute(query, (*down, PASSED_AT_ONCE)).fetchall()):
        return
    with transaction(db):
        for number, incident_id, receiver, time in owed:
            db.execute("UPDATE tellings SET owed = 0 WHERE id = ?", (number,))
            if (incident := incidents.get(db, incident_id)) is None or acknowledgements.of(db, incident):
                continue
            query = "SELECT receiver, result, time FROM tellings WHERE incident = ?"
            sent = db.execute(query, (incident_id,)).fetchall()
            refusing = {receiver, *(name for name, result, _ in sent if result == "dropped")}
            heir = next((name for name, urls in working.items() if urls - refusing), None)
            if heir and not any(name in working[heir] - refusing and at >= time for name, _, at in sent):
                notice = notices.get(db, incident_id)  # what it announced has nothing that is silenced
                pager.stand_in(notice.announced if notice and notice.announced else incident, heir, receiver, now)
