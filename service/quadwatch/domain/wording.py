"""Readings as an alert spells them."""

import re
from collections.abc import Iterable
from math import floor, log10

from quadwatch.domain.rows import Value

DIGITS = 4
_LENGTH = r"[\d.]+ (?:s|min|h|days)\b"
_AGE = re.compile(rf" \((?<=\d\d:\d\d \(){_LENGTH}\)|; outside for {_LENGTH}")


def amount(value: Value, unit: str | None = None) -> str:
    """
    >>> amount(21.4567, "°C"), amount(12345.678, "W"), amount(True), amount(0.000123)
    ('21.46 °C', '12346 W', 'true', '0.000123')
    """
    if isinstance(value, bool | str):
        return f'"{value}"' if isinstance(value, str) else str(value).lower()
    number = f"{value:.0f}" if 10**DIGITS <= abs(value) < 1e12 else f"{value + 0.0:.{DIGITS}g}"
    return f"{number} {unit}" if unit else number


def about(amount: float) -> str:
    """An estimate has two figures.

    >>> about(12_345), about(0.4567)
    ('12,000', '0.46')
    """
    return f"{round(amount, 1 - floor(log10(abs(amount) or 1))):,.12g}"


def ageless(sentence: str) -> str:
    """How long a trouble has lasted is true only when its sentence is written. When it began stays true.

    >>> ageless("it is shut, since Thu 21:00 (38 h). Check it"), ageless("heat 9, expected 5; outside for 2 days")
    ('it is shut, since Thu 21:00. Check it', 'heat 9, expected 5')
    """
    return _AGE.sub("", sentence)


def listed(words: Iterable[str]) -> str:
    """
    >>> listed("a"), listed("abc")
    ('a', 'a, b and c')
    """
    *most, last = words
    return f"{', '.join(most)} and {last}" if most else last
