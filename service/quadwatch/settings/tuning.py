"""Settings for single devices and series."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, FiniteFloat, StringConstraints, model_validator

from quadwatch.domain.adjustments import Alerts, Limit, Sensitivity
from quadwatch.domain.patterns import name_pattern
from quadwatch.domain.times import DAY
from quadwatch.settings.durations import Duration
from quadwatch.settings.section import Section

LONGEST_DELAY = 30 * DAY
MAX_PATTERNS = 10_000  # of each kind; every new series is compared with all of them
ANY_CASE = BeforeValidator(lambda text: text.strip().lower() if isinstance(text, str) else text)
Pattern = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]


class Selection(Section):
    device: Pattern = "*"
    attribute: Pattern = "*"

    def covers(self, device: str, attribute: str) -> bool:
        return bool(name_pattern(self.attribute).match(attribute) and name_pattern(self.device).match(device))


class Bounds(Section):
    min: FiniteFloat | None = None
    max: FiniteFloat | None = None
    risk: Annotated[Literal["medium", "high"], ANY_CASE] = "high"
    delay: Duration = Field(default=0.0, alias="for")
    margin: FiniteFloat = Field(default=0.0, ge=0)

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("give min, max or both")
        if self.min is not None and self.max is not None:
            if self.min > self.max:
                raise ValueError("min is above max")
            if 2 * self.margin > self.max - self.min:
                raise ValueError("the margin leaves no reading that would end a breach; it counts from both sides")
        if not 0 <= self.delay <= LONGEST_DELAY:
            raise ValueError("a limit's delay is at most 30 days")
        return self

    def limit(self) -> Limit:
        return Limit(self.min, self.max, self.risk, self.delay, self.margin)


class HardLimit(Bounds, Selection):
    """Bounds that hold from the first message."""

    attribute: Pattern


class TuningRule(Selection):
    """For each field, the first matching table that sets it wins."""

    sensitivity: Annotated[Sensitivity | None, ANY_CASE] = None
    alerts: Annotated[Alerts | None, ANY_CASE] = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.model_fields_set & {"device", "attribute"}:
            raise ValueError('give device, attribute or both; device = "*" means every device')
        if self.sensitivity is None and self.alerts is None:
            raise ValueError("give sensitivity, alerts or both")
        return self


class TuningSettings(Section):
    hard_limits: tuple[HardLimit, ...] = Field(default=(), max_length=MAX_PATTERNS)
    """Bounds that hold from the first message."""
    tuning: tuple[TuningRule, ...] = Field(default=(), max_length=MAX_PATTERNS)
    """Calms, mutes or raises the series that match."""
