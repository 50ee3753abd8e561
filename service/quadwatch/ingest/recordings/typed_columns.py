"""A whole CSV file as typed columns."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.rows import Value
from quadwatch.ingest.recordings.cells import Cells
from quadwatch.ingest.recordings.columns import find_column, is_time_column
from quadwatch.ingest.recordings.converted import converter
from quadwatch.ingest.recordings.sheet import Sheet
from quadwatch.ingest.recordings.source import Source


@dataclass
class Table:
    name: str
    header: list[str]  # an unnamed column has ""
    columns: list[list[Value | None]]  # None is an empty cell
    time_columns: list[int]  # by their name or their contents

    def index(self, name: str) -> int:
        """A column by its name, in any case or spacing, or by its number from 1. Raises UsageError."""
        return find_column(self.header, name, self.name)


def read_table(path: Path, decimal: str | None = None, encoding: str | None = None) -> Table:
    """`decimal` is "." or ",", and is needed only where the file does not tell."""
    source = Source(path, str(path), encoding)
    with ExitStack() as stack:
        if convert := converter(source):
            source = next(convert(source, stack), source)  # a workbook's first sheet
        return _typed(Sheet(source), str(path), decimal or source.decimal)


def _typed(sheet: Sheet, path: str, decimal: str | None) -> Table:
    value, width = Cells(sheet, decimal).value, len(sheet.header)
    columns: list[list[Value | None]] = [[] for _ in sheet.header]
    for line, cells in sheet.rows():
        if len(cells) > width:
            raise QuadwatchError(f"{path}, line {line}: {len(cells)} cells under a header of {width}")
        for column, cell in zip(columns, cells, strict=True):
            column.append(value(cell, line))
    if not columns[0]:
        raise QuadwatchError(f"{path} has no rows below its header")
    return Table(path, sheet.header, columns, [at for at in range(width) if is_time_column(sheet, at)])
