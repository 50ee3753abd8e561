"""Reads recordings and tables as messages, in time order."""

import logging
import os
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from datetime import tzinfo
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile

from quadwatch.domain.errors import QuadwatchError, UsageError
from quadwatch.domain.meanings import Claim
from quadwatch.domain.rows import Message, Rejection
from quadwatch.domain.times import DAY, iso
from quadwatch.ingest.decoders.decoder import Tabled
from quadwatch.ingest.decoders.limits import LONGEST_TOPIC
from quadwatch.ingest.decoders.secrets import masked_topic
from quadwatch.ingest.recordings import json_lines, mosquitto_text
from quadwatch.ingest.recordings.columns import Hints
from quadwatch.ingest.recordings.converted import Converter, converter
from quadwatch.ingest.recordings.csv_rows import TableReader
from quadwatch.ingest.recordings.ordering import Sorter
from quadwatch.ingest.recordings.outlying_days import outlying_days
from quadwatch.ingest.recordings.record import BAD_RECORD, LATEST, Record, utf8
from quadwatch.ingest.recordings.scales import Units
from quadwatch.ingest.recordings.sheet import NoTable
from quadwatch.ingest.recordings.source import HEAD, Source

log = logging.getLogger(__name__)

SORTING_SHARE = 0.2  # of the progress bar
PROGRESS_EVERY = 1_000
_TABLE_SUFFIXES = (".csv", ".tsv")


def read(
    paths: Sequence[Path], tz: tzinfo, advance: Callable[[float], None] = lambda _: None, hints: Hints | None = None
) -> Iterator[Message | Rejection]:
    """All files are read before the first message is given. `advance` gets amounts that add up to their size."""
    hints = hints or Hints()
    try:
        with TemporaryFile() as spool:
            intake, units = _Intake(Sorter(spool), advance), Units()
            for path, device in zip(paths, _device_names(paths), strict=True):
                with ExitStack() as stack:
                    source = Source(path if path.is_file() else _copy(path, stack), str(path), hints.encoding)
                    intake.take(source, _batches(source, tz, hints, device, units))
            yield from intake.messages(units.claims)
    except OSError as error:
        raise QuadwatchError(f"cannot read and sort {error.filename or 'the files'}: {error.strerror}") from None


