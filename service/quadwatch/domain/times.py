"""Times are epoch seconds everywhere; these turn them into text."""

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
