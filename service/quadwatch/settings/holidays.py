"""Holidays, given as dates, as `FIRST..LAST` ranges or as iCalendar files."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, ValidationInfo

from quadwatch.domain.named_files import check_file

LARGEST_FILE = 1 << 26
CLOCK_CHANGE = timedelta(hours=1)
LONGEST_BREAK = timedelta(days=366)
REPEAT_UNTIL = date(2100, 1, 1)


def _days(first: date, last: date) -> Iterator[date]:
    if not timedelta(0) <= last - first <= LONGEST_BREAK:
        raise ValueError(f"{first}..{last} must run forward and last at most a year")
    return (first + timedelta(days=n) for n in range((last - first).days + 1))


def _calendar_days(path: Path, zone: tzinfo) -> Iterator[date]:
    """The days that a calendar's events cover whole. An hour's meeting is no holiday."""
    import icalendar  # slow to import, and most sites have no calendar
    import recurring_ical_events

    try:
        check_file(path, LARGEST_FILE)
        lines = path.read_text(encoding="utf-8-sig").split("\n")
        calendar = icalendar.Calendar.from_ical("\n".join(line.rstrip() for line in lines))
        for event in calendar.walk("VEVENT"):
            if "DTSTART" not in event:
                raise ValueError(
                    f"the event {str(event.get('SUMMARY') or event.get('UID', ''))!r} has no start (DTSTART)"
                )
        events = recurring_ical_events.of(calendar).between(date(2000, 1, 1), REPEAT_UNTIL)
        spans = [_whole_days(event, zone) for event in events if event.get("STATUS") != "CANCELLED"]
    except Exception as error:  # the libraries raise all kinds for a damaged event
        raise ValueError(f"cannot read the calendar {path}: {error}") from None
    for start, end in spans:
        if end > start:
            yield from _days(start, end - timedelta(days=1))


def _whole_days(event: Any, zone: tzinfo) -> tuple[date, date]:
    """The first, and the one after the last."""
    start, end = event["DTSTART"].dt, event["DTEND"].dt
    if not isinstance(start, datetime):
        return start, max(end, start + timedelta(days=1))
    # One that runs from midnight to midnight as it is written means those dates, whatever zone it names.
    if start.tzinfo and not start.time() == time(0) == (end + timedelta(minutes=end.minute == 59)).time().replace(
        second=0
    ):
        # A repeat in another zone than the site's slips off midnight when the clocks change.
        start, end = start.astimezone(zone) - CLOCK_CHANGE, end.astimezone(zone) + CLOCK_CHANGE
    return start.date() + timedelta(days=start.time() > time(0)), (end + timedelta(minutes=1)).date()


def _expand(item: Any, zone: tzinfo) -> Iterator[date]:
    text = str(item).strip()
    if text.lower().endswith((".ics", ".ical")):
        return _calendar_days(Path(text).expanduser(), zone)
    first, _, last = text.partition("..")
    try:
        span = date.fromisoformat(first.strip()), date.fromisoformat((last or first).strip())
    except ValueError:
        raise ValueError(f"{text!r} is not YYYY-MM-DD, YYYY-MM-DD..YYYY-MM-DD or an .ics file") from None
    return _days(*span)


def _expand_all(items: Any, settings: ValidationInfo) -> frozenset[date]:
    zone = ZoneInfo((settings.data or {}).get("timezone", "UTC"))  # a bad one has its own error
    listed = items if isinstance(items, list | tuple | set | frozenset) else [items]
    return frozenset(day for item in listed for day in _expand(item, zone))


Holidays = Annotated[frozenset[date], BeforeValidator(_expand_all)]
