import logging
import signal
from contextlib import closing
from typing import Any

import click

from quadwatch.cli import options
from quadwatch.domain.incidents import Incident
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
    from quadwatch.runtime.engine import Engine
    from quadwatch.runtime.wiring import wire

    with closing(Engine(settings)) as engine:
        assembly = wire(engine, _log_alert)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: assembly.gateway.stopping.set())
        with serving(assembly) as url:
            log.info("Data in %s. Console at %s; `quadwatch login` prints a link that logs in.", settings.data_dir, url)
            assembly.gateway.run()


def _log_alert(incident: Incident) -> None:
    log.info("Incident %s %s, %s: %s", incident.id, incident.status, incident.risk, incident.summary)
