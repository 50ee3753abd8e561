import click

from quadwatch.cli.client import Api, json_option, print_json, print_table, with_api
from quadwatch.cli.silence import seconds
from quadwatch.domain.names import printable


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
        print_json(made) if as_json else click.echo(printable(f"Blocked {login} until {made['until']}."))
    elif as_json:
        print_json(api.get("/blocks"))
    elif listed := api.get("/blocks"):
        rows = ((b["login"], b["state"], b["until"], b["author"], b["reason"], b["problem"]) for b in listed)
        print_table(("Login", "State", "Until", "By", "Reason", "Problem"), rows)
    else:
        click.echo("No login is blocked.", err=True)
