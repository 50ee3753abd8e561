"""InfluxDB's annotated CSV: several tables in one file, each with its own annotations and header."""

import re
from collections.abc import Iterator

from quadwatch.ingest.recordings.lines import table_lines
from quadwatch.ingest.recordings.sheet import parse
from quadwatch.ingest.recordings.source import HEAD, Source

_HEADER = re.compile(r"(?:#.*\n+){0,4},?result,table,(?:.*,)?_time\b")
_BOOKKEEPING = ("", "result", "table", "_start", "_stop")
_OWN = ("_time", "_field", "_value")


def is_annotated(source: Source) -> bool:
    with source.text(errors="replace", newline=None) as file:
        return _HEADER.match(file.read(HEAD)) is not None


class Tables:
    """As one table. `tags` says of each tag whether it has several values."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._names: dict[str, None] = {}
        first: dict[str, str] = {}
        measurements: dict[str, str] = {}
        self.tags: dict[str, bool] = {}
        self._shares_fields = False
        for _, row, tags in self._read():
            self._names |= dict.fromkeys(row)
            for tag in tags:
                self.tags[tag] = self.tags.get(tag, False) or first.setdefault(tag, row[tag]) != row[tag]
            if "_field" in row and (measurement := row.get("_measurement")):
                self._shares_fields |= measurements.setdefault(row["_field"], measurement) != measurement
        if "_field" in self._names or not self.tags.get("_measurement"):
            self.tags.pop("_measurement", None)
            self._names.pop("_measurement", None)

    def rows(self) -> Iterator[list[str]]:
        """Each keeps its line number. A field that two measurements share is named by both."""
        names, written = [name for name in self._names if name not in _BOOKKEEPING], 1
        yield names
        for line, row, _ in self._read():
            yield from [[]] * (line - written - 1)
            if self._shares_fields and "_field" in row:
                row["_field"] = f"{row.get('_measurement')}.{row['_field']}"
            yield [row.get(name, "") for name in names]
            written = line

    def _read(self) -> Iterator[tuple[int, dict[str, str], list[str]]]:
        header: list[str] = []
        groups: list[str] = []
        tags: list[str] = []
        for line, cells in parse(table_lines(self._source), ",", self._source.name):
            if cells[0].startswith("#"):
                groups = cells if cells[0] == "#group" else groups
            elif "result" in cells[:2] and "table" in cells[1:3]:
                # In a pivoted table, only the annotation tells a tag from a field.
                header, grouped = cells, {name for name, flag in zip(cells, groups, strict=False) if flag == "true"}
                tags = [n for n in cells if n not in (*_BOOKKEEPING, *_OWN) and ("_field" in cells or n in grouped)]
            else:
                yield line, dict(zip(header, cells + [""] * len(header), strict=False)), tags
