"""Requests to the trainer, and its answers."""

from typing import Any, Literal

from msgspec import Struct

from quadwatch.domain.times import HOUR

RISK_JOB = "risk"
ASK_EVERY = 6 * HOUR  # training is asked for only at ticks on these, so a replay may batch all between two


class TrainingRequest(Struct, frozen=True):
    job: str
    time: float  # the trainer sees history up to here
    reason: str
    force: bool = False  # replace the model in use without a comparison, since it learned from something revoked


class TrainingResult(Struct, frozen=True):
    outcome: Literal["promoted", "refused", "failed"]
    reason: str
    artifact: bytes = b""
    figures: dict[str, Any] = {}
