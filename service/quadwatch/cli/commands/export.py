import re
import sys
from contextlib import closing
from math import inf
from typing import Any

import click

from quadwatch.cli import options
from quadwatch.cli.periods import moment
from quadwatch.cli.progress import progress
from quadwatch.domain.errors import UsageError
from quadwatch.domain.names import printable
from quadwatch.ingest.decoders.rules import globs
from quadwatch.ingest.recordings import exports
from quadwatch.settings.load import load
from quadwatch.store import log, log_search
from quadwatch.store.database import open_for_reading

_WILDCARD = re.compile("[*?]")


@click.command()
@click.option("--format", "form", type=click.Choice(["jsonl", "csv"], case_sensitive=False), default="jsonl")
@click.option("--since", metavar="TIME", help="An ISO date or time, or an age such as 12h or 7d.")
@click.option("--until", metavar="TIME", help="Rows at this time are left out.")
@click.option("--device", "devices", metavar="NAME", multiple=True, help="Repeatable. May use * and ?.")
@options.data_dir
@options.config
@options.timezone
def export(form: str, since: str | None, until: str | None, devices: tuple[str, ...], **flags: Any) -> None:
    """Print the stored activity log, as JSON Lines or CSV."""
    settings = load(**flags)
    first, end = moment("--since", since, settings.tzinfo, -inf), moment("--until", until, settings.tzinfo, inf)
    if first >= end:
        raise UsageError("--since must be before --until")
    is_wanted, encode = globs(devices or "*").match, exports.as_csv if form == "csv" else exports.as_json_lines
    with (
        closing(open_for_reading(settings.data_dir)) as db,
        progress("Exporting", log.end(db), prints_data=True) as advance,
    ):
        if form == "csv":
            _write(exports.CSV_HEADER)
        names = devices if devices and not _WILDCARD.search("".join(devices)) else None
        piece = max(_WILDCARD.split(devices[0]), key=len) if len(devices) == 1 else ""
        done = 0
        for position, found in log_search.entries(db, names, first, end, containing=piece):
            entries = (entry for entry in found if is_wanted(entry.device))
            rows = (row.scored(entry.device) for entry in entries for row in entry.rows if first <= row.timestamp < end)
            _write(encode(rows))
            advance(position - done)
            done = position


def _write(data: bytes) -> None:
    if sys.stdout.isatty():
        data = "\n".join(printable(line.removesuffix("\r")) for line in data.decode().split("\n")).encode()
    sys.stdout.buffer.write(data)
