"""Incidents, and the alerts that describe them."""

from typing import Any, Literal

from msgspec import Struct, to_builtins

from quadwatch.domain.findings import Evidence
from quadwatch.domain.rows import Risk
from quadwatch.domain.times import iso

MAX_DEVICES_NAMED = 500


class Incident(Struct, frozen=True, kw_only=True):
    """One revision of an incident."""

    id: str
    revision: int
    status: Literal["firing", "resolved"]
    risk: Risk
    kind: str
    summary: str
    starts_at: float
    updated_at: float
    ends_at: float | None = None
    zone: str
    devices: tuple[str, ...]
    score: float
    model: str
    evidence: tuple[Evidence, ...]
    principal: str | None = None
    bound: bool = False
    features: tuple[float, ...] = ()
    fired_on: tuple[str, ...] = ()  # each `<risk>/<kind>` that it has been announced under

    def alert(self) -> dict[str, Any]:
        alert = {
            "schema": 1,
            "id": self.id,
            "revision": self.revision,
            "status": self.status,
            "risk": self.risk,
            "kind": self.kind,
            "summary": self.summary,
            "starts_at": iso(self.starts_at),
            "updated_at": iso(self.updated_at),
            "ends_at": None if self.ends_at is None else iso(self.ends_at),
            "zone": self.zone,
            "devices": list(self.devices[:MAX_DEVICES_NAMED]),
            "score": round(self.score, 3),
            "model": self.model,
            "evidence": to_builtins(list(self.evidence)),
        }
        if self.principal is not None:
            alert |= {"principal": self.principal, "principal_bound": self.bound}
        return alert
