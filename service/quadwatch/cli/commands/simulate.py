import signal
import sys
import threading
import time
from collections.abc import Sequence
from typing import Any

import click
from msgspec import json

from quadwatch.cli import options
from quadwatch.demo import story
from quadwatch.demo.campus import Campus
from quadwatch.demo.faults import Fault
from quadwatch.demo.player import play
from quadwatch.demo.simulation import past, publishing
from quadwatch.domain.errors import UsageError
from quadwatch.domain.times import DAY
from quadwatch.settings import Settings
from quadwatch.settings.load import load


def _seconds(_: click.Context, __: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 < value <= 365 * DAY:
        raise click.BadParameter("expected a number of seconds above 0, up to a year")
    return value


duration_option = click.option(
    "--duration", type=float, callback=_seconds, metavar="SECONDS", help="End this long after going live."
)
seed_option = click.option("--seed", type=int, default=1, help="Another number gives another campus. Default: 1.")


@click.command()
@click.option("--broker", metavar="URL", help="Publish the campus to this broker, in real time.")
@click.option("--past", "wants_past", is_flag=True, help="Print the last week as a recording, for `replay`.")
@duration_option
@seed_option
@options.config
@options.timezone
def simulate(wants_past: bool, duration: float | None, seed: int, **flags: Any) -> None:
    """Send the demo's campus, with its staged faults, to a broker of your own."""
    # The broker must be named here: a default, or the gateway's own settings, would send fakes to a real site.
    if wants_past == bool(flags["broker"]):
        raise UsageError("give either --broker URL or --past")
    settings = load(**flags)
    campus, now = story.campus(seed, settings.tzinfo), time.time()
    if wants_past:
        sys.stdout.buffer.writelines(
            json.encode({"tst": each.received, "topic": each.topic, "payload": each.payload.decode()}) + b"\n"
            for each in past(campus, now)
        )
        return
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    stop_after(duration, stopping)
    stage(settings, campus, [*story.earlier(campus, now), *story.live(campus, now)], now, stopping)


def stage(settings: Settings, campus: Campus, faults: Sequence[Fault], since: float, stopping: threading.Event) -> None:
    with publishing(settings) as publish:
        play(
            campus, faults, since, publish, lambda fault: click.echo(f"Staged   {fault.zone}: {fault.story}"), stopping
        )


def stop_after(duration: float | None, stopping: threading.Event) -> None:
    if duration is not None:
        timer = threading.Timer(duration, stopping.set)
        timer.daemon = True
        timer.start()
