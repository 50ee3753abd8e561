import click

from quadwatch.cli.client import Api, json_option, print_done, with_api


@click.command()
@click.argument("login")
@json_option
@with_api
def unblock(api: Api, login: str, as_json: bool) -> None:
    """End a block now."""
    api.delete("/blocks", login=login)
    print_done(as_json, {"login": login, "blocked": False}, f"Unblocked {login}.")
