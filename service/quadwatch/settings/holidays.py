"""Holidays, given as dates, as `FIRST..LAST` ranges or as iCalendar files."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

LONGEST_BREAK = timedelta(days=366)
REPEAT_UNTIL = date(2100, 1, 1)


def _days(first: date, last: date) -> Iterator[date]:
    if not timedelta(0) <= last - first <= LONGEST_BREAK:
        raise ValueError(f"{first}..{last} must run forward and last at most a year")
    return (first + timedelta(days=n) for n in range((last - first).days + 1))


def _calendar_days(path: Path) -> Iterator[date]:
    """The days that a calendar's events cover whole. An hour's meeting is no holiday."""
    import icalendar  # slow to import, and most sites have no calendar
    import recurring_ical_events

    try:
        calendar = icalendar.Calendar.from_ical(path.read_text(encoding="utf-8-sig"))
        events = recurring_ical_events.of(calendar).between(date(2000, 1, 1), REPEAT_UNTIL)
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot read the calendar {path}: {error}") from None
    for event in events:
        start, end = event["DTSTART"].dt, event["DTEND"].dt
        if isinstance(start, datetime):
            start = start.date() + timedelta(days=start.time() > time(0))
            end = (end + timedelta(minutes=1)).date()
        else:
            end = max(end, start + timedelta(days=1))
        if end > start and event.get("STATUS") != "CANCELLED":
            yield from _days(start, end - timedelta(days=1))


def _expand(item: Any) -> Iterator[date]:
    text = str(item).strip()
    if text.lower().endswith((".ics", ".ical")):
        return _calendar_days(Path(text).expanduser())
    first, _, last = text.partition("..")
    try:
        span = date.fromisoformat(first.strip()), date.fromisoformat((last or first).strip())
    except ValueError:
        raise ValueError(f"{text!r} is not YYYY-MM-DD, YYYY-MM-DD..YYYY-MM-DD or an .ics file") from None
    return _days(*span)


def _expand_all(items: Any) -> frozenset[date]:
    listed = items if isinstance(items, list | tuple | set | frozenset) else [items]
    return frozenset(day for item in listed for day in _expand(item))


Holidays = Annotated[frozenset[date], BeforeValidator(_expand_all)]
