"""Finds the separator, the header and the rows of a CSV file as people save it."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile, zip_longest

from quadwatch.domain.errors import QuadwatchError
from quadwatch.ingest.recordings.lines import table_lines
from quadwatch.ingest.recordings.source import HEAD, Source

SAMPLE_ROWS, FEWEST_LINES = 200, 10
TIME_NAMES = (
    *("timestamp", "datetime", "time", "ts", "tst", "lastchanged", "lastupdated", "epoch", "unixtime", "date"),
    *("createdat", "recordedat", "measuredat", "receivedat", "zeitstempel", "zeit", "uhrzeit", "datum", "tijd", "tid"),
)
_SEPARATORS = ("\t", ";", "|", ",")
_FIGURE = re.compile(
    r"[-+\u2212(]?\.?\d[-+\d.,:/'\u2019 \xa0\u202fTZeE]*\)?(?: ?(?:%|[AaPp][Mm]|UTC))?|[^;|\t]*\d:\d\d[^,;|\t]*"
)
_ZONED_HEADING = re.compile(r"\D*(?:GMT|UTC) ?[-+]")
_KEY_ENTRY = re.compile(r"[^\W\d_]+[_ ]?\d+:")  # Point_1: begins a line that gives that column's real name
_LAST_LINE = re.compile(r"[-*= ]*end of (?:report|file|data)[-*=. ]*", re.IGNORECASE)
_COMMENT_MARK = re.compile(r"^#\s*(?:(?:columns|fields)\s*:\s*)?(?=.)", re.IGNORECASE)


class NoTable(QuadwatchError):
    """It holds no readings, as a workbook's sheet of notes does not."""


def plain(name: str) -> str:
    """A column's name without case, spaces, punctuation or a remark in brackets."""
    return re.sub(r"\(.*\)|, ?(?:gmt|utc).*|\[.*\]|[\W_]", "", name.casefold())


