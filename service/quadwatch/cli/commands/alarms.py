import click

from quadwatch.cli.client import Api, Columns, json_option, print_done, print_list, with_api
from quadwatch.domain.errors import UsageError


@click.command()
@click.option("--confirm", metavar="DEVICE", help="Say that it is right for its disarmed alarms to be none.")
@click.option("--attribute", help="With --confirm: only this one.")
@json_option
@with_api
def alarms(api: Api, confirm: str | None, attribute: str | None, as_json: bool) -> None:
    """List the series that page as alarms, and those that were disarmed."""
    if confirm:
        done = api.post("/alarms/confirm", device=confirm, attribute=attribute)
        print_done(as_json, done, f"Confirmed as no alarm: {confirm} {', '.join(each['attribute'] for each in done)}.")
    elif attribute:
        raise UsageError("--attribute goes with --confirm")
    else:
        columns: Columns = {"Device": "device", "Attribute": "attribute", "Alarm": "alarm", "State": "state"}
        print_list(as_json, api.get("/alarms"), "No series is known to be an alarm.", columns)
