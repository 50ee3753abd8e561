"""What incidents are searched by, apart from their large bodies; and each one's revisions, for its timeline."""

from math import inf

from quadwatch.store import incidents
from quadwatch.store.database import Database

_STATEMENTS = (
    # `places` and `devices` hold one name a line. `urgency` is 2 for an open page, 1 for an open task, and else 0.
    """CREATE TABLE incident_search (
        id TEXT PRIMARY KEY, urgency INTEGER NOT NULL, starts_at REAL NOT NULL, ends_at REAL, risk TEXT NOT NULL,
        standing INTEGER NOT NULL, kinds TEXT NOT NULL, categories TEXT NOT NULL, zones TEXT NOT NULL,
        places TEXT NOT NULL, devices TEXT NOT NULL, words TEXT NOT NULL
    )""",
    "CREATE INDEX incident_search_in_order ON incident_search (urgency, starts_at, id)",
    """CREATE TABLE incident_revisions (
        incident TEXT NOT NULL, revision INTEGER NOT NULL, time REAL NOT NULL, status TEXT NOT NULL,
        risk TEXT NOT NULL, text TEXT NOT NULL, PRIMARY KEY (incident, revision)
    ) WITHOUT ROWID""",
    """CREATE TRIGGER incident_removed AFTER DELETE ON incidents BEGIN
        DELETE FROM incident_search WHERE id = old.id;
        DELETE FROM incident_revisions WHERE incident = old.id;
    END""",
)


def migrate(db: Database) -> None:
    for statement in _STATEMENTS:
        db.execute(statement)
    for incident in incidents.since(db, -inf):
        incidents.save(db, incident)
