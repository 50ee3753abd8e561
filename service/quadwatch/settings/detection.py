"""Settings for the detectors and the trainer."""

from typing import Literal, Self

from pydantic import FiniteFloat, model_validator

from quadwatch.settings.section import Section

Sensitivity = Literal["low", "normal", "high"]
Balance = Literal[
    "weights",
    "random-over",
    "random-under",
    "cluster-centroids",
    "smote",
    "borderline-1",
    "borderline-2",
    "svm-smote",
    "adasyn",
    "smote-tomek",
    "smote-enn",
]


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
