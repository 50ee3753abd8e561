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
from uuid import UUID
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
    """As CSV. A structure gives a column for each field. Columns of lists, maps or bytes are left out."""
    import pyarrow.csv

    def flat(table: Any) -> Any:
        return flat(table.flatten()) if any(map(pyarrow.types.is_struct, table.schema.types)) else table

    if any(map(pyarrow.types.is_struct, schema.types)):
        schema = flat(pyarrow.Table.from_batches([], schema)).schema
        batches = (each for batch in batches for each in flat(pyarrow.Table.from_batches([batch])).to_batches())
    columns = (_plain(pyarrow.nulls(0, field.type)) for field in schema)
    kept = {at: column.type for at, column in enumerate(columns) if column is not None}
    written = pyarrow.schema([(schema.field(at).name, kind) for at, kind in kept.items()])
    with pyarrow.csv.CSVWriter(str(path), written) as writer:
        for batch in batches:
            writer.write(pyarrow.record_batch([_plain(batch.column(at)) for at in kept], schema=written))


def _plain(column: Any) -> Any:
    """An Arrow array in a type that can be written as CSV, or None."""
    import pyarrow
    from pyarrow import types

    kind = column.type
    if types.is_dictionary(kind):
        values = _plain(column.dictionary)
        return None if values is None else values.take(column.indices)
    if getattr(kind, "extension_name", "") == "arrow.uuid":  # it may name the device
        return pyarrow.array([each and str(UUID(bytes=each)) for each in column.storage.to_pylist()], pyarrow.string())
    if isinstance(kind, pyarrow.BaseExtensionType):
        return _plain(column.storage)
    if types.is_string_view(kind):
        return pyarrow.array(column.to_pylist(), pyarrow.string())
    if types.is_float16(kind):
        return column.cast(pyarrow.float32())
    texts = (types.is_string, types.is_large_string, types.is_null)
    others = (types.is_boolean, types.is_integer, types.is_floating, types.is_decimal, types.is_temporal)
    return column if any(is_a(kind) for is_a in (*texts, *others)) and not types.is_interval(kind) else None


def _flux(source: Source, stack: ExitStack) -> Iterator[Source]:
    tables = flux.Tables(source)
    yield Source(_written(tables.rows(), stack), source.name, separator=",", decimal=".", tags=tables.tags)


def _written(rows: Iterable[Iterable[object]], stack: ExitStack) -> Path:
    file = stack.enter_context(NamedTemporaryFile("w", encoding="utf-8", newline=""))  # noqa: SIM115
    csv.writer(file).writerows(rows)
    file.flush()
    return Path(file.name)
