"""Spans of time as people write them."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from quadwatch.domain.times import seconds


def _parsed(value: Any) -> float:
    """A bare 15 is refused: it could mean seconds or minutes."""
    return 0.0 if value in (0, "0") else seconds(str(value))


Duration = Annotated[float, BeforeValidator(_parsed), Field(allow_inf_nan=False)]  # in seconds, once read
