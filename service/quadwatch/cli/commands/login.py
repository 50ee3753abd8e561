import click

from quadwatch.cli.client import Api, json_option, print_done, with_api


@click.command()
@json_option
@with_api
def login(api: Api, as_json: bool) -> None:
    """Print a link that logs a browser in to the console. It works once, within ten minutes."""
    link = api.post("/login-links")
    print_done(as_json, link, link["url"])
