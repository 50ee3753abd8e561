"""A table's rows as activity-log rows."""

import re
from collections.abc import Iterator
from datetime import tzinfo
from itertools import islice

from quadwatch.domain.meanings import Claim
from quadwatch.domain.rows import Row
from quadwatch.ingest.decoders.families.activity_row import message_kind
from quadwatch.ingest.decoders.points import is_invalid
from quadwatch.ingest.recordings.cells import Cells, as_name, unguard, unit_of
from quadwatch.ingest.recordings.columns import UNIT_TITLE, Columns, Hints
from quadwatch.ingest.recordings.dates import Dates
from quadwatch.ingest.recordings.day_rows import sheet_of
from quadwatch.ingest.recordings.record import Record, broken
from quadwatch.ingest.recordings.scales import LONGEST_UNIT, Units, is_unit
from quadwatch.ingest.recordings.sheet import NoTable
from quadwatch.ingest.recordings.source import Source

BATCH = 200
_BRACKETED = re.compile(r"[(\[]([^()\[\]]+)[)\]]$")


class TableReader:
    def __init__(self, source: Source, tz: tzinfo, hints: Hints, units: Units) -> None:
        self._sheet = sheet = sheet_of(source)
        if len(sheet.header) < 2:
            raise NoTable(f"{source.name} is neither a recording of mosquitto_sub nor a table with two columns")
        if not sheet.sample:
            raise NoTable(f"{source.name} has no rows below its header")
        self._columns = columns = Columns(sheet, hints)
        self._dates = Dates(sheet, columns.time, tz, hints.date_order)
        self._value, self._units = Cells(sheet, hints.decimal or source.decimal).value, units
        numeric = [at for at in columns.values if at in sheet.figures]
        only = columns.values if len(columns.values) == 1 else numeric if len(numeric) == 1 else []
        self._only = only[0] if only else None  # what a column or a title of units or of quality speaks of
        self._values = [(at, columns.name(at), self._stated_unit(at)) for at in columns.values]
        self._label = sheet.remark("history") if only and columns.attribute is None else ""
        self._width, self._carried = len(sheet.header), ""

    def records(self, device: str) -> Iterator[list[Record]]:
        """`device` serves where no column names one."""
        rows = self._sheet.rows()
        while batch := [self._record(line, cells, device) for line, cells in islice(rows, BATCH)]:
            yield batch

    def _stated_unit(self, column: int) -> str:
        title = self._sheet.remark(UNIT_TITLE) if column == self._only else ""
        under = next((row[column].strip("()[]") for row in self._sheet.notes if any(map(_has_unit, row))), "")
        in_heading = (match := _BRACKETED.search(self._sheet.header[column])) and is_unit(match[1]) and match[1]
        unit = under or in_heading or title
        return unit if len(unit) <= LONGEST_UNIT and unit != "-" else ""

    def _record(self, line: int, cells: list[str], device: str) -> Record:
        columns = self._columns
        if len(cells) > self._width:
            return broken(f"line {line} has {len(cells)} cells under a header of {self._width}")
        if columns.carried is not None:
            self._carried = cells[columns.carried] = cells[columns.carried] or self._carried
        device = "/".join([as_name(cells[at]) for at in columns.device if cells[at]]) or device
        attribute = _text(cells, columns.attribute)
        if columns.path is not None and attribute:
            device = device.removesuffix(f".{attribute}") or device
        time = self._dates.time(self._dates.text(cells), (device, attribute, _text(cells, columns.topic)))
        if time is None:
            return broken(f"line {line} has no date and time in column {columns.time[0] + 1}; see --time-column")
        if columns.topic is not None and columns.payload is not None:
            return Record(time, cells[columns.topic], cells[columns.payload].encode())
        if columns.attribute is not None and not attribute:
            return broken(f"line {line} names no attribute")
        if any(is_invalid(cells[at]) for at in columns.quality):
            return Record(time, device, rows=[])
        rows = self._rows(line, cells, time, device, attribute)
        if self._label and rows:  # Niagara names the point only in the title
            label, self._label = self._label.rpartition("/")[2], ""
            self._units.claims.append(Claim("message", device, rows[-1].attribute, label=label))
        return Record(time, device, rows=rows)

    def _rows(self, line: int, cells: list[str], time: float, device: str, attribute: str | None) -> list[Row]:
        columns, rows = self._columns, []
        kind = "data" if columns.message is None else message_kind(_text(cells, columns.message))
        principal, activity = _text(cells, columns.principal), _text(cells, columns.activity)
        row_unit = "" if columns.unit is None else cells[columns.unit][:LONGEST_UNIT]
        for at, name, stated in self._values:
            if not (text := cells[at]):
                continue
            if attribute:
                name = attribute if len(self._values) == 1 else f"{attribute}.{name}"
            is_label = activity and name == "activity" and activity == unguard(text)
            if (value := activity if is_label else self._value(text, line)) is None:
                continue
            own = "" if text[-1] in "012456789" or type(value) is str else unit_of(text)
            if unit := own or (at == self._only and row_unit) or stated:
                name, value = self._units.kept(device, name, value, unit, stated)
            rows.append(Row(time, name, value, kind, principal, activity))
        return rows


def _has_unit(cell: str) -> bool:
    return is_unit(cell.strip("()[]"))


def _text(cells: list[str], column: int | None) -> str | None:
    return None if column is None else as_name(cells[column]) or None
