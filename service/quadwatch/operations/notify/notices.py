"""What the outside world has been told of each open incident."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from math import inf
from typing import NamedTuple

from msgspec import json

from quadwatch.domain.findings import Cause
from quadwatch.domain.incidents import Condition, Incident
from quadwatch.store.database import Database

_decode = json.Decoder(Incident).decode
_decode_told = json.Decoder(list[tuple[Cause, int]]).decode
_decode_held = json.Decoder(list[tuple[Cause, float | None]]).decode


class Notice(NamedTuple):
    announced: Incident | None = None  # the last revision that went out, without what was silenced then
    withheld: bool = False  # a silence covers the whole incident now
    told: Mapping[Cause, int] = {}  # the revision of each condition's last announced news
    held: Mapping[Cause, float] = {}  # until when a silence held each back; infinite while it does

    def news_in(self, heard: Incident) -> list[Condition]:
        # The tracker gives no revision to the same trouble on a second series, trusting that the first was told.
        troubles = {(cause.kind, cause.subject) for cause in self.told}
        return [
            each
            for each in heard.conditions
            if not (each.is_over or self.is_bygone(each))
            if each.revision > self.told.get(each.cause, 0) or (each.cause.kind, each.cause.subject) not in troubles
        ]

    def is_bygone(self, condition: Condition) -> bool:
        """It ended while it was silenced."""
        return condition.ends_at is not None and condition.ends_at <= self.held.get(condition.cause, 0.0)

    def with_held(self, incident: Incident, heard: Collection[Cause], now: float) -> "Notice":
        """`heard` are those that no silence covers now."""
        held = {}
        for each in incident.conditions:
            if each.cause not in heard and not each.is_over:
                held[each.cause] = inf
            elif each.cause in self.held and not each.is_active:
                held[each.cause] = min(self.held[each.cause], now)
        return self._replace(held=held)

    def after(self, heard: Incident, whole: Incident) -> "Notice":
        """Once this much of an incident has been announced."""
        told = {each.cause: self.told[each.cause] for each in whole.conditions if each.cause in self.told}
        told |= {each.cause: each.revision for each in heard.conditions if not (each.is_over or self.is_bygone(each))}
        return Notice(heard, False, told, self.held)


def get(db: Database, incident_id: str) -> Notice | None:
    query = "SELECT announced, withheld, told, held FROM notices WHERE incident = ?"
    if (found := db.execute(query, (incident_id,)).fetchone()) is None:
        return None
    announced, withheld, told, held = found
    until = {cause: inf if time is None else time for cause, time in _decode_held(held or "[]")}  # JSON has no infinity
    return Notice(announced and _decode(announced), bool(withheld), dict(_decode_told(told or "[]")), until)


def put(db: Database, incident_id: str, notice: Notice) -> None:
    announced = notice.announced and json.encode(notice.announced)
    told, held = (json.encode(list(each.items())) for each in (notice.told, notice.held))
    columns = incident_id, announced, notice.withheld, told, held
    db.execute("INSERT OR REPLACE INTO notices VALUES (?, ?, ?, ?, ?)", columns)


def owe(db: Database, incident_id: str) -> None:
    """Have the next review announce an incident, if that has not been done."""
    db.execute("INSERT OR IGNORE INTO notices VALUES (?, NULL, 1, NULL, NULL)", (incident_id,))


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
