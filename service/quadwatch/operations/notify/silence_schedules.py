"""When a silence holds, from the words that an operator gives."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from quadwatch.domain.errors import UsageError
from quadwatch.domain.times import DAY, MINUTE
from quadwatch.operations.notify.silences import Repeat
from quadwatch.settings import Settings
from quadwatch.settings.clock_times import EVERY_DAY, recurring, weekdays

FURTHEST = 366 * DAY  # ahead, for a start or for the last repeat


def moment(text: str, now: float, settings: Settings) -> float:
    """Such as `22:00` or `sat 08:00`, for the next such time, or `2026-03-02 22:00`. Without an offset it is local."""
    with suppress(ValueError):
        return recurring(text).after(now, settings.tzinfo)
    with suppress(ValueError, OverflowError):
        given = datetime.fromisoformat(text.strip())
        if abs((time := given.replace(tzinfo=given.tzinfo or settings.tzinfo).timestamp()) - now) > FURTHEST:
            raise UsageError(f"{text} is more than a year away")
        return time
    raise UsageError(f"{text} is not a time such as 22:00, sat 08:00 or 2026-03-02 22:00")


def timing(
    seconds: float, start: str | None, repeat: str | None, until: str | None, now: float, settings: Settings
) -> dict[str, Any]:
    """The fields of a Silence that say when it holds."""
    starts_at = moment(start, now, settings) if start else now
    if repeat is None:
        if until:
            raise UsageError("only a silence that repeats takes `until`")
        return {"starts_at": starts_at, "ends_at": starts_at + seconds, "is_planned": starts_at > now}
    starts_at = starts_at // MINUTE * MINUTE
    days = _days(repeat, datetime.fromtimestamp(starts_at, settings.tzinfo).weekday(), settings)
    if seconds >= DAY * min((later - day) % 7 or 7 for day in days for later in days):
        raise UsageError("each turn of a silence must end before the next begins")
    if start:  # "22:00, daily" at 23:00 means tonight as well
        with suppress(ValueError):
            starts_at = recurring(start).after(now - seconds, settings.tzinfo)
    repeats = Repeat(days, moment(until, now, settings) if until else now + FURTHEST, settings.timezone)
    return {"starts_at": starts_at, "ends_at": starts_at + seconds, "is_planned": True, "repeat": repeats}


def _days(text: str, first: int, settings: Settings) -> tuple[int, ...]:
    workdays = tuple(day for day in EVERY_DAY if day not in settings.weekend)
    named = {"daily": EVERY_DAY, "weekly": (first,), "weekdays": workdays, "weekends": settings.weekend}
    with suppress(ValueError):
        if days := named.get(text.strip().lower()) or weekdays(text):
            return days
    raise UsageError("a silence repeats daily, weekly, on weekdays, on weekends, or on days such as mon,wed")
