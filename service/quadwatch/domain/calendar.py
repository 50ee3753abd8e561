"""The site's local time and kinds of day."""

from collections.abc import Collection, Iterable
from datetime import date, datetime, tzinfo

from quadwatch.domain.times import HOUR

WORKDAY, WEEKEND, HOLIDAY = range(3)
_QUARTER = 900.0  # every time zone's offset and clock change falls on a quarter of an hour
_PARTS_OF_DAY = ("night", "morning", "afternoon", "evening")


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
        if not 0 <= into < _QUARTER:
            into = time % _QUARTER
            self._quarter_start = time - into
            local = datetime.fromtimestamp(self._quarter_start, self.tz)
            self._quarter_slot = 24 * self._kind(local.date()) + local.hour + local.minute / 60
        return self._quarter_slot + into / HOUR

    def describe(self, time: float) -> str:
        """Such as "a Sunday night"."""
        local = datetime.fromtimestamp(time, self.tz)
        day = "holiday" if local.date() in self._holidays else f"{local:%A}"
        return f"a {day} {_PARTS_OF_DAY[local.hour // 6]}"

    def clock(self, time: float) -> str:
        return f"{datetime.fromtimestamp(time, self.tz):%a %H:%M}"

    def _kind(self, day: date) -> int:
        if day in self._holidays:
            return HOLIDAY
        return WEEKEND if day.weekday() in self._weekend else WORKDAY
