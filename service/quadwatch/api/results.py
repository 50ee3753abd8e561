"""What a `Monitor` gives back: the same objects as `replay` writes, as plain dictionaries."""

from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, TypedDict

from quadwatch.domain.rows import Risk, Value


class Row(TypedDict):
    timestamp: str
    principal: str | None
    device: str
    activity: str | None
    message: str
    attribute: str
    value: Value
    score: float | None  # 0 to 1; None while the series is being learned
    risk: Risk
    record: int  # the number of its message or table row in this call, from 1


class Evidence(TypedDict):
    detector: str
    device: str | None
    attribute: str | None
    observed: Value | None
    low: float | None
    high: float | None
    note: str
    quantity: str | None
    unit: str | None
    first: Value | None
    worst: Value | None
    latest: Value | None
    per_hour: bool


class Alert(TypedDict):
    """One revision of an incident."""

    schema: int
    id: str
    fingerprint: str
    revision: int
    status: Literal["firing", "resolved"]
    risk: Risk
    kind: str
    category: str
    danger: bool
    standing: bool
    title: str
    place: str
    summary: str
    starts_at: str
    updated_at: str
    ends_at: str | None
    resolution: str | None
    building: str | None
    zone: str
    devices: list[str]
    score: float
    model: str
    evidence: list[Evidence]
    conditions: list[dict[str, Any]]
    cost: NotRequired[dict[str, Any]]
    principal: NotRequired[str]
    principal_bound: NotRequired[bool]


class Rejected(TypedDict):
    record: int
    reason: str  # a fixed word
    detail: str


@dataclass
class Result:
    rows: list[Row] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)  # every revision, in order
    rejected: list[Rejected] = field(default_factory=list)

    @property
    def incidents(self) -> list[Alert]:
        """The latest revision of each incident that opened, had news or resolved."""
        return list({alert["id"]: alert for alert in self.alerts}.values())

    def __repr__(self) -> str:
        return f"<Result: {len(self.rows)} rows, {len(self.incidents)} incidents, {len(self.rejected)} rejected>"
