"""Messages as they arrive, and the activity-log rows made of them."""

from typing import Any, Literal

from msgspec import Struct

from quadwatch.domain.times import iso

Value = bool | int | float | str
Risk = Literal["low", "medium", "high"]
RANK: dict[Risk, int] = {"low": 0, "medium": 1, "high": 2}


class Message(Struct, gc=False):
    received: float
    topic: str
    payload: bytes
    retain: bool = False
    record: int = 0  # its number in a recording
    limits_only: bool = False  # its like has tripped a bug


class Recall(Message, gc=False):
    """A retained message that comes because the gateway asked for it again."""


class Row(Struct, array_like=True, gc=False):
    """One reading, command or label. The pipeline fills in `score` and `risk`."""

    timestamp: float
    attribute: str
    value: Value
    message: str = "data"
    principal: str | None = None
    activity: str | None = None
    score: float | None = None
    risk: Risk = "low"

    def public(self, device: str) -> dict[str, Any]:
        """The seven fields of the activity log."""
        return {
            "timestamp": iso(self.timestamp),
            "principal": self.principal,
            "device": device,
            "activity": self.activity,
            "message": self.message,
            "attribute": self.attribute,
            "value": self.value,
        }

    def scored(self, device: str) -> dict[str, Any]:
        return {**self.public(device), "score": self.score, "risk": self.risk}


class Rejection(Struct):
    received: float
    topic: str
    reason: str  # a fixed word
    detail: str
    sample: str  # the start of the payload, without secrets
    record: int = 0
