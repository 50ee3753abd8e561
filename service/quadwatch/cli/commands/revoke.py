import click

from quadwatch.cli.client import Api, json_option, print_done, with_api


@click.group()
def revoke() -> None:
    """Rebuild the models without someone's verdicts or labels."""


@revoke.command()
@click.argument("author")
@json_option
@with_api
def verdicts(api: Api, author: str, as_json: bool) -> None:
    """Take back all of an operator's verdicts."""
    done = api.post("/verdicts/revoke", author=author)
    said = f"Verdicts of {author} revoked: {done['revoked']}. The risk model is being trained again without them."
    print_done(as_json, done, said)


@revoke.command()
@click.argument("principal")
@json_option
@with_api
def labels(api: Api, principal: str, as_json: bool) -> None:
    """Make the virtual sensors forget an occupant's labels."""
    done = api.post("/labels/revoke", principal=principal)
    said = f"Labels of {principal} forgotten: {done['revoked']}. From now on they count as a newcomer."
    print_done(as_json, done, said)
