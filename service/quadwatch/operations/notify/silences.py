"""A silence holds back an incident's notifications. The incident is still found, stored and shown."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct, json
from msgspec.structs import asdict

from quadwatch.domain.incidents import Incident
from quadwatch.domain.names import is_within
from quadwatch.domain.times import iso
from quadwatch.store.database import Database

MAX_SILENCES = 500


class Silence(Struct, frozen=True, kw_only=True):
    id: str
    author: str
    reason: str
    starts_at: float
    ends_at: float
    incident: str | None = None
    zone: str | None = None
    device: str | None = None
    kind: str | None = None

    def covers(self, incident: Incident) -> bool:
        """All that is named must fit the whole incident: one that spreads beyond the device or zone is announced."""
        return (
            self.incident in (None, incident.id)
            and self.kind in (None, incident.kind)
            and (self.zone is None or is_within(incident.zone, self.zone))
            and (self.device is None or incident.devices == (self.device,))
        )

    def public(self) -> dict[str, Any]:
        return asdict(self) | {"starts_at": iso(int(self.starts_at)), "ends_at": iso(int(self.ends_at))}


def covering(silences: Iterable[Silence], incident: Incident) -> Silence | None:
    """The one that lasts longest."""
    return max((silence for silence in silences if silence.covers(incident)), key=lambda s: s.ends_at, default=None)


_decode = json.Decoder(Silence).decode


def add(db: Database, silence: Silence) -> None:
    db.execute("DELETE FROM silences WHERE ends_at <= ?", (silence.starts_at,))
    db.execute("INSERT OR REPLACE INTO silences VALUES (?, ?, ?)", (silence.id, silence.ends_at, json.encode(silence)))


def remove(db: Database, silence_id: str) -> None:
    db.execute("DELETE FROM silences WHERE id = ?", (silence_id,))


def active(db: Database, now: float) -> list[Silence]:
    """The first to end comes first."""
    query = "SELECT body FROM silences WHERE ends_at > ? ORDER BY ends_at, id"
    return [_decode(body) for (body,) in db.execute(query, (now,))]
