"""Who has taken an incident on."""

from quadwatch.domain.incidents import Incident
from quadwatch.store.database import Database

MAX_KEPT = 10_000


def add(db: Database, incident_id: str, risk: str, author: str, time: float, take_over: bool = False) -> None:
    """The first at each risk stands, unless the author means to take over."""
    db.execute("DELETE FROM acknowledgements WHERE incident = ? AND (risk != ? OR ?)", (incident_id, risk, take_over))
    db.execute("INSERT OR IGNORE INTO acknowledgements VALUES (?, ?, ?, ?)", (incident_id, risk, author, time))
    db.execute(
        "DELETE FROM acknowledgements WHERE incident IN "
        "(SELECT incident FROM acknowledgements ORDER BY time DESC LIMIT -1 OFFSET ?)",
        (MAX_KEPT,),
    )


def of(db: Database, incident: Incident) -> tuple[str, float] | None:
    """The author and the time, unless the risk has grown since."""
    query = "SELECT author, time FROM acknowledgements WHERE incident = ? AND risk = ?"
    found: tuple[str, float] | None = db.execute(query, (incident.id, incident.risk)).fetchone()
    return found
