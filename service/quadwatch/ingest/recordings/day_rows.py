"""A utility's table with a day in each row and a time of day over each column, read as one reading to a row."""

import re
from collections.abc import Iterator
from itertools import islice

from quadwatch.ingest.recordings.cells import as_name
from quadwatch.ingest.recordings.columns import DEVICE_HEADINGS, SERIAL, UNIT_HEADINGS, UNIT_TITLE, date_column
from quadwatch.ingest.recordings.dates import NEXT_DAY
from quadwatch.ingest.recordings.sheet import SAMPLE_ROWS, Sheet, plain
from quadwatch.ingest.recordings.source import Source

FEWEST_TIMES = 4
NOON = 12 * 60  # minutes
_TIME_OF_DAY = re.compile(
    r"(?:(?P<day>1 day, )?(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?::00)? ?(?P<half>[ap]m)?(?: ?(?:-|to) ?\d.*)?"
    r"|(?:he|hr|hour(?: ending)?) ?(?P<ending>[01]?\d|2[0-4]))",
    re.IGNORECASE,
)
_SUPPLY = re.compile(r"(?:account|channel|register|servicepoint|premise)(?:number|no|id)?|direction")


def sheet_of(source: Source) -> Sheet:
    sheet = Sheet(source)
    times, date = _times(sheet.header), date_column(sheet)
    return DayRows(sheet, date, times) if len(times) >= FEWEST_TIMES and date is not None else sheet


class DayRows(Sheet):
    """Its series are named by their unit, since nothing else says what they measure. A day's total is left out."""

    def __init__(self, wide: Sheet, date: int, times: dict[int, str]) -> None:
        vars(self).update(vars(wide))
        self._wide, self._date, self._times = wide, date, times
        names = {at: plain(name) for at, name in enumerate(wide.header) if at != date and at not in times}
        self._unit = next((at for at, name in names.items() if name in UNIT_HEADINGS), None)
        self._device = [
            at
            for at, name in names.items()
            if name in DEVICE_HEADINGS or SERIAL.fullmatch(name) or _SUPPLY.fullmatch(name)
        ]
        # Other columns stay, since they may tell series apart, or be named by the user.
        self._others = [at for at in names if at != self._unit and at not in self._device]
        self._title_unit = wide.remark(UNIT_TITLE)
        own = [wide.header[date], "time", "value", "attribute", "unit", "device"]
        self.header, self.figures, self.notes = [*own, *(wide.header[at] for at in self._others)], [0, 1, 2], []
        self.sample = [cells for _, cells in islice(self.rows(), SAMPLE_ROWS)]

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        for line, cells in self._wide.rows():
            day = re.sub(r"[ T]0?0:00(?::00)?$", "", cells[self._date])
            unit = (self._unit is not None and as_name(cells[self._unit])) or self._title_unit
            device = "/".join(cells[at] for at in self._device if cells[at])
            rest = [
                unit or "value",
                unit,
                device,
                *(cells[at] for at in self._others),
                *cells[len(self._wide.header) :],
            ]
            yield from ((line, [day, time, cells[at], *rest]) for at, time in self._times.items() if cells[at])


def _times(header: list[str]) -> dict[int, str]:
    """Each column's time of day. Once the headings pass midnight, they are of the next day."""
    times, before = {}, 0
    for at, heading in enumerate(header):
        if match := _TIME_OF_DAY.fullmatch(heading):
            hour = int(match["hour"] or match["ending"]) + 24 * bool(match["day"])
            if match["half"]:
                hour = hour % 12 + 12 * (match["half"].lower() == "pm")
            minutes = 60 * hour + int(match["minute"] or 0)
            before = minutes = minutes + 2 * NOON * (minutes <= before - NOON)
            times[at] = f"{minutes // 60 % 24:02}:{minutes % 60:02}{NEXT_DAY * (minutes >= 2 * NOON)}"
    return times
