from typing import Any

import click

from quadwatch.cli.client import Api, Columns, json_option, print_done, print_list, with_api
from quadwatch.domain import times
from quadwatch.domain.errors import UsageError
from quadwatch.domain.names import printable


def seconds(text: str) -> float:
    try:
        return times.seconds(text)
    except ValueError as error:
        raise UsageError(f"--for {text}: {error}") from None


@click.command()
@click.option("--building", help="A building, as the inventory names it.")
@click.option("--zone", help="A zone and those below it. Its last levels are enough, such as cedar/105.")
@click.option("--device", help="A device. Its name in a headline is enough.")
@click.option("--attribute", help="One attribute, such as humidity.")
@click.option("--kind", help="A kind of incident, such as silent.")
@click.option("--incident", metavar="ID", help="One incident.")
@click.option("--for", "span", metavar="TIME", help="Such as 30m, 2h or 3d.")
@click.option("--from", "starts_at", metavar="WHEN", help='Such as 22:00, "sat 08:00" or a date. Default: now.')
@click.option("--repeat", metavar="DAYS", help="daily, weekly, weekdays, weekends, or days such as mon,wed.")
@click.option("--until", metavar="WHEN", help="When it stops repeating. Default: in a year.")
@click.option("--reason", help="Why, for the other operators.")
@click.option("--dangers", is_flag=True, help="Also hold back smoke, gas, leaks and the other dangers, as for a test.")
@click.option("--end", metavar="ID", help="End a silence now, with all its repeats.")
@json_option
@with_api
def silence(api: Api, span: str | None, end: str | None, as_json: bool, **wish: str | bool | None) -> None:
    """Hold back notifications for a time. Incidents are still recorded. With no options, list the silences."""
    is_new = span or any(wish.values())
    if end and is_new:
        raise UsageError("--end takes a silence's id, and nothing else")
    if end:
        api.delete(f"/silences/{end}")
        print_done(as_json, {"id": end, "ended": True}, f"Ended the silence {end}.")
    elif is_new:
        if not (span and wish["reason"]):
            raise UsageError("a silence needs --for, --reason, and what it covers, such as --zone or --device")
        made = api.post("/silences", seconds=seconds(span), **wish)
        said = f"Silence {made['id']}: {made['scope']}, {_when(made)}. Open incidents covered: {made['covers']}."
        print_done(as_json, made, said + ("" if made["dangers"] else " Dangers still page."))
        _warn([made])
    else:
        columns: Columns = {"Id": "id", "Covers": "scope", "When": _when, "By": "author", "Reason": "reason"}
        print_list(as_json, found := api.get("/silences"), "No silence is in force.", columns)
        _warn(found)


def _when(made: dict[str, Any]) -> str:
    start = "" if made["in_force"] else f"from {made['starts_at']} "
    return f"{start}until {made['ends_at']}" + (
        f", repeated {made['repeat']} to {made['until']}" if made["repeat"] else ""
    )


def _warn(found: list[dict[str, Any]]) -> None:
    for each in found:
        if each["warning"]:
            click.echo(printable(f"Warning for {each['id']}: {each['warning']}"), err=True)
