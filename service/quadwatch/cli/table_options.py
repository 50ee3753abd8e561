"""Options for tables that do not tell by themselves how to read them."""

from collections.abc import Callable
from dataclasses import fields
from functools import reduce
from typing import Any, TypeVar

import click

from quadwatch.ingest.recordings.columns import Hints

Command = TypeVar("Command", bound=Callable[..., Any])
_MARKS = {"point": ".", "comma": ","}


def _known_encoding(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    try:
        "a".encode(name or "utf-8")
    except (LookupError, ValueError):
        raise click.BadParameter(f"{name!r} is not a text encoding, such as cp1252") from None
    return name


decimal = click.option(
    "--decimal",
    type=click.Choice(list(_MARKS), case_sensitive=False),
    callback=lambda _, __, word: _MARKS.get(word),
    help="The decimal mark, where 1,234 could be read both ways.",
)
encoding = click.option("--encoding", metavar="NAME", callback=_known_encoding, help="For a file that is not Unicode.")
_OPTIONS = (
    click.option("--time-column", metavar="COLUMN", multiple=True, help="Give it twice for a date and a time of day."),
    click.option("--device-column", metavar="COLUMN", multiple=True, help="Repeatable: the cells are joined with /."),
    click.option("--attribute-column", metavar="COLUMN", help="Names the reading in each row."),
    click.option("--value-column", metavar="COLUMN", multiple=True, help="Repeatable. Default: all other columns."),
    click.option("--ignore-column", metavar="COLUMN", multiple=True, help="Repeatable."),
    click.option("--device", metavar="NAME", help="For a table with no device column. Default: the file's name."),
    click.option(
        "--date-order",
        type=click.Choice(["dmy", "mdy", "ymd"], case_sensitive=False),
        help="Where 03/02/2026 could be read both ways.",
    ),
    decimal,
    encoding,
)


def table_options(command: Command) -> Command:
    return reduce(lambda decorated, option: option(decorated), reversed(_OPTIONS), command)


def take_hints(flags: dict[str, Any]) -> Hints:
    """Remove these options from the flags, which leaves the settings."""
    return Hints(**{field.name: flags.pop(field.name) for field in fields(Hints)})
