"""A CSV file's rows as activity-log rows."""

from collections.abc import Iterator
from datetime import tzinfo
from itertools import islice

from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.rows import Row
from quadwatch.ingest.decoders.families.activity_row import message_kind
from quadwatch.ingest.recordings.cells import Cells, unguard
from quadwatch.ingest.recordings.columns import Columns, Hints
from quadwatch.ingest.recordings.dates import Dates
from quadwatch.ingest.recordings.record import Record, broken
from quadwatch.ingest.recordings.sheet import Sheet
from quadwatch.ingest.recordings.source import Source

BATCH = 200


def records(source: Source, tz: tzinfo, hints: Hints, device: str) -> Iterator[list[Record]]:
    """`device` serves where no column names one."""
    sheet = Sheet(source)
    if len(sheet.header) < 2:
        raise QuadwatchError(f"{source.name} is neither a recording of mosquitto_sub nor a table with two columns")
    if not sheet.sample:
        raise QuadwatchError(f"{source.name} has no rows below its header")
    reader, rows = _Reader(sheet, tz, hints, hints.device or device), sheet.rows()
    while batch := [reader.record(line, cells) for line, cells in islice(rows, BATCH)]:
        yield batch


class _Reader:
    def __init__(self, sheet: Sheet, tz: tzinfo, hints: Hints, device: str) -> None:
        self._columns = columns = Columns(sheet, hints)
        self._dates, self._value = Dates(sheet, columns.time, tz, hints.date_order), Cells(sheet, hints.decimal).value
        self._names = [(at, columns.name(at)) for at in columns.values]
        self._width, self._device = len(sheet.header), device

    def record(self, line: int, cells: list[str]) -> Record:
        columns = self._columns
        if len(cells) > self._width:
            return broken(f"line {line} has {len(cells)} cells under a header of {self._width}")
        device = "/".join([unguard(cells[at]) for at in columns.device if cells[at]]) or self._device
        attribute = _text(cells, columns.attribute)
        time = self._dates.time(self._dates.text(cells), (device, attribute, _text(cells, columns.topic)))
        if time is None:
            return broken(f"line {line} has no date and time in column {columns.time[0] + 1}; see --time-column")
        if columns.topic is not None and columns.payload is not None:
            return Record(time, cells[columns.topic], cells[columns.payload].encode())
        if columns.attribute is not None and not attribute:
            return broken(f"line {line} names no attribute")
        kind = "data" if columns.message is None else message_kind(_text(cells, columns.message))
        principal, activity = _text(cells, columns.principal), _text(cells, columns.activity)
        rows = []
        for at, name in self._names:
            if attribute:
                name = attribute if len(self._names) == 1 else f"{attribute}.{name}"
            is_label = name == "activity" and activity and activity == unguard(cells[at])
            if (value := activity if is_label else self._value(cells[at], line)) is not None:
                rows.append(Row(time, name, value, kind, principal, activity))
        return Record(time, device, rows=rows)


def _text(cells: list[str], column: int | None) -> str | None:
    return None if column is None else unguard(cells[column]) or None
