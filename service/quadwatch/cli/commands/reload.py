import click

from quadwatch.cli.client import Api, json_option, print_done, with_api
from quadwatch.domain.names import printable


@click.command()
@json_option
@with_api
def reload(api: Api, as_json: bool) -> None:
    """Have a running gateway read its settings and inventory again. If they are not valid, the old ones stay."""
    done = api.post("/reload")
    print_done(as_json, done, f"Reloaded. Changed settings: {', '.join(done['changed']) or 'none'}.")
    for problem in (*done["lost"], *done["problems"]):
        click.echo(printable(f"Warning: {problem}"), err=True)
