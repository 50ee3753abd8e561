"""When each incident was first announced at each risk, which its latest revision no longer tells."""

from quadwatch.domain.incidents import Incident
from quadwatch.pipeline.output import Output
from quadwatch.store.database import Database

MAX_KEPT = 200_000


def record_announcements(db: Database, output: Output) -> None:
    if firing := [(each.id, each.risk, each.updated_at) for each in output.incidents if each.status == "firing"]:
        db.executemany("INSERT OR IGNORE INTO announcements VALUES (NULL, ?, ?, ?)", firing)
        db.execute("DELETE FROM announcements WHERE number <= (SELECT max(number) FROM announcements) - ?", (MAX_KEPT,))


def announced_at(db: Database, incident: Incident) -> float:
    """At its present risk. For one that is older than this table, its start has to serve."""
    query = "SELECT time FROM announcements WHERE incident = ? AND risk = ?"
    found = db.execute(query, (incident.id, incident.risk)).fetchone()
    return float(found[0]) if found else incident.starts_at
