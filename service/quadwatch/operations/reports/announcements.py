"""When each incident was first announced at each risk, which its latest revision no longer tells."""

from collections.abc import Sequence

from msgspec import json

from quadwatch.domain.incidents import Incident
from quadwatch.pipeline.output import Output
from quadwatch.store.database import Database

MAX_KEPT = 200_000


def record_announcements(db: Database, output: Output) -> None:
    if firing := [(each.id, each.risk, each.updated_at) for each in output.incidents if each.status == "firing"]:
        db.executemany("INSERT OR IGNORE INTO announcements VALUES (NULL, ?, ?, ?)", firing)
        db.execute("DELETE FROM announcements WHERE number <= (SELECT max(number) FROM announcements) - ?", (MAX_KEPT,))


def announced_at(db: Database, incidents: Sequence[Incident]) -> list[float]:
    """Each at its present risk. For one that is older than this table, its start has to serve."""
    query = "SELECT incident, risk, time FROM announcements WHERE incident IN (SELECT value FROM json_each(?))"
    found = db.execute(query, (json.encode([each.id for each in incidents]).decode(),))
    times = {(name, risk): float(time) for name, risk, time in found}
    return [times.get((each.id, each.risk), each.starts_at) for each in incidents]
