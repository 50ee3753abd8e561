"""What the outside world has been told of each open incident."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import json

from quadwatch.domain.incidents import Incident
from quadwatch.store.database import Database

_decode = json.Decoder(Incident).decode


class Notice(NamedTuple):
    announced: Incident | None = None  # the last revision that went out
    withheld: bool = False  # a silence covers the incident now


def get(db: Database, incident_id: str) -> Notice:
    found = db.execute("SELECT announced, withheld FROM notices WHERE incident = ?", (incident_id,)).fetchone()
    return Notice(found[0] and _decode(found[0]), bool(found[1])) if found else Notice()


def put(db: Database, incident_id: str, notice: Notice) -> None:
    announced = notice.announced and json.encode(notice.announced)
    db.execute("INSERT OR REPLACE INTO notices VALUES (?, ?, ?)", (incident_id, announced, notice.withheld))


def remove(db: Database, incident_id: str) -> None:
    db.execute("DELETE FROM notices WHERE incident = ?", (incident_id,))


def current(db: Database) -> list[tuple[Incident, bool]]:
    """The latest revision of every incident that has a notice, and whether it is withheld."""
    query = "SELECT body, withheld FROM notices JOIN incidents ON incidents.id = incident ORDER BY updated_at, id"
    return [(_decode(body), bool(withheld)) for body, withheld in db.execute(query)]


def firing(db: Database) -> Iterator[Incident]:
    """Those announced and not withheld. They are read at once and decoded later, by whichever thread iterates."""
    rows: Iterable[tuple[bytes]] = db.execute("SELECT announced FROM notices WHERE NOT withheld").fetchall()
    return (_decode(body) for (body,) in rows)


def withheld_by_risk(db: Database) -> dict[str, int]:
    query = "SELECT risk, count(*) FROM notices JOIN incidents ON incidents.id = incident WHERE withheld GROUP BY risk"
    return dict(db.execute(query))


def count_waiting(db: Database, channel: str) -> int:
    return int(db.execute("SELECT count(*) FROM outbox WHERE channel = ?", (channel,)).fetchone()[0])
