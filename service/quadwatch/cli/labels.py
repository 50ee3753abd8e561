from typing import Any

import click

from quadwatch.cli.client import Api, json_option, print_json, print_table, with_api
from quadwatch.cli.incidents import limit_option


@click.group()
def labels() -> None:
    """What the rooms make of occupants' activity labels."""


@labels.command()
@click.option("--zone", help="A zone and those below it.")
@click.option("--principal", help="Only this author's.")
@limit_option
@json_option
@with_api
def held(api: Api, as_json: bool, **query: Any) -> None:
    """The labels that were held back, newest first."""
    found = api.get("/labels/held", **query)
    if as_json:
        print_json(found)
    elif found:
        rows = (
            (
                each["timestamp"],
                each["zone"],
                each["principal"],
                "yes" if each["principal_bound"] else "no",
                each["reason"],
            )
            for each in found
        )
        print_table(("When", "Zone", "Principal", "Bound", "Why"), rows)
    else:
        click.echo("No label is held back.", err=True)


@labels.command()
@json_option
@with_api
def rooms(api: Api, as_json: bool) -> None:
    """What each room's virtual sensor says."""
    found = api.get("/activity")
    if as_json:
        print_json(found)
    elif found:
        words = {True: "yes", False: "no", None: ""}
        rows = ((r["zone"], r["activity"] or "(learning)", words[r["occupied"]], r["examples"]) for r in found)
        print_table(("Zone", "Activity", "Occupied", "Labels learned"), rows)
    else:
        click.echo("No room has had a label yet.", err=True)
