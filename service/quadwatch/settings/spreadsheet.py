"""Reads the inventory's spreadsheet, as `quadwatch inventory --format csv` writes it and as people save it again."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import NamedTuple, get_args
from zipfile import BadZipFile

from quadwatch.domain.corrections import UNKNOWN
from quadwatch.domain.equipment import EQUIPMENT_KINDS
from quadwatch.domain.meanings import Context, Role
from quadwatch.domain.named_files import check_file
from quadwatch.settings.workbooks import check_size

LARGEST_FILE = 1 << 26
MAX_CELLS = 5_000_000  # of a workbook's sheet
LONGEST_CELL = 500
MAX_PATTERNS = 2_000  # rows with * or ?, each of which is tried on every device
TITLE_ROWS = 20
CHOICES = {"context": (*get_args(Context), UNKNOWN), "role": get_args(Role), "equipment_kind": tuple(EQUIPMENT_KINDS)}
WILDCARD = re.compile(r"(?<!\\)[*?]")
_SEPARATORS = ",;\t|"
_ACTS = re.compile(r"'*\s*[=+\-@].|'*[\t\r]", re.DOTALL)  # a spreadsheet program would take it for a formula
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class SheetRow(NamedTuple):
    """An empty cell says nothing."""

    line: int
    device: str
    attribute: str = ""
    name: str = ""
    building: str = ""
    room: str = ""
    quantity: str = ""
    unit: str = ""
    context: str = ""
    role: str = ""
    part: str = ""
    former_device: str = ""
    former_attribute: str = ""
    equipment: str = ""
    equipment_kind: str = ""
    served_by: str = ""


COLUMNS = SheetRow._fields[1:]


def read(path: Path) -> tuple[SheetRow, ...]:
    """Raises ValueError with the file, the line and the cause."""
    try:
        check_file(path, LARGEST_FILE, "use * to say more in fewer rows")
        data = path.read_bytes()
        rows = tuple(_rows(_workbook(data) if data.startswith(_WORKBOOKS) else _table(data)))
        if sum(bool(WILDCARD.search(row.device)) for row in rows) > MAX_PATTERNS:
            raise ValueError(f"at most {MAX_PATTERNS} rows may have * or ? in the device's name")
    except OSError as error:
        raise ValueError(f"cannot read the inventory {path}: {error.strerror}") from None
    except (ValueError, csv.Error) as error:
        raise ValueError(f"the inventory {path}: {error}") from None
    return rows


def checked(fact: str, text: str) -> str:
    """A fact as it is kept. `Cold storage` is `cold_storage`."""
    if len(text) > LONGEST_CELL:
        raise ValueError(f"the {fact} is longer than {LONGEST_CELL} characters")
    if fact in ("name", "building", "room", "unit"):
        text = " ".join(text.split())
    if fact in ("quantity", "context", "role", "part", "equipment_kind") and text != UNKNOWN:
        text = re.sub(r"[\s-]+", "_", text.lower()).replace("setpoint", "set_point")
    if fact in CHOICES and text not in CHOICES[fact]:
        raise ValueError(
            f"{text!r} is not {'an' if fact[0] == 'e' else 'a'} {fact}; write one of {', '.join(CHOICES[fact])}"
        )
    return text


def guarded(text: str) -> str:
    return f"'{text}" if _ACTS.match(text) else text


def _unguarded(cell: str) -> str:
    return cell.removeprefix("'") if _ACTS.match(cell) else cell


def _table(data: bytes) -> Iterator[list[str]]:
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeError:
        raise ValueError("it is not UTF-8 text; save it as CSV UTF-8") from None

    def split(separator: str, strict: bool = False) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)

    fitting = (each for each in _SEPARATORS if any(map(_is_header, islice(split(each), TITLE_ROWS))))
    separator, line = next(fitting, ","), 1
    rows = list(split(separator))
    if any("\n" in cell or "\r" in cell for cells in rows for cell in cells):  # such a cell may have swallowed rows
        try:
            for _ in split(separator, strict=True):
                line += 1
        except csv.Error:
            raise ValueError(f"line {line}: a quote is not closed where its cell ends") from None
    return iter(rows)


def _workbook(data: bytes) -> Iterator[list[str]]:
    from python_calamine import CalamineError, CalamineWorkbook  # few sites need it

    try:
        check_size(io.BytesIO(data), 4 * LARGEST_FILE, MAX_CELLS)
        sheet = CalamineWorkbook.from_filelike(io.BytesIO(data)).get_sheet_by_index(0).to_python(skip_empty_area=False)
    except (CalamineError, BadZipFile) as error:
        raise ValueError(f"it is not a workbook that can be read ({error})") from None
    return ([str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in row] for row in sheet)


def _heading(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


def _is_header(cells: Sequence[str]) -> bool:
    headings = set(map(_heading, cells))
    return "device" in headings and len(headings.intersection(COLUMNS)) > 1


def _rows(table: Iterable[list[str]]) -> Iterator[SheetRow]:
    header: list[str] = []
    has_text = False
    for line, cells in enumerate(table, 1):
        has_text |= any(cell.strip() for cell in cells)
        try:
            if not header:
                header = _header(cells) if _is_header(cells) else []
            elif list(map(_heading, cells[:2])) != header[:2] and (row := _row(line, header, cells)):
                yield row
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None
    if has_text and not header:
        raise ValueError(f"it needs a header row with device and some of {', '.join(COLUMNS[1:])}")


def _header(cells: Sequence[str]) -> list[str]:
    """Columns of the site's own, such as notes, are passed over, unless they look like a slip of the pen."""
    header = list(map(_heading, cells))
    for heading in header:
        if heading in COLUMNS and header.count(heading) > 1:
            raise ValueError(f"there are two columns named {heading}")
        if heading.startswith("equipment"):  # such as equipment_id, from an asset register
            continue
        if heading not in COLUMNS and (near := get_close_matches(heading, set(COLUMNS) - set(header), 1, 0.8)):
            raise ValueError(f"{heading!r} is not a column; did you mean {near[0]}?")
    return header


def _row(line: int, header: Sequence[str], cells: Sequence[str]) -> SheetRow | None:
    if any(cell.strip() for cell in cells[len(header) :]):
        raise ValueError("it has more cells than the header; put quotes around a cell that holds the separator")
    texts = {column: _unguarded(cell.strip()) for column, cell in zip(header, cells, strict=False)}
    facts = {column: checked(column, text) for column, text in texts.items() if text and column in COLUMNS}
    if len(facts) < 2 and ("device" in facts or not facts or header.index(next(iter(facts))) == 0):
        return None  # an empty row, or a remark
    if "device" not in facts:
        raise ValueError("the device is missing; write * for all devices")
    row = SheetRow(line, **facts)
    if row.former_device or row.former_attribute:
        if WILDCARD.search(f"{row.device} {row.attribute if row.former_attribute else ''} {row.former_device}"):
            raise ValueError("a former name needs whole names, without * or ?")
        if row.former_attribute and not row.attribute:
            raise ValueError("a former attribute needs the present one")
    return row
