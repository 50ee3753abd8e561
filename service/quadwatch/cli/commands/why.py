from contextlib import closing
from typing import Any

import click

from quadwatch.cli import options
from quadwatch.cli.client import json_option, print_json
from quadwatch.cli.periods import moment
from quadwatch.cli.progress import waiting
from quadwatch.domain.names import printable
from quadwatch.settings.load import load


@click.command()
@click.argument("device")
@click.option("--at", metavar="TIME", help="An ISO time, or an age such as 12h. Default: its last message.")
@json_option
@options.data_dir
@options.config
@options.timezone
def why(device: str, at: str | None, as_json: bool, **flags: Any) -> None:
    """Tell what was seen of DEVICE at a time, and why that did or did not alert. It needs no running gateway."""
    from quadwatch.operations.why import explain, sentences  # slow to import, and --help imports every command
    from quadwatch.store.database import open_for_reading

    settings = load(**flags)
    time = moment("--at", at, settings.tzinfo, 0.0) if at else None
    with closing(open_for_reading(settings.data_dir)) as db, waiting("Reading"):
        found = explain(db, settings, device, time)
    if as_json:
        print_json(found)
    else:
        for sentence in sentences(found):
            click.echo("\n" * sentence.startswith("\n") + printable(sentence.removeprefix("\n")))
