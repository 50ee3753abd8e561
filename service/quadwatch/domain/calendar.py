"""The site's local time and kinds of day."""

from collections.abc import Collection, Iterable
from datetime import date, datetime, tzinfo
from zoneinfo import ZoneInfo

from quadwatch.domain.times import DAY, HOUR

WORKDAY, WEEKEND, HOLIDAY = range(3)
_QUARTER = 900.0  # every time zone's offset and clock change falls on a quarter of an hour


class Calendar:
    def __init__(self, tz: tzinfo, holidays: Iterable[date] = (), weekend: Collection[int] = (5, 6)) -> None:
        self.tz = tz
        self._holidays = frozenset(holidays)
        self._weekend = weekend
        self._quarter_start = -_QUARTER
        self._quarter_slot = 0.0

    def slot(self, time: float) -> float:
        """The local hour, plus 24 on a weekend or 48 on a holiday."""
        into = time - self._quarter_start
        if not 0.0 <= into < _QUARTER:
            into = time % _QUARTER
            self._quarter_start = time - into
            local = datetime.fromtimestamp(self._quarter_start, self.tz)
            self._quarter_slot = 24 * self._kind(local.date()) + local.hour + local.minute / 60
        return self._quarter_slot + into / HOUR

    def clock(self, time: float, now: float = 0.0) -> str:
        """Such as "Fri 01:57", or with the date if that is nearly a week before `now`."""
        local = datetime.fromtimestamp(time, self.tz)
        return f"{local.day} {local:%b %H:%M}" if now - time > 6 * DAY else f"{local:%a %H:%M}"

    def hours_ahead_of(self, timezone: str, time: float) -> int:
        here, there = (datetime.fromtimestamp(time, tz).replace(tzinfo=None) for tz in (self.tz, ZoneInfo(timezone)))
        return round((here - there).total_seconds() / HOUR)

    def _kind(self, day: date) -> int:
        if day in self._holidays:
            return HOLIDAY
        return WEEKEND if day.weekday() in self._weekend else WORKDAY
