"""Refuses a workbook that would not fit in memory. Its reader holds every cell up to the last, or aborts."""

import re
import zipfile
from functools import reduce
from typing import BinaryIO

_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]{1,7})(\d{1,10})["'][^<>]*(?<!/)>""")
_PIECE, _OVERLAP = 1 << 22, 200  # bytes


def check_size(file: BinaryIO, most_bytes: int, most_cells: int) -> None:
    """Raises ValueError with the cause. The old Excel format has its own, small limits."""
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > most_bytes:
            raise ValueError(f"it holds over {most_bytes >> 20} MiB; save it as CSV")
        for member in archive.infolist():
            column, row, text = b"A", 1, b""
            with archive.open(member) as sheet:
                while piece := sheet.read(_PIECE):
                    cells = _CELL.findall(text := text[-_OVERLAP:] + piece)
                    column = max({column, *(letters for letters, _ in cells)}, key=_number)
                    row = max([row, *(int(digits) for _, digits in cells)])
            if _number(column) * row > most_cells:
                raise ValueError(
                    f"a sheet reaches to {column.decode()}{row}, which is over {most_cells:,} cells; "
                    "delete any stray cell far from the table, or save it as CSV"
                )


def _number(column: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, column, 0)
