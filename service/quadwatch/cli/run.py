import logging
import signal
from typing import Any

import click

from quadwatch.cli import options
from quadwatch.settings.load import load

log = logging.getLogger(__name__)


@click.command()
@options.broker
@options.topic
@options.data_dir
@options.listen
@options.config
@options.timezone
@options.sensitivity
def run(**flags: Any) -> None:
    """Run the gateway beside a broker."""
    settings = load(**flags)
    from quadwatch.console.server import serving
    from quadwatch.runtime.gateway import Gateway

    gateway = Gateway(
        settings,
        lambda incident: log.info(
            "Incident %s %s, %s: %s", incident.id, incident.status, incident.risk, incident.summary
        ),
    )
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: gateway.stopping.set())
    with serving(gateway) as url:
        log.info("Data in %s. Console at %s; `quadwatch login` prints a link that logs in.", settings.data_dir, url)
        gateway.run()
