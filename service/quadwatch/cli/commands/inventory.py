import sys
from collections.abc import Iterable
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
@click.option("--format", "form", type=click.Choice(["jsonl", "csv", "brick"], case_sensitive=False), default="jsonl")
@click.option("--device", "devices", metavar="NAME", multiple=True, help="Repeatable. May use * and ?.")
@click.option("--unknown", is_flag=True, help="Only the series whose quantity is not known.")
@click.option("--questions", is_flag=True, help="The patterns of names that are most worth an answer.")
@click.option("--unmatched", is_flag=True, help="The points of the building models that match no series.")
@options.data_dir
@options.config
def inventory(
    form: str, devices: tuple[str, ...], unknown: bool, questions: bool, unmatched: bool, **flags: Any
) -> None:
    """Print what each series measures and where it is, as JSON Lines, a spreadsheet to edit or Brick.

    It needs no running gateway. Name the edited spreadsheet in the setting `inventory`.
    """
    from quadwatch.operations.inventory import listing, stored  # slow to import, and --help imports every command
    from quadwatch.store.database import open_for_reading

    if (questions and (unmatched or form == "brick")) or (unmatched and form != "jsonl"):
        raise click.UsageError("--questions prints jsonl or csv, and --unmatched prints jsonl; give one of them")
    settings = load(**flags)
    with closing(open_for_reading(settings.data_dir)) as db, waiting("Reading"):
        snapshot = stored.read(db, settings)
    names = list(filter(globs(devices or "*").match, listing.names(snapshot.inventory, snapshot.devices)))
    lines = (line for name in names for line in listing.lines_of(snapshot.inventory, snapshot.devices, name))
    lines = (line for line in lines if not unknown or listing.is_unknown(line))
    texts: Iterable[str]
    if questions:
        from quadwatch.operations.inventory.questions import as_csv
        from quadwatch.operations.inventory.questions import questions as asked

        found = asked(snapshot.inventory, snapshot.devices, names)
        texts = as_csv(found) if form == "csv" else _as_json(found)
    elif unmatched:
        points = snapshot.inventory.unmatched()
        texts = _as_json(
            {"point": each.title, "equipment": each.equipment or None, "names": each.names} for each in points
        )
    elif form == "brick":
        from quadwatch.operations.inventory.brick import as_turtle

        texts = (f"{line}\n" for line in as_turtle(lines).split("\n"))
    else:
        texts = listing.as_csv(lines, settings.inventory_rows) if form == "csv" else _as_json(lines)
    is_terminal = sys.stdout.isatty()
    for text in texts:
        sys.stdout.buffer.write((f"{printable(text.rstrip())}\n" if is_terminal else text).encode())
    for problem in snapshot.inventory.problems():
        click.echo(printable(f"Problem: {problem}"), err=True)


def _as_json(lines: Iterable[object]) -> Iterable[str]:
    return (f"{json.encode(line).decode()}\n" for line in lines)
