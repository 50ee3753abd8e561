"""A table's times, however they are spelled."""

import re
from collections.abc import Hashable
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cached_property, lru_cache

from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.times import DAY
from quadwatch.ingest.decoders.stamps import epoch
from quadwatch.ingest.recordings.headings import date_order_in, named_zone, zone_in
from quadwatch.ingest.recordings.sheet import Sheet

_DAY_AND_MONTH = re.compile(r"(?:[A-Za-z]+,? )?(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)\.?")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?")
_COMPACT = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d(?:\d{4}|\d{6})?")
_SPREADSHEET_DAY_0 = datetime(1899, 12, 30)
NEXT_DAY = " +1d"
_MIDNIGHT = re.compile(r"(?<=[ T])24:00(?::00)?$")
_HAYSTACK_ZONE = re.compile(r"(?<=\dZ) [A-Z][\w+-]*$|(?<=:\d\d[-+]\d\d:\d\d) [A-Z][\w+-]*$")  # the offset says it all
_NO_YEAR = datetime(4, 1, 1)


class Dates:
    """Reads one file's times, in the order of its rows. `order` is dmy, mdy or ymd, if the user gave it."""

    def __init__(self, sheet: Sheet, columns: list[int], tz: tzinfo, order: str | None) -> None:
        self._sheet, self._columns, self._given = sheet, columns, order
        headings = " ".join(row[at] for row in (sheet.header, *sheet.notes) for at in columns)
        self._tz = zone_in(f"{headings} {sheet.remark('time ?zone|tz')}", tz, sheet.source.name) or tz
        self._stated_order = date_order_in(f"{headings} {sheet.remark('date format')}")
        self._readings = lru_cache(64)(self._find_readings)
        self._last, self._is_descending = 0.0, False
        self._repeated: dict[Hashable, tuple[float, bool]] = {}

    def text(self, cells: list[str]) -> str:
        return cells[self._columns[0]] if len(self._columns) == 1 else " ".join(cells[at] for at in self._columns)

    def time(self, text: str, series: Hashable) -> float | None:
        """Autumn repeats an hour of local time. A series is in its second pass once its times step back."""
        if (readings := self._readings(text)) is None:
            return None
        early, late = readings
        if early != self._last and early >= late:
            self._is_descending, self._last = early < self._last, early
        if early >= late:
            return early
        before, is_second_pass = self._repeated.get(series, (0.0, False))
        stepped_back = early >= before if self._is_descending else early <= before
        is_second_pass = abs(early - before) < DAY and (is_second_pass or stepped_back)
        self._repeated[series] = early, is_second_pass
        return late if is_second_pass != self._is_descending else early

    def _find_readings(self, text: str) -> tuple[float, float] | None:
        try:
            moment = self._moment(text) if len(text) < 80 else None
            if not isinstance(moment, datetime):
                return None if moment is None else (moment, moment)
            if moment.tzinfo:
                return (time := moment.timestamp()), time
            return moment.replace(tzinfo=self._tz).timestamp(), moment.replace(tzinfo=self._tz, fold=1).timestamp()
        except (ValueError, ArithmeticError):
            return None

    def _moment(self, text: str) -> datetime | float | None:
        text = _MIDNIGHT.sub(f"00:00{NEXT_DAY}", _HAYSTACK_ZONE.sub("", " ".join(text.removeprefix("'").split())))
        if text.endswith(NEXT_DAY):
            moment = self._moment(text.removesuffix(NEXT_DAY))
            return moment + timedelta(days=1) if isinstance(moment, datetime) else None
        if _COMPACT.fullmatch(text):
            return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
        if _NUMBER.fullmatch(text):
            number = float(text.replace(",", "."))
            if 30_000 < number < 70_000:
                return _SPREADSHEET_DAY_0 + timedelta(seconds=round(number * DAY))
            return epoch(number, self._tz) if number > 1e8 else None
        if match := _DAY_AND_MONTH.match(text):
            parts = dict(zip(self._order, (match[1], match[3], match[4]), strict=True))
            year = parts["y"] if len(parts["y"]) == 4 else f"20{parts['y']:0>2}"
            text = f"{year}-{parts['m']:0>2}-{parts['d']:0>2}{text[match.end() :]}"
        text = re.sub(r"(?<= )(\d\d?)\.(\d\d)(?:\.(\d\d))?$", lambda at: f"{at[1]}:{at[2]}:{at[3] or '00'}", text)
        try:
            return datetime.fromisoformat(text.replace("Z+", "+").replace("Z-", "-"))
        except ValueError:
            return self._spelled_out(text)

    def _spelled_out(self, text: str) -> datetime | None:
        from dateutil import parser

        # dateutil reads GMT+1 as POSIX does, an hour behind; people mean an hour ahead.
        text = re.sub(r"(?:GMT|UTC)(?=[-+])| \(.*\)$", "", text)
        is_year_first = bool(re.match(r"\d{4}", text))
        moment = parser.parse(text, default=_NO_YEAR, tzinfos=self._named_zone, yearfirst=is_year_first)
        return None if moment.year == _NO_YEAR.year else moment

    def _named_zone(self, name: str | None, offset: int | None) -> tzinfo | None:
        if offset is not None:
            return timezone(timedelta(seconds=offset))
        return None if name is None else named_zone(name, self._tz, self._sheet.source.name)[1]

    @cached_property
    def _order(self) -> str:
        """Any day past the 12th settles it, and otherwise the heading. Dates with dots have the day first."""
        if self._given or self._stated_order == "ymd":
            return self._given or "ymd"
        example, votes = None, {"dmy": 0, "mdy": 0}
        for line, cells in self._sheet.rows():
            if match := _DAY_AND_MONTH.match(self.text(cells).removeprefix("'")):
                first, second = int(match[1]), int(match[3])
                votes["dmy"] += second <= 12 < first
                votes["mdy"] += first <= 12 < second
                example = example or ((line, match[0]) if first != second and match[2] != "." else None)
                if max(votes.values()) >= 100:
                    break
        if self._stated_order and votes["dmy"] == votes["mdy"]:
            return self._stated_order
        if example and votes["dmy"] == votes["mdy"]:
            raise QuadwatchError(
                f"{self._sheet.source.name}, line {example[0]}: {example[1]} may have the day or the month first; "
                "give --date-order dmy or --date-order mdy"
            )
        return max(votes, key=votes.__getitem__)
