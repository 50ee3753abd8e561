import click

from quadwatch.cli.client import Api, json_option, print_done, print_list, with_api
from quadwatch.cli.commands.silence import seconds


@click.command()
@click.argument("login", required=False)
@click.option("--for", "span", metavar="TIME", default="1h", help="Such as 30m, 2h or 3d. Default: 1h.")
@click.option("--reason", help="Why, for the audit log.")
@json_option
@with_api
def block(api: Api, login: str | None, span: str, reason: str | None, as_json: bool) -> None:
    """Disable a login at the broker for a time, for every device that uses it. With no login, list the blocks."""
    if login is not None:
        made = api.post("/blocks", login=login, seconds=seconds(span), reason=reason)
        print_done(as_json, made, f"Blocked {login} until {made['until']}.")
    else:
        columns = {"Login": "login", "State": "state", "Until": "until", "By": "author", "Reason": "reason"}
        print_list(as_json, api.get("/blocks"), "No login is blocked.", columns | {"Problem": "problem"})
