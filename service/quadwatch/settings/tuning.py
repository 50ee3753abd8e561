"""Settings for single devices and series."""

from typing import Literal, Self

from pydantic import FiniteFloat, model_validator

from quadwatch.settings.section import Section


class HardLimit(Section):
    """Bounds that hold from the first message. Names may use `*` and `?`."""

    attribute: str
    device: str = "*"
    min: FiniteFloat | None = None
    max: FiniteFloat | None = None
    risk: Literal["medium", "high"] = "high"

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("give min, max or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max")
        return self


class TuningSettings(Section):
    hard_limits: tuple[HardLimit, ...] = ()
