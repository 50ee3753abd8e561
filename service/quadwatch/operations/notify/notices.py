"""What the outside world has been told of each open incident."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import json

from quadwatch.domain.findings import Cause
from quadwatch.domain.incidents import Condition, Incident
from quadwatch.store.database import Database

_decode = json.Decoder(Incident).decode
_decode_told = json.Decoder(list[tuple[Cause, int]]).decode


class Notice(NamedTuple):
    announced: Incident | None = None  # the last revision that went out, without what was silenced then
    withheld: bool = False  # a silence covers the whole incident now
    told: dict[Cause, int] | None = None  # the revision of each condition's last announced news; format 1 kept none

    def news_in(self, heard: Incident) -> list[Condition]:
        current = [each for each in heard.conditions if not each.is_over]
        if self.announced is None:
            return current
        if self.told is None:
            return [each for each in current if each.revision > self.announced.revision]
        # The book gives no revision to the same trouble on a second series, trusting that the first was told.
        troubles = {(cause.trouble, cause.subject) for cause in self.told}
        return [
            each
            for each in current
            if each.revision > self.told.get(each.cause, 0) or (each.cause.trouble, each.cause.subject) not in troubles
        ]

    def after(self, heard: Incident, whole: Incident) -> "Notice":
        """Once this much of an incident has been announced."""
        before = self.told or {}
        told = {each.cause: before[each.cause] for each in whole.conditions if each.cause in before}
        told |= {each.cause: each.revision for each in heard.conditions if not each.is_over}
        return Notice(heard, False, told)


def get(db: Database, incident_id: str) -> Notice | None:
    found = db.execute("SELECT announced, withheld, told FROM notices WHERE incident = ?", (incident_id,)).fetchone()
    if found is None:
        return None
    announced, withheld, told = found
    return Notice(announced and _decode(announced), bool(withheld), told and dict(_decode_told(told)))


def put(db: Database, incident_id: str, notice: Notice) -> None:
    announced = notice.announced and json.encode(notice.announced)
    told = None if notice.told is None else json.encode(list(notice.told.items()))
    db.execute("INSERT OR REPLACE INTO notices VALUES (?, ?, ?, ?)", (incident_id, announced, notice.withheld, told))


def owe(db: Database, incident_id: str) -> None:
    """Have the next review announce an incident, if that has not been done."""
    db.execute("INSERT OR IGNORE INTO notices VALUES (?, NULL, 1, NULL)", (incident_id,))


def remove(db: Database, incident_id: str) -> None:
    db.execute("DELETE FROM notices WHERE incident = ?", (incident_id,))


def current(db: Database) -> list[Incident]:
    """The latest revision of every incident that has a notice."""
    query = "SELECT body FROM notices JOIN incidents ON incidents.id = incident ORDER BY updated_at, id"
    return [_decode(body) for (body,) in db.execute(query)]


def firing(db: Database) -> Iterator[Incident]:
    """Those announced and not withheld. They are read at once and decoded later, by whichever thread iterates."""
    rows: Iterable[tuple[bytes]] = db.execute("SELECT announced FROM notices WHERE NOT withheld").fetchall()
    return (_decode(body) for (body,) in rows)


def withheld_by_risk(db: Database) -> dict[str, int]:
    query = "SELECT risk, count(*) FROM notices JOIN incidents ON incidents.id = incident WHERE withheld GROUP BY risk"
    return dict(db.execute(query))
