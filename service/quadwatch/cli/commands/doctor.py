from typing import Any

import click

from quadwatch.cli import options
from quadwatch.cli.client import json_option, print_json
from quadwatch.domain.names import printable
from quadwatch.operations.doctor.checkup import checks
from quadwatch.settings.load import load

COLOURS = {"ok": "green", "warning": "yellow", "failed": "red", "skipped": None}


@click.command()
@click.option(
    "--wait", type=click.FloatRange(0.1, 3600), default=15, metavar="SECONDS", help="For messages. Default: 15."
)
@json_option
@options.broker
@options.topic
@options.data_dir
@options.config
@options.timezone
def doctor(wait: float, as_json: bool, **flags: Any) -> None:
    """Check the broker, login, messages, alerts, log, disk and clock, and say how to mend them."""
    done = []
    for check in checks(load(**flags), wait):
        done.append(check)
        if not as_json:
            result = click.style(f"{check.result:8}", COLOURS[check.result])
            click.echo(f"{result} {check.name:9} {printable(check.detail)}")
            if check.fix:
                click.echo(f"{'':18} {printable(check.fix)}")
    if as_json:
        print_json([check._asdict() for check in done])
    if any(check.result == "failed" for check in done):
        raise SystemExit(1)
