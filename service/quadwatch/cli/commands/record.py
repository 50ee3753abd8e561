import gzip
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import IO, Any, cast

import click

from quadwatch.cli import listening, options
from quadwatch.domain.errors import QuadwatchError, UsageError
from quadwatch.ingest.mqtt.tap import Tap
from quadwatch.ingest.recordings.json_lines import line_of
from quadwatch.settings.load import load

log = logging.getLogger(__name__)

FLUSH_EVERY = 1.0


@click.command()
@click.argument("file", required=False, type=options.FILE)
@click.option("--duration", type=listening.SECONDS, metavar="SECONDS", help="Default: until Ctrl-C.")
@listening.count
@options.broker
@options.topic
@options.config
def record(file: Path | None, duration: float | None, count: int | None, **flags: Any) -> None:
    """Write a broker's traffic to FILE or standard output, keeping every byte. A name in .gz is gzipped."""
    if file and file.exists():
        raise UsageError(f"{file} exists; give a new name")
    tap, written, flushed = Tap(load(**flags)), 0, 0.0
    batches = listening.listen(tap, duration, count)
    first = next(batches, [])  # a failed connection leaves no file
    try:
        with _created(file) if file and str(file) != "-" else nullcontext(sys.stdout.buffer) as output:
            for messages in chain([first], batches):
                output.write(b"".join(map(line_of, messages)))
                written += len(messages)
                if tap.seconds - flushed >= FLUSH_EVERY:
                    flushed = tap.seconds
                    output.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise QuadwatchError(f"cannot write {file or 'the recording'}: {error.strerror}") from None
    log.info("Recorded %d messages", written)


@contextmanager
def _created(path: Path) -> Iterator[IO[bytes]]:
    """Only its owner may read it: raw traffic holds whatever secrets the devices send."""
    with open(path, "xb", opener=lambda name, mode: os.open(name, mode, 0o600)) as file:
        if path.suffix == ".gz":
            with gzip.GzipFile(fileobj=file, mode="wb", compresslevel=6) as zipped:
                yield cast(IO[bytes], zipped)
        else:
            yield file
