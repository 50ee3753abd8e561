import click

from quadwatch.cli.client import Api, json_option, print_json, with_api
from quadwatch.domain.names import printable


@click.command()
@click.argument("login")
@json_option
@with_api
def unblock(api: Api, login: str, as_json: bool) -> None:
    """End a block now."""
    api.delete("/blocks", login=login)
    print_json({"login": login, "blocked": False}) if as_json else click.echo(printable(f"Unblocked {login}."))
