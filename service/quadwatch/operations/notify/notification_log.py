"""The record of who was told what, and when."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from quadwatch.domain.times import iso
from quadwatch.store.database import Database

MAX_KEPT = 100_000
FIRST_KEPT, LATEST_KEPT = 20, 80  # of one incident
LONGEST_DETAIL = 200

Why = Literal["opened", "news", "reminder", "escalation", "handover", "stand_in", "digest", "resolved", "silenced"]
_DEEDS = {
    "opened": "Alert to",
    "news": "Update to",
    "reminder": "Reminder to",
    "escalation": "Escalated to",
    "handover": "Handed over to",
    "stand_in": "Passed on to",
    "digest": "In the digest to",
    "resolved": "Resolution to",
}
_RESULTS = {"waiting": ", not delivered yet", "dropped": ", never delivered"}


class Logged(NamedTuple):
    time: float
    receiver: str  # empty where a silence held the incident back
    why: Why
    route: str | None
    detail: str  # the headline that was sent, or the silence
    result: Literal["waiting", "delivered", "dropped", "withheld"]
    settled_at: float | None

    @property
    def text(self) -> str:
        if not self.receiver:
            return f"Held back: {self.detail}"
        deed = _DEEDS.get(self.why, "Silence passed on to")
        return f"{deed} {self.receiver}{f' (route {self.route})' * bool(self.route)}{_RESULTS.get(self.result, '')}"

    def public(self) -> dict[str, Any]:
        times = {"time": iso(int(self.time)), "settled_at": self.settled_at and iso(int(self.settled_at))}
        return self._asdict() | times | {"text": self.text}


class Occasion(NamedTuple):
    """Why a message goes out."""

    incident: str
    time: float
    why: Why
    detail: str
    route: str | None = None
    is_page: bool = False  # if it cannot be delivered, someone else must get it


def add(db: Database, occasion: Occasion, receiver: str = "", outbox_id: int | None = None) -> None:
    incident, time, why, detail, route, is_page = occasion
    columns = incident, time, receiver, why, route, detail[:LONGEST_DETAIL], outbox_id
    added = db.execute(
        "INSERT INTO tellings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?)",
        (*columns, "waiting" if receiver else "withheld", is_page),
    )
    db.execute("DELETE FROM tellings WHERE id <= ? - ?", (added.lastrowid, MAX_KEPT))
    ids = [number for (number,) in db.execute("SELECT id FROM tellings WHERE incident = ? ORDER BY id", (incident,))]
    db.executemany("DELETE FROM tellings WHERE id = ?", ((number,) for number in ids[FIRST_KEPT:-LATEST_KEPT]))


def settle(db: Database, outbox_ids: Iterable[int], result: str, now: float) -> None:
    query = "UPDATE tellings SET result = ?, settled_at = ?, outbox = NULL, owed = owed AND ? WHERE outbox = ?"
    db.executemany(query, ((result, now, result == "dropped", outbox_id) for outbox_id in outbox_ids))


def readdress(db: Database, channel: str, receiver: str) -> None:
    query = "UPDATE tellings SET receiver = ? WHERE outbox IN (SELECT id FROM outbox WHERE channel = ?)"
    db.execute(query, (receiver, channel))


def of(db: Database, incident_id: str) -> list[Logged]:
    """The oldest first. A message for the broker is never settled here: it has been delivered once it has left."""
    query = (
        "SELECT time, receiver, why, route, detail, "
        "CASE WHEN result = 'waiting' AND outbox.id IS NULL THEN 'delivered' ELSE result END, settled_at "
        "FROM tellings LEFT JOIN outbox ON outbox.id = tellings.outbox WHERE incident = ? ORDER BY tellings.id"
    )
    return [Logged(*columns) for columns in db.execute(query, (incident_id,))]
