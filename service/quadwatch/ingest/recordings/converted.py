"""Workbooks, Parquet files and InfluxDB's annotated CSV, each made into plain CSV, so that one reader serves all."""

import csv
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any
from warnings import filterwarnings

from quadwatch.domain.errors import QuadwatchError
from quadwatch.ingest.recordings import flux
from quadwatch.ingest.recordings.source import Source
from quadwatch.settings.workbooks import check_size

LARGEST_WORKBOOK = 1 << 30  # bytes, once unzipped; the library holds a whole sheet in memory
MAX_CELLS = 50_000_000  # of one sheet
_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"

Converter = Callable[[Source, ExitStack], Iterator[Source]]  # its tables last as long as the stack


def converter(source: Source) -> Converter | None:
    """For a file that needs one."""
    with source.binary() as file:
        start = file.read(4)
    if start in (_ZIP, _OLD_EXCEL):
        return _sheets
    return _parquet if start == _PARQUET else _flux if flux.is_annotated(source) else None


def _sheets(source: Source, stack: ExitStack) -> Iterator[Source]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    filterwarnings("ignore", "The default load_merged_cells")  # unused here, and older versions lack the option
    try:
        with source.binary() as file:
            check_size(file, LARGEST_WORKBOOK, MAX_CELLS)
        with source.binary() as file:
            tracker = CalamineWorkbook.from_filelike(file)
        for about in tracker.sheets_metadata:
            if about.visible == SheetVisibleEnum.Visible and about.typ == SheetTypeEnum.WorkSheet:
                sheet = tracker.get_sheet_by_name(about.name)
                if sheet.end:
                    path = _written((map(_cell, row) for row in sheet.iter_rows()), stack)
                    yield Source(path, f"{source.name}, sheet {about.name}", separator=",", sheet=about.name)
    except (CalamineError, zipfile.BadZipFile, ValueError) as error:
        raise QuadwatchError(
            f"{source.name} cannot be read as a workbook ({error}); unpack an archive, or save the table as CSV"
        ) from None


def _cell(value: object) -> object:
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        return f"{text}0" if text[-4:-3] == "." and "e" not in text else text  # 1.234 might be taken for thousands
    return f"0{value}"[-8:] if isinstance(value, timedelta) and not value.days and not value.microseconds else value


def _parquet(source: Source, stack: ExitStack) -> Iterator[Source]:
    if not find_spec("pyarrow"):
        raise QuadwatchError(f"{source.name} is a Parquet file; install quadwatch[parquet], or save the table as CSV")
    import pyarrow
    import pyarrow.parquet

    path = _written([], stack)
    try:
        with source.binary() as file:
            table = pyarrow.parquet.ParquetFile(file)
            write_arrow(table.schema_arrow, table.iter_batches(), path)
    except pyarrow.ArrowException as error:
        raise QuadwatchError(f"{source.name} cannot be read as Parquet: {error}") from None
    yield Source(path, source.name, separator=",", decimal=".")


def write_arrow(schema: Any, batches: Iterable[Any], path: Path) -> None:
    """As CSV. Columns of lists, structures or bytes hold no readings, and are left out."""
    import pyarrow.csv
    from pyarrow import types

    odd = (types.is_nested, types.is_binary, types.is_large_binary, types.is_fixed_size_binary)
    kept = [at for at, field in enumerate(schema) if not any(is_odd(field.type) for is_odd in odd)]
    with pyarrow.csv.CSVWriter(str(path), pyarrow.schema([schema.field(at) for at in kept])) as writer:
        for batch in batches:
            writer.write(batch.select(kept))


def _flux(source: Source, stack: ExitStack) -> Iterator[Source]:
    tables = flux.Tables(source)
    yield Source(_written(tables.rows(), stack), source.name, separator=",", decimal=".", tags=tables.tags)


def _written(rows: Iterable[Iterable[object]], stack: ExitStack) -> Path:
    file = stack.enter_context(NamedTemporaryFile("w", encoding="utf-8", newline=""))  # noqa: SIM115
    csv.writer(file).writerows(rows)
    file.flush()
    return Path(file.name)
