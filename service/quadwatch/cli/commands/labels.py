from typing import Any

import click

from quadwatch.cli.client import Api, Columns, json_option, print_list, with_api
from quadwatch.cli.commands.incidents import limit_option

YES_OR_NO = {True: "yes", False: "no", None: ""}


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
    columns: Columns = {"When": "timestamp", "Zone": "zone", "Principal": "principal"}
    columns |= {"Bound": lambda label: YES_OR_NO[label["principal_bound"]], "Why": "reason"}
    print_list(as_json, api.get("/labels/held", **query), "No label is held back.", columns)


@labels.command()
@json_option
@with_api
def rooms(api: Api, as_json: bool) -> None:
    """What each room's virtual sensor says."""
    columns: Columns = {"Zone": "zone", "Activity": lambda room: room["activity"] or "(learning)"}
    columns |= {"Occupied": lambda room: YES_OR_NO[room["occupied"]], "Labels learned": "examples"}
    print_list(as_json, api.get("/activity"), "No room has had a label yet.", columns)
