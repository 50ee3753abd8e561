import logging
from contextlib import closing
from functools import partial
from typing import Any

import click

from quadwatch.cli import options
from quadwatch.cli.signals import Signals
from quadwatch.domain.incidents import Incident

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
    """Run the gateway beside a broker. SIGHUP reloads its settings."""
    with Signals() as signals:  # before the imports, which take seconds
        _run(flags, signals)


def _run(flags: dict[str, Any], signals: Signals) -> None:
    from quadwatch.settings.load import load

    settings = load(**flags)
    from quadwatch.console.server import serving
    from quadwatch.runtime.engine import Engine
    from quadwatch.runtime.wiring import wire

    with closing(Engine(settings)) as engine:
        assembly = wire(engine, _log_alert)
        assembly.configuration.read = partial(load, **flags)
        signals.hand_over(assembly.gateway.stopping.set, assembly.configuration.request)
        with serving(assembly) as url:
            log.info("Data in %s. Console at %s; `quadwatch login` prints a link that logs in.", settings.data_dir, url)
            assembly.gateway.run()


def _log_alert(incident: Incident) -> None:
    log.info("Incident %s %s, %s: %s", incident.id, incident.status, incident.risk, incident.summary)
