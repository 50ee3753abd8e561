"""What the site pays for energy and water."""

from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from quadwatch.domain.findings import Use
from quadwatch.settings.section import Section

Price = Annotated[float, Field(ge=0, le=1e9, allow_inf_nan=False)]


class Prices(Section):
    currency: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=10)] | None = None
    heating: Price | None = None  # for a kWh that reaches the air or the water, as is cooling
    cooling: Price | None = None
    electricity: Price | None = None
    water: Price | None = None  # for a m³

    def of(self, use: Use) -> float | None:
        price: float | None = getattr(self, use)
        return price

    @model_validator(mode="after")
    def _check_currency(self) -> Self:
        if self.currency is None and self.model_dump(exclude_none=True):
            raise ValueError('name the currency too, such as currency = "EUR"')
        return self
