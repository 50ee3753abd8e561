"""How single devices and series are tuned, whether by the settings or by an operator."""

from math import inf
from typing import Literal

from msgspec import Struct

from quadwatch.domain.times import MINUTE, duration

Sensitivity = Literal["low", "normal", "high"]
Alerts = Literal["never", "normal", "critical"]
MAX_ADJUSTMENTS = 5_000


class Limit(Struct, frozen=True):
    min: float | None = None
    max: float | None = None
    risk: Literal["medium", "high"] = "high"
    delay: float = 0.0  # seconds that a series must stay outside
    margin: float = 0.0  # how far it must come back inside, in its own unit
    per_hour: bool = False  # on a counter's increase, and not on its total

    def excess(self, value: float) -> float:
        """How far outside a value is. It is negative inside."""
        return max(-inf if self.min is None else self.min - value, -inf if self.max is None else value - self.max)

    @property
    def tells_on_from_off(self) -> bool:
        return (self.excess(0) > 0) != (self.excess(1) > 0)

    def expected(self, unit: str = "") -> str:
        sides = (("at least", self.min), ("at most", self.max))
        return " and ".join(f"{word} {bound:g}{unit}" for word, bound in sides if bound is not None)

    def side_and_risk(self) -> str:
        return f"{self.risk}-risk hard limit"

    def described(self) -> str:
        delay = f"{self.delay / MINUTE:g} min" if MINUTE <= self.delay < 1000 * MINUTE else duration(self.delay)
        parts = [self.expected(" an hour" * self.per_hour), *[f"after {delay} outside"] * bool(self.delay)]
        parts += [f"with a margin of {self.margin:g}"] * bool(self.margin)
        return ", ".join([*parts, f"{self.risk} risk"])


class Adjustment(Struct, frozen=True, kw_only=True):
    """An operator's tuning of one series, or of a whole device. Its names are exact, not patterns."""

    id: str
    device: str
    attribute: str | None = None
    limit: Limit | None = None
    sensitivity: Sensitivity | None = None
    alerts: Alerts | None = None
    reason: str = ""

    def described(self) -> str:
        alerts = {"never": "charted, but never alerts", "normal": "alerts as usual", "critical": "critical", None: None}
        limit = f"limit: {self.limit.described()}" if self.limit else None
        sensitivity = self.sensitivity and f"{self.sensitivity} sensitivity"
        return "; ".join(filter(None, (limit, sensitivity, alerts[self.alerts])))
