"""A letter's chart or report. They are made on the sender's thread, since they take too long for the ingest thread."""

from typing import NamedTuple

from quadwatch.operations.notify.letters import Letter, Line
from quadwatch.settings import Settings


class File(NamedTuple):
    name: str
    type: str
    content: bytes


class Enclosed(NamedTuple):
    lines: tuple[Line, ...] = ()
    files: tuple[File, ...] = ()
    caption: str | None = None  # of the first file, if that is a chart


def enclosed(letter: Letter, settings: Settings, with_files: bool) -> Enclosed:
    return Enclosed()
