"""A silence holds back an incident's notifications. The incident is still found, stored and shown."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct, json
from msgspec.structs import asdict

from quadwatch.domain.incidents import Condition, Incident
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

    def covers(self, incident: Incident, condition: Condition | None = None) -> bool:
        """All that is named must fit the condition, or the whole incident."""
        trouble = condition or incident
        return (
            self.incident in (None, incident.id)
            and self.kind in (None, trouble.kind)
            and (self.zone is None or is_within(trouble.zone, self.zone))
            and (self.device is None or trouble.devices == (self.device,))
        )

    def public(self) -> dict[str, Any]:
        return asdict(self) | {"starts_at": iso(int(self.starts_at)), "ends_at": iso(int(self.ends_at))}


def as_heard(silences: Sequence[Silence], incident: Incident) -> tuple[Incident, Silence | None]:
    """The incident without its silenced conditions. If nothing is left: all of it, and the longest of its silences."""
    conditions = [each for each in incident.conditions if not each.is_over] or list(incident.conditions)
    covering: list[Silence | None] = [
        next((s for s in reversed(silences) if s.covers(incident, each)), None) for each in (*conditions,) or (None,)
    ]
    if all(covering):
        return incident, max(filter(None, covering), key=lambda silence: silence.ends_at)
    if not any(covering):
        return incident, None
    return incident.of([each for each, silence in zip(conditions, covering, strict=True) if not silence]), None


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
