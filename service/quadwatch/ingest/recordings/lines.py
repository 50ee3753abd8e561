"""A recording's text, in pieces of whole lines."""

from collections.abc import Iterator

from quadwatch.ingest.recordings.source import Source

PIECE = 1 << 16
LONGEST_LINE = 16 << 20


def pieces(source: Source) -> Iterator[str]:
    """Bytes that are not UTF-8 become surrogates. A longer line than the limit loses its end, and so is broken."""
    with source.text("surrogateescape", newline=None) as file:
        rest = ""
        while more := file.read(PIECE):
            whole, newline, rest = (rest[:LONGEST_LINE] + more).rpartition("\n")
            if newline:
                yield whole
        yield rest
