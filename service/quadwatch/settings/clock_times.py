"""Times of day and of the week, on the site's clock."""

import re
from datetime import datetime, time, timedelta, tzinfo
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from quadwatch.settings.week import Weekdays

EVERY_DAY = tuple(range(7))
_TIME = re.compile(r"(\d{1,2})[:.](\d\d)(?::00)?")


class Recurring(NamedTuple):
    at: time
    days: tuple[int, ...] = EVERY_DAY  # Monday is 0

    def after(self, moment: float, tz: tzinfo) -> float:
        """Its first time later than this. It keeps its time of day when the clocks change."""
        today = datetime.fromtimestamp(moment, tz).date()
        dates = (today + timedelta(days=ahead) for ahead in range(9))
        times = (datetime.combine(date, self.at, tz).timestamp() for date in dates if date.weekday() in self.days)
        return next(each for each in times if each > moment)


def time_of_day(text: str) -> time:
    found = _TIME.fullmatch(text.strip())
    if not found or int(found[1]) > 23 or int(found[2]) > 59:
        raise ValueError("expected a time of day on the 24-hour clock, such as 07:30")
    return time(int(found[1]), int(found[2]))


def weekdays(text: str) -> tuple[int, ...]:
    """Such as `mon,wed`."""
    try:
        return TypeAdapter(Weekdays).validate_python(text)
    except ValidationError:
        raise ValueError("expected days of the week, such as mon,wed") from None


def recurring(text: str) -> Recurring:
    """Such as `07:30` or `mon 07:30`."""
    days, _, at = text.strip().rpartition(" ")
    return Recurring(time_of_day(at), weekdays(days) if days else EVERY_DAY)


def span_of_day(text: str) -> tuple[time, time]:
    """Such as `08:00-17:00`."""
    ends = re.split(r"-|\N{EN DASH}|\.\.| to ", text)
    if len(ends) != 2 or (start := time_of_day(ends[0])) >= (end := time_of_day(ends[1])):
        raise ValueError("expected a start and a later end, such as 08:00-17:00")
    return start, end
