import re
from typing import Any

import click

from quadwatch.cli.client import Api, Columns, json_option, print_done, print_list, with_api
from quadwatch.domain.errors import UsageError
from quadwatch.domain.names import printable
from quadwatch.domain.times import DAY, HOUR, MINUTE

SCOPE = ("incident", "zone", "device", "kind")
UNITS = {"seconds": 1.0, "secs": 1.0, "minutes": MINUTE, "mins": MINUTE, "hours": HOUR, "hrs": HOUR, "days": DAY}
UNITS["weeks"] = 7 * DAY
_PART = re.compile(r"\s*(\d+(?:\.\d+)?)\s*([a-z]+)\s*")


def seconds(text: str) -> float:
    """Such as `2h`, `1h30m` or `3 days`."""
    parts = _PART.findall(text.lower())
    sizes = [next((size for name, size in UNITS.items() if name.startswith(unit)), 0) for _, unit in parts]
    if not parts or not all(sizes) or _PART.sub("", text.lower()):
        raise UsageError(f"--for {text}: expected a time with its unit, such as 30m, 2h or 3d")
    return sum(float(number) * size for (number, _), size in zip(parts, sizes, strict=True))


@click.command()
@click.option("--zone", help="A zone and those below it.")
@click.option("--device", help="A device, by its whole name.")
@click.option("--kind", help="A kind of incident, such as silent.")
@click.option("--incident", metavar="ID", help="One incident.")
@click.option("--for", "span", metavar="TIME", help="Such as 30m, 2h or 3d.")
@click.option("--reason", help="Why, for the other operators.")
@click.option("--end", metavar="ID", help="End a silence now.")
@json_option
@with_api
def silence(
    api: Api, span: str | None, reason: str | None, end: str | None, as_json: bool, **scope: str | None
) -> None:
    """Hold back notifications for a time. Incidents are still recorded. With no options, list the silences."""
    is_new = span or reason or any(scope.values())
    if end and is_new:
        raise UsageError("--end takes a silence's id, and nothing else")
    if end:
        api.delete(f"/silences/{end}")
        print_done(as_json, {"id": end, "ended": True}, f"Ended the silence {end}.")
    elif is_new:
        if not (span and reason and any(scope.values())):
            raise UsageError("a silence needs --for, --reason, and one or more of --zone, --device, --kind, --incident")
        made = api.post("/silences", seconds=seconds(span), reason=reason, **scope)
        said = (
            f"Silence {made['id']}: {_scope(made)}, until {made['ends_at']}. Open incidents covered: {made['covers']}."
        )
        print_done(as_json, made, said)
        if made["warning"]:
            click.echo(printable(f"Warning: {made['warning']}"), err=True)
    else:
        columns: Columns = {"Id": "id", "Covers": _scope, "Until": "ends_at", "By": "author", "Reason": "reason"}
        print_list(as_json, api.get("/silences"), "No silence is in force.", columns)


def _scope(made: dict[str, Any]) -> str:
    return " and ".join(f"{name} {made[name]}" for name in SCOPE if made[name])
