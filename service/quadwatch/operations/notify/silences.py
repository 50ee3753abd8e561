"""A silence holds back an incident's notifications. The incident is still found, stored and shown."""

from collections.abc import Sequence
from datetime import datetime
from math import inf
from typing import Any
from zoneinfo import ZoneInfo

from msgspec import Struct, json
from msgspec.structs import replace

from quadwatch.domain.dangers import may_be_silenced
from quadwatch.domain.incidents import Condition, Incident, Seen
from quadwatch.domain.names import is_within
from quadwatch.domain.times import HOUR, iso
from quadwatch.settings.clock_times import EVERY_DAY, Recurring
from quadwatch.settings.week import WEEKDAYS
from quadwatch.store import incidents
from quadwatch.store.database import Database

MAX_SILENCES = 500
_CLOCK_CHANGE = 2 * HOUR  # at most
SCOPE = ("incident", "building", "zone", "device", "attribute", "kind")


class Repeat(Struct, frozen=True):
    days: tuple[int, ...]  # on which it starts; Monday is 0
    until: float
    timezone: str

    def __str__(self) -> str:
        return "daily" if self.days == EVERY_DAY else ",".join(WEEKDAYS[day][:3] for day in self.days)


class Silence(Struct, frozen=True, kw_only=True):
    id: str
    author: str
    reason: str
    starts_at: float
    ends_at: float  # of this turn, if it repeats
    incident: str | None = None
    building: str | None = None
    zone: str | None = None
    device: str | None = None
    attribute: str | None = None
    kind: str | None = None
    is_planned: bool = False  # otherwise it holds from the moment it is made, even if the clock is then set back
    repeat: Repeat | None = None
    dangers: bool = False  # it holds them back too
    seen: Seen | None = None  # of its incident; they stay covered if they go on as another one

    @property
    def scope(self) -> str:
        named = " and ".join(f"{field} {getattr(self, field)}" for field in SCOPE if getattr(self, field))
        return f"{named}, dangers included" if self.dangers else named

    def covers(self, condition: Condition) -> bool:
        """All that is named must fit."""
        return (
            may_be_silenced(condition, self.dangers)
            and (self.incident is None or condition.is_among(self.seen or frozenset()))
            and self.kind in (None, condition.kind)
            and self.building in (None, condition.building)
            and (self.zone is None or is_within(condition.zone, self.zone))
            and (self.device is None or condition.devices == (self.device,))
            and (self.attribute is None or _attributes(condition) == {self.attribute})
        )

    def is_in_force(self, now: float) -> bool:
        return now < self.ends_at and (self.starts_at <= now or not self.is_planned)

    def turn(self, now: float) -> "Silence | None":
        """With the times of its present or next turn, if it has one."""
        if self.repeat is None:
            return self if now < self.ends_at else None
        tz = ZoneInfo(self.repeat.timezone)
        first, last = (datetime.fromtimestamp(time, tz) for time in (self.starts_at, self.ends_at))
        # Both ends keep their time of day, so a night from 22:00 to 06:00 is an hour longer when the clocks go back.
        length = last - first
        starts = Recurring(first.time(), self.repeat.days)
        starts_at = max(now - length.total_seconds() - _CLOCK_CHANGE, self.starts_at - 1)
        while (starts_at := starts.after(starts_at, tz)) < self.repeat.until:
            ends_at = min((datetime.fromtimestamp(starts_at, tz) + length).timestamp(), self.repeat.until)
            if now < ends_at:
                return replace(self, starts_at=starts_at, ends_at=ends_at)
        return None

    def public(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("id", "author", "reason", *SCOPE, "scope", "dangers")} | {
            "starts_at": iso(int(self.starts_at)),
            "ends_at": iso(int(self.ends_at)),
            "repeat": self.repeat and str(self.repeat),
            "until": self.repeat and iso(int(self.repeat.until)),
        }


def _attributes(condition: Condition) -> set[str | None]:
    """A condition on one series may quote others, such as its set point."""
    if any(piece.attribute == condition.cause.detail for piece in condition.evidence):
        return {condition.cause.detail}
    return {piece.attribute for piece in condition.evidence}


def as_heard(silences: Sequence[Silence], incident: Incident) -> tuple[Incident, Silence | None]:
    """The incident without its silenced conditions. If nothing is left: all of it, and the longest of its silences."""
    conditions = [each for each in incident.conditions if not each.is_over] or list(incident.conditions)
    covering = [next((s for s in reversed(silences) if s.covers(each)), None) for each in conditions]
    if all(covering):
        return incident, max(filter(None, covering), key=lambda silence: silence.ends_at)
    if not any(covering):
        return incident, None
    return incident.of([each for each, silence in zip(conditions, covering, strict=True) if not silence]), None


_decode = json.Decoder(Silence).decode


def add(db: Database, silence: Silence, now: float) -> None:
    if silence.incident and silence.seen is None and (incident := incidents.get(db, silence.incident)):
        silence = replace(silence, seen=incident.seen())
    last_end = silence.repeat.until if silence.repeat else silence.ends_at
    db.execute("DELETE FROM silences WHERE ends_at <= ?", (now,))
    db.execute("INSERT OR REPLACE INTO silences VALUES (?, ?, ?)", (silence.id, last_end, json.encode(silence)))


def remove(db: Database, silence_id: str) -> None:
    db.execute("DELETE FROM silences WHERE id = ?", (silence_id,))


def scheduled(db: Database, now: float) -> list[Silence]:
    """Those in force or still to come, each as its present or next turn. The first to end comes first."""
    stored = db.execute("SELECT body FROM silences WHERE ends_at > ?", (now,))
    turns = filter(None, (_decode(body).turn(now) for (body,) in stored))
    return sorted(turns, key=lambda silence: (silence.ends_at, silence.id))


def active(db: Database, now: float) -> list[Silence]:
    return [silence for silence in scheduled(db, now) if silence.is_in_force(now)]


def next_change(db: Database, now: float) -> float:
    """When one next starts or ends."""
    return min((each.ends_at if each.is_in_force(now) else each.starts_at for each in scheduled(db, now)), default=inf)