class Sheet:
    """`header` has a name, maybe empty, for each column. `rows` gives trimmed cells, at least one for each."""

    def __init__(self, source: Source) -> None:
        self.source = source
        lines, size = [], 0
        for line in islice(table_lines(source), 5 * SAMPLE_ROWS):
            lines.append(line)
            if (size := size + len(line)) > HEAD and len(lines) > FEWEST_LINES:
                break
        self.separator = source.separator or _separator(lines)
        key: dict[str, str] = {}
        sample = list(islice(_without_key(parse(lines, self.separator, source.name), key), SAMPLE_ROWS))
        if not sample:
            raise NoTable(f"{source.name} is empty")
        rows = [cells for _, cells in sample]
        self.figures = figures = _figure_columns(rows)
        at = _header_row(rows, figures)
        self.has_header = at is not None
        self._header_cells = [] if at is None else rows[at]
        below = sample[0 if at is None else at + 1 :]
        # Units under the header, or a title above a file without one.
        notes = list(takewhile(lambda row: _is_note(row[1], figures), below[:-1])) if figures else []
        self._after_line = notes[-1][0] if notes else 0 if at is None else sample[at][0]
        data = [cells for _, cells in below[len(notes) :] if cells != self._header_cells]
        width = len(self._header_cells) or max(map(len, data))
        if self.has_header and data and min(map(len, data)) == width + 1 and _counts_rows(data):
            self.header = ["", *self._header_cells]  # R leaves the row names' column out of the header
        else:
            self.header = list(self._header_cells) or [""] * width
        self.header[0] = _COMMENT_MARK.sub("", self.header[0])
        self.header = [" ".join(name.split()) for name in self.header]
        real = Counter(key.values())
        self.header = [key[plain(name)] if real[key.get(plain(name), "")] == 1 else name for name in self.header]
        self.sample = [cells + [""] * (len(self.header) - len(cells)) for cells in data]
        self.notes = [cells + [""] * (len(self.header) - len(cells)) for _, cells in notes]
        self._titles = [":".join(filter(None, cells)) for cells in (rows[:at] if self.has_header else self.notes)]

    def remark(self, label: str) -> str:
        """What a title line such as `Time zone: UTC` gives for a label, which is a pattern."""
        found = (re.fullmatch(rf"[#\s]*(?:{label})\s*[:=]+\s*(.+)", title, re.IGNORECASE) for title in self._titles)
        return next((match[1] for match in found if match), "")

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row with its line number. One with more cells than the header is broken."""
        width = len(self.header)
        for line, cells in parse(table_lines(self.source), self.separator, self.source.name):
            if (
                line > self._after_line
                and cells != self._header_cells
                and not (_is_comment(cells) or _is_last_line(cells))
            ):
                yield line, cells if len(cells) >= width else cells + [""] * (width - len(cells))


def parse(lines: Iterable[str], separator: str, name: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold something, trimmed, each with its line number."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield reader.line_num, cells
    except csv.Error as error:
        raise QuadwatchError(f"{name}, line {reader.line_num}: {error}; is a quote open?") from None


def _without_key(rows: Iterable[tuple[int, list[str]]], key: dict[str, str]) -> Iterator[tuple[int, list[str]]]:
    """The lines of a key go into `key`. It may be longer than the table below it."""
    for line, cells in rows:
        if len(cells) > 1 and cells[1] and _KEY_ENTRY.fullmatch(cells[0]):
            key[plain(cells[0])] = " ".join(cells[1].split())
        elif not _is_last_line(cells):
            yield line, cells


def _is_last_line(cells: list[str]) -> bool:
    return len(cells) == 1 and _LAST_LINE.fullmatch(cells[0]) is not None


def _separator(lines: list[str]) -> str:
    """The one that gives a full header with a time, and then the most text in numbers and times."""

    def merit(separator: str) -> tuple[bool, int, int]:
        try:
            rows = [row for row in csv.reader(lines[:SAMPLE_ROWS], delimiter=separator) if len(row) > 1]
        except csv.Error:
            return False, 0, 0
        has_header = any(
            len(row) >= len(rows[-1]) and any(plain(cell) in TIME_NAMES for cell in row) for row in rows[:20]
        )
        return has_header, sum(len(cell) for row in rows for cell in row if _is_figure(cell.strip())), len(rows)

    best = max(_SEPARATORS, key=merit)
    is_spaced = not merit(best)[2] and re.fullmatch(r" *[-\d.]+( +[-\d.]+)+\s*", lines[-1] if lines else "")
    return " " if is_spaced else best


def _is_figure(cell: str) -> bool:
    return len(cell) < 60 and _FIGURE.fullmatch(cell) is not None and not _ZONED_HEADING.match(cell)


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("# ") or (len(cells) == 1 and cells[0].startswith(("#", "```")))


def _is_note(cells: list[str], figures: list[int]) -> bool:
    return not any(_is_figure(cells[column]) for column in figures if column < len(cells)) or (
        len(cells) == 1 and figures != [0]
    )


def _counts_rows(rows: list[list[str]]) -> bool:
    return [cells[0] for cells in rows] == [str(number + 1) for number in range(len(rows))]


def _figure_columns(rows: list[list[str]]) -> list[int]:
    """The columns that hold numbers or times, judged below where a title could be."""
    wide = [cells for cells in rows if len(cells) > 1] or rows
    columns = zip_longest(*wide[len(wide) // 2 :], fillvalue="")
    return [at for at, cells in enumerate(columns) if 2 * sum(map(_is_figure, cells)) >= sum(map(bool, cells)) > 0]


def _header_row(rows: list[list[str]], figures: list[int]) -> int | None:
    """The row that best puts words above the figures."""
    width = sorted(map(len, rows))[len(rows) // 2]

    def merit(at: int) -> tuple[bool, bool, int, int] | None:
        cells = rows[at]
        above = [cells[column] for column in figures if column < len(cells) and cells[column]]
        names_time = any(plain(cell) in TIME_NAMES for cell in cells)
        is_of_day = (
            names_time and len(above) > 1 and bool(re.fullmatch(r"\d\d?:\d\d.{0,6}", above[0]))
        )  # over its times
        if len(cells) < min(width, 2) or (figures and (not above or (_is_figure(above[0]) and not is_of_day))):
            return None
        if len(cells) == 1 and any(len(other) > 1 for other in rows):
            return None
        words = sum(not _is_figure(cell) for cell in above)
        return len(cells) >= width - 1, names_time, words, sum(map(bool, cells))

    merits = {at: found for at in range(min(len(rows), 50)) if (found := merit(at))}
    return max(merits, key=merits.__getitem__, default=None)
