"""A file's text in whole lines, in bounded memory however long a line is."""

from collections.abc import Iterator
from functools import partial

from quadwatch.domain.errors import QuadwatchError
from quadwatch.ingest.recordings.source import Source

PIECE = 1 << 16
LONGEST_LINE, LONGEST_TABLE_LINE = 16 << 20, 1 << 20  # characters


def pieces(source: Source) -> Iterator[str]:
    """Bytes that are not UTF-8 become surrogates. A longer line than the limit loses its end, and so is broken."""
    with source.text("surrogateescape", newline=None) as file:
        while piece := file.read(PIECE):
            piece += file.readline(LONGEST_LINE)
            rest = piece
            while rest and not rest.endswith("\n"):
                rest = file.readline(LONGEST_TABLE_LINE)
            yield piece.removesuffix("\n")


def table_lines(source: Source) -> Iterator[str]:
    with source.text() as file:
        for number, line in enumerate(iter(partial(file.readline, LONGEST_TABLE_LINE), ""), 1):
            if len(line) == LONGEST_TABLE_LINE:
                raise QuadwatchError(
                    f"{source.name}, line {number}: a table's line may have {LONGEST_TABLE_LINE:,} characters"
                )
            yield line
