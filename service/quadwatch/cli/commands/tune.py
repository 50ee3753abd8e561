from math import isfinite
from typing import Any

import click

from quadwatch.cli.client import Api, Columns, json_option, print_done, print_list, with_api
from quadwatch.domain.errors import UsageError

COLUMNS: Columns = {
    "Id": "id",
    "Device": "device",
    "Attribute": lambda made: made["attribute"] or "(all)",
    "Tuning": "summary",
    "By": "author",
    "Reason": "reason",
}


@click.command()
@click.argument("device", required=False)
@click.argument("attribute", required=False)
@click.option("--min", type=float, help="A hard limit: the lowest reading allowed.")
@click.option("--max", type=float, help="A hard limit: the highest reading allowed.")
@click.option("--per-hour", is_flag=True, default=None, help="The limit is on a counter's increase, and not its total.")
@click.option("--for", metavar="TIME", help="How long it must stay outside the limit, such as 15m.")
@click.option("--margin", type=float, help="How far back inside it must come for the breach to end.")
@click.option("--risk", metavar="medium|high", help="The risk of a breach. Default: high.")
@click.option("--sensitivity", metavar="low|normal|high", help="In place of the site's.")
@click.option("--alerts", metavar="never|normal|critical", help="never: only chart it. critical: every fault pages.")
@click.option("--reason", help="Why, for the other operators.")
@click.option("--preview", is_flag=True, help="Show what it would have changed in the last 30 days; change nothing.")
@click.option("--undo", metavar="ID", help="Take a tuning back.")
@json_option
@with_api
def tune(api: Api, preview: bool, undo: str | None, as_json: bool, **given: Any) -> None:
    """Set a limit on a series, calm it, or mark it critical. With no options, list the tunings in force."""
    given = {name: value for name, value in given.items() if value is not None}
    limit = {name: given.pop(name) for name in ("min", "max", "for", "margin", "risk", "per_hour") if name in given}
    if not all(isfinite(value) for value in limit.values() if isinstance(value, float)):
        raise UsageError("a limit's numbers must be finite")
    if undo and (given or limit or preview):
        raise UsageError("--undo takes a tuning's id, and nothing else")
    if undo:
        api.delete(f"/tunings/{undo}")
        print_done(as_json, {"id": undo, "undone": True}, f"Undid the tuning {undo}.")
    elif not (limit or preview or given.keys() - {"device", "attribute"}):
        print_list(as_json, api.get("/tunings", **given), "No tuning by an operator is in force.", COLUMNS)
    elif "device" not in given:
        raise UsageError("name a device, as in `quadwatch tune campus/alder/101/freezer temperature --max -15`")
    elif preview:
        found = api.post("/tunings/preview", limit=limit or None, **given)
        print_done(as_json, found, found["summary"])
    else:
        made = api.post("/tunings", limit=limit or None, **given)
        print_done(as_json, made, f"Tuned ({made['summary']}). `quadwatch tune --undo {made['id']}` takes it back.")
