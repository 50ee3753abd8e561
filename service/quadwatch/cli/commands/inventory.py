import sys
from contextlib import closing
from typing import Any

import click
from msgspec import json

from quadwatch.cli import options
from quadwatch.cli.progress import waiting
from quadwatch.domain.names import printable
from quadwatch.ingest.decoders.rules import globs
from quadwatch.settings.load import load


@click.command()
@click.option("--format", "form", type=click.Choice(["jsonl", "csv"], case_sensitive=False), default="jsonl")
@click.option("--device", "devices", metavar="NAME", multiple=True, help="Repeatable. May use * and ?.")
@click.option("--unknown", is_flag=True, help="Only the series whose quantity is not known.")
@options.data_dir
@options.config
def inventory(form: str, devices: tuple[str, ...], unknown: bool, **flags: Any) -> None:
    """Print what each series measures and where it is, as JSON Lines or as a spreadsheet to edit.

    It needs no running gateway. Name the edited spreadsheet in the setting `inventory`.
    """
    from quadwatch.operations.inventory import listing, stored  # slow to import, and --help imports every command
    from quadwatch.store.database import open_for_reading

    settings = load(**flags)
    with closing(open_for_reading(settings.data_dir)) as db, waiting("Reading"):
        snapshot = stored.read(db, settings)
    names = filter(globs(devices or "*").match, listing.names(snapshot.inventory, snapshot.devices))
    lines = (line for name in names for line in listing.lines_of(snapshot.inventory, snapshot.devices, name))
    lines = (line for line in lines if not unknown or listing.is_unknown(line))
    if form == "csv":
        texts = listing.as_csv(lines, settings.inventory_rows)
    else:
        texts = (f"{json.encode(line).decode()}\n" for line in lines)
    is_terminal = sys.stdout.isatty()
    for text in texts:
        sys.stdout.buffer.write((f"{printable(text.rstrip())}\n" if is_terminal else text).encode())
    for problem in snapshot.inventory.problems():
        click.echo(printable(f"Problem: {problem}"), err=True)
