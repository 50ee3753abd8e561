import click

from quadwatch.cli.client import with_api


@click.command()
@click.argument("device")
@with_api
def hush(api, device):
    """Open no more incidents for a device."""
    api.post("/hush", device=device)
