import sys
from pathlib import Path
from typing import Any

import click
from msgspec import json

from quadwatch.cli import options
from quadwatch.cli.progress import progress
from quadwatch.cli.table_options import table_options, take_hints
from quadwatch.domain.events import Entry
from quadwatch.domain.rows import Message, Rejection
from quadwatch.ingest.decoders.decoder import Decoder
from quadwatch.ingest.recordings.reader import read
from quadwatch.settings.load import load


@click.command()
@click.argument("files", nargs=-1, required=True, type=options.EXISTING_FILE)
@options.config
@options.timezone
@table_options
def decode(files: tuple[Path, ...], **flags: Any) -> None:
    """Print the rows that recordings or tables become, without scoring."""
    hints = take_hints(flags)
    settings = load(**flags, keep_positions=True)
    decoder, encode = Decoder(settings), json.Encoder().encode_lines
    with progress("Decoding", sum(path.stat().st_size for path in files), prints_data=True) as advance:
        for item in read(files, settings.tzinfo, advance, hints):
            if isinstance(item, Message) and not decoder.is_traffic(item.topic):
                decoded: list[Entry] | Rejection = decoder.broker_entries(item)
            else:
                decoded = decoder.decode(item) if isinstance(item, Message) else item
            decoder.changes.clear()
            decoder.claims.clear()
            if isinstance(decoded, Rejection):
                lines = [{"record": item.record, "rejected": f"{decoded.reason}: {decoded.detail}"}]
            else:
                lines = [row.public(entry.device) | {"record": item.record} for entry in decoded for row in entry.rows]
            sys.stdout.buffer.write(encode(lines))
