import logging
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import click
from msgspec import json

from quadwatch.cli import options
from quadwatch.cli.progress import progress
from quadwatch.cli.table_options import table_options, take_hints
from quadwatch.domain.events import Entry
from quadwatch.recordings.reader import read
from quadwatch.settings.load import load

log = logging.getLogger(__name__)


@click.command()
@click.argument("files", nargs=-1, required=True, type=options.EXISTING_FILE)
@click.option(
    "--alerts", type=click.File("wb", lazy=False), default="-", help="Write the alerts here. Default: standard output."
)
@click.option("--rows", type=click.File("wb", lazy=False), help="Write the scored rows here.")
@options.data_dir
@options.config
@options.timezone
@options.sensitivity
@table_options
def replay(
    files: tuple[Path, ...], alerts: IO[bytes], rows: IO[bytes] | None, data_dir: Path | None, **flags: Any
) -> None:
    """Score recorded traffic. With --data-dir, keep what is learned for `run`."""
    hints = take_hints(flags)
    with ExitStack() as stack:
        # Only the flag counts: a trial replay must not end up in the live gateway's folder.
        settings = load(
            **flags, data_dir=data_dir or Path(stack.enter_context(TemporaryDirectory(prefix="quadwatch-")))
        )
        from quadwatch.runtime import replay as runtime
        from quadwatch.runtime.engine import Engine
        from quadwatch.runtime.readiness import learning_summary

        engine = stack.enter_context(closing(Engine(settings)))
        advance = stack.enter_context(
            progress("Replaying", sum(path.stat().st_size for path in files), alerts.isatty())
        )
        counts, encode = Counter[str](), json.Encoder().encode_lines
        for step in runtime.replay(engine, read(files, settings.zone, advance, hints)):
            output = step.output
            alerts.write(encode(incident.alert() for incident in output.incidents))
            if rows:
                entries = (event for event in output.events if isinstance(event, Entry))
                rows.write(
                    encode(
                        row.scored(entry.device) | {"record": entry.record} for entry in entries for row in entry.rows
                    )
                )
            opened = sum(incident.revision == 1 for incident in output.incidents)
            counts.update(messages=step.messages, rejected=len(step.rejections), rows=output.rows, incidents=opened)
        log.info("%(messages)d messages (%(rejected)d rejected), %(rows)d rows, %(incidents)d incidents", counts)
        log.info("%s", learning_summary(engine.pipeline))