class _Intake:
    def __init__(self, sorter: Sorter, advance: Callable[[float], None]) -> None:
        self._sorter, self._advance = sorter, advance
        self._claims: dict[str, list[Claim]] = {}  # by device; they go with its earliest row
        self._count = self._bytes = 0
        self._timeless: Counter[int] = Counter()  # broken records, by the day that they are sorted into

    def take(self, source: Source, batches: Iterator[list[Record]]) -> None:
        """Number the records. A broken one gets the time of the one before it, and so keeps its place."""
        number, last, position = self._count, 0.0, 0
        unread, first_problem = 0, "it is empty"
        for batch in batches:
            for record in batch:
                record.number = number = number + 1
                if record.problem is None and 0 <= record.time < LATEST:
                    last = record.time
                    continue
                record.problem = record.problem or ("bad_time", "the time is not between 1970 and 2100")
                if record.problem[0] in (BAD_RECORD, "bad_time"):
                    unread, first_problem = unread + 1, first_problem if unread else record.problem[1]
                record.time = last
                self._timeless[int(last // DAY)] += 1
            self._sorter.add(batch)
            if (now := source.position) > position:
                self._advance(SORTING_SHARE * (now - position))
                position = now
        if source.is_cut:
            log.warning("%s is cut short; what comes before the cut is used", source.name)
        if unread == number - self._count:
            raise QuadwatchError(f"nothing in {source.name} can be read: {first_problem}")
        self._count, self._bytes = number, self._bytes + source.path.stat().st_size

    def messages(self, claims: list[Claim]) -> Iterator[Message | Rejection]:
        for claim in claims:
            self._claims.setdefault(claim.device, []).append(claim)
        records = self._sorter.sorted()
        outlying = outlying_days(self._sorter.days - self._timeless, time.time())
        step = (1 - SORTING_SHARE) * self._bytes * PROGRESS_EVERY / max(self._count, 1)
        for record in records:
            if not record.number % PROGRESS_EVERY:
                self._advance(step)
            if record.problem:
                yield Rejection(record.time, _shown(record), *record.problem, "", record.number)
            elif outlying and record.time // DAY in outlying:
                detail = f"{iso(record.time)} is far from the rest of the recording"
                yield Rejection(record.time, _shown(record), "bad_time", detail, "", record.number)
            elif record.rows is None:
                yield Message(record.time, record.topic, record.payload, record.retain, record.number)
            else:
                claims = self._claims.pop(record.topic, []) if self._claims else []
                yield Tabled(record.time, record.topic, b"", record=record.number, rows=record.rows, claims=claims)


def _shown(record: Record) -> str:
    return masked_topic(record.topic[:LONGEST_TOPIC])


def _batches(source: Source, tz: tzinfo, hints: Hints, device: str, units: Units) -> Iterator[list[Record]]:
    """The form is told by the contents, since names such as capture.log say nothing."""
    if convert := converter(source):
        return _tables(convert, source, tz, hints, device, units)
    with source.text(errors="replace", newline=None) as file:
        head = file.read(HEAD)
    if head.startswith("SQLite format"):
        raise QuadwatchError(f"{source.name} is a database; save the table as CSV")
    lines = [line for line in head.split("\n") if line.strip()][:50]
    if not lines or lines[0].lstrip().startswith("{") or _most(lines, lambda line: line.startswith('{"')):
        return json_lines.records(source, tz)
    if lines[0].lstrip().startswith("[{") or lines[0].strip() == "[":
        raise QuadwatchError(f"{source.name} is one JSON list; `jq -c '.[]'` gives the JSON Lines that are expected")
    if not source.name.lower().removesuffix(".gz").endswith(_TABLE_SUFFIXES):
        if _most(lines, mosquitto_text.HEX_LINE.fullmatch):
            return mosquitto_text.hex_records(source)
        starts = [line[:2_000] for line in lines if not line.startswith((" ", "\t", '"', "}", "]"))]
        if mosquitto_text.begins_message(lines[0]) or _most(starts, mosquitto_text.TOPIC_LINE.match):
            return mosquitto_text.verbose_records(source, tz)
    return TableReader(source, tz, hints, units).records(hints.device or device)


def _tables(
    convert: Converter, source: Source, tz: tzinfo, hints: Hints, device: str, units: Units
) -> Iterator[list[Record]]:
    """Of a workbook, every sheet that holds readings. If there are several, each is a device below the file's name."""
    with ExitStack() as stack:
        readers, skipped = [], []
        for table in convert(source, stack):
            try:
                readers.append((table.sheet, TableReader(table, tz, hints, units)))
            except (NoTable, UsageError) as error:
                skipped.append(error)
        if skipped and not readers:
            raise skipped[0]
        for why in skipped:
            log.warning("Left out: %s", why)
        for sheet, reader in readers:
            yield from reader.records(hints.device or (f"{device}/{sheet}" if readers[1:] else device))


def _most(lines: list[str], fits: Callable[[str], object]) -> bool:
    return 2 * sum(bool(fits(line)) for line in lines) >= len(lines) > 0


def _copy(pipe: Path, stack: ExitStack) -> Path:
    """A pipe can be read only once."""
    copy = stack.enter_context(NamedTemporaryFile())  # noqa: SIM115
    with pipe.open("rb") as file:
        shutil.copyfileobj(file, copy)
    copy.flush()
    return Path(copy.name)


def _device_names(paths: Sequence[Path]) -> list[str]:
    """Each file's name without its endings, and with its folders where two would be the same."""
    stems = [Path(os.path.abspath(path).removesuffix(".gz")).with_suffix("") for path in paths]  # noqa: PTH100
    if len({stem.name for stem in stems}) == len(set(stems)):
        return [utf8(stem.name) for stem in stems]
    root = os.path.commonpath([stem.parent for stem in stems])
    return [utf8(stem.relative_to(root).as_posix()) for stem in stems]
