"""Spans of time as people write them."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from quadwatch.domain.times import DAY, HOUR, MINUTE

_UNITS = {
    **dict.fromkeys(("seconds", "secs"), 1.0),
    **dict.fromkeys(("minutes", "mins"), MINUTE),
    **dict.fromkeys(("hours", "hrs"), HOUR),
    "days": DAY,
    "weeks": 7 * DAY,
}
_PART = re.compile(r"(\d+(?:\.\d+)?)\s*([a-z]+)\s*")
_LONGEST_TEXT = 100
_EXPECTED = 'expected a time with its unit, such as "30m", "2h" or "3d"'


def seconds(text: str) -> float:
    """Raises ValueError.

    >>> seconds("1h30m"), seconds("3 days")
    (5400.0, 259200.0)
    """
    text = text.strip().lower()
    parts = _PART.findall(text) if len(text) <= _LONGEST_TEXT else []
    sizes = [next((size for name, size in _UNITS.items() if name.startswith(unit)), 0) for _, unit in parts]
    if not parts or not all(sizes) or _PART.sub("", text):
        raise ValueError(_EXPECTED)
    return sum(float(number) * size for (number, _), size in zip(parts, sizes, strict=True))


def _parsed(value: Any) -> float:
    """A bare 15 is refused: it could mean seconds or minutes."""
    return 0.0 if value in (0, "0") else seconds(str(value))


Duration = Annotated[float, BeforeValidator(_parsed), Field(allow_inf_nan=False)]  # in seconds, once read
