"""A silence holds back an incident's notifications. The incident is still found, stored and shown."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from quadwatch.domain.incidents import Incident
from quadwatch.domain.times import iso


def is_within(name: str, zone: str) -> bool:
    return f"{name}/".startswith(f"{zone}/")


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
