"""Times are epoch seconds everywhere; these turn them into text."""

import re
from datetime import UTC, datetime

MINUTE = 60.0
HOUR = 3600.0
DAY = 86400.0


def iso(time: float) -> str:
    text = datetime.fromtimestamp(time, UTC).isoformat().removesuffix("+00:00")
    return (text.removesuffix("000") if "." in text else text) + "Z"


def duration(seconds: float) -> str:
    """A span in the unit that a person would pick.

    >>> duration(5400), duration(3 * DAY)
    ('90 min', '3 days')
    """
    for unit, name in ((DAY, "days"), (HOUR, "h"), (MINUTE, "min")):
        if seconds >= 2 * unit:
            return f"{seconds / unit:.0f} {name}"
    return f"{seconds:.0f} s" if seconds >= 1 else f"{seconds:.2g} s"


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
