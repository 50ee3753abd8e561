import sys
from contextlib import closing
from typing import Any

import click
from msgspec import json

from quadwatch.cli import options
from quadwatch.cli.progress import progress
from quadwatch.domain.events import Entry
from quadwatch.settings.load import load
from quadwatch.store import log
from quadwatch.store.database import open_for_reading


@click.command()
@options.data_dir
@options.config
def export(**flags: Any) -> None:
    """Print the stored activity log."""
    encode = json.Encoder().encode_lines
    with (
        closing(open_for_reading(load(**flags).data_dir)) as db,
        progress("Exporting", log.end(db), prints_data=True) as advance,
    ):
        for events in log.pages(db):
            entries = (event for event in events if isinstance(event, Entry))
            sys.stdout.buffer.write(encode(row.scored(entry.device) for entry in entries for row in entry.rows))
            advance(len(events))
