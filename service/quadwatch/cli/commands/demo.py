import logging
import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import click

from quadwatch.cli import options
from quadwatch.cli.commands.simulate import duration_option, seed_option, stage, stop_after
from quadwatch.cli.stopping import stoppable
from quadwatch.demo import story
from quadwatch.demo.campus import Campus
from quadwatch.demo.faults import Fault
from quadwatch.demo.simulation import learn_past
from quadwatch.domain.accounts import Account
from quadwatch.domain.calendar import Calendar
from quadwatch.domain.errors import UsageError
from quadwatch.domain.findings import ONLINE
from quadwatch.domain.incidents import Incident
from quadwatch.domain.names import printable
from quadwatch.settings import Settings
from quadwatch.settings.broker import broker_address
from quadwatch.settings.load import load
from quadwatch.settings.prices import Prices

if TYPE_CHECKING:
    from quadwatch.runtime.gateway import Gateway

PRICES = Prices(currency="EUR", heating=0.1, cooling=0.07, electricity=0.25, water=4)  # made up, like the campus


@click.command()
@duration_option
@seed_option
@click.option("--listen", metavar="HOST:PORT", default="127.0.0.1:0", help="The HTTP address. Default: a free port.")
@click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="An empty folder to keep the data in. Default: a temporary one.",
)
@options.config
@options.timezone
@options.sensitivity
def demo(duration: float | None, seed: int, data_dir: Path | None, **flags: Any) -> None:
    """Watch a simulated campus where things go wrong. Needs no broker."""
    # Only these carry over: a staged fault must not reach a real broker, data folder or pager.
    chosen = load(**flags).model_dump(include={"listen", "timezone", "sensitivity"})
    if data_dir and data_dir.exists() and any(data_dir.iterdir()):
        raise UsageError(f"{data_dir} is not empty; the demo needs a new or empty folder")
    logging.getLogger("quadwatch").setLevel(logging.WARNING)
    with suppress(KeyboardInterrupt), stoppable(), ExitStack() as stack:
        from quadwatch.demo.broker import embedded_broker

        folder = data_dir or Path(stack.enter_context(TemporaryDirectory(prefix="quadwatch-demo-")))
        broker = stack.enter_context(embedded_broker())
        _run(Settings(**chosen, data_dir=folder, broker=broker, prices=PRICES), seed, duration)


def _run(settings: Settings, seed: int, duration: float | None) -> None:
    campus, began = story.campus(seed, settings.tzinfo), time.time()
    learned_until = _replay_past(settings, campus, began)
    from quadwatch.console.login import login_link
    from quadwatch.console.server import serving
    from quadwatch.runtime.engine import Engine
    from quadwatch.runtime.wiring import wire

    click.echo("The week is learned. Starting the live gateway.", err=True)
    with closing(Engine(settings)) as engine, serving(assembly := wire(engine, _print_alert)) as url:
        gateway = assembly.gateway
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: gateway.stopping.set())
        invite = partial(_invite, settings, url, login_link(settings, url, Account("demo", "admin")))
        with _playing(settings, gateway, invite, campus, story.earlier(campus, began), learned_until, duration):
            gateway.run()


def _invite(settings: Settings, url: str, link: str) -> None:
    host, port, _ = broker_address(settings.broker)
    click.echo(f"Console  {link}")
    click.echo(f"Metrics  {url}/metrics")
    click.echo(f"MQTT     mosquitto_sub -h {host} -p {port} -v -t '{settings.prefix}/alerts/#'")
    click.echo("The campus is live, and its faults are staged. Ctrl-C ends the demo.", err=True)


def _replay_past(settings: Settings, campus: Campus, now: float) -> float:
    clock = Calendar(settings.tzinfo).clock
    click.echo("Replaying the last week of a simulated campus. The first run pauses to compile.", err=True)
    return learn_past(
        settings,
        campus,
        now,
        lambda fault: click.echo(f"Staged   {fault.zone}, {clock(fault.start, now)}: {fault.story}"),
        lambda incident: _print_alert(incident, f"replayed, {clock(incident.updated_at, now)}"),
    )


@contextmanager
def _playing(
    settings: Settings,
    gateway: "Gateway",
    on_ready: Callable[[], None],
    campus: Campus,
    earlier: list[Fault],
    since: float,
    duration: float | None,
) -> Iterator[None]:
    """Plays the campus from a thread, once the gateway listens. When either ends, so does the other."""

    def play() -> None:
        try:
            while not gateway.is_ready:
                if gateway.stopping.wait(0.05):
                    return
            on_ready()
            stop_after(duration, gateway.stopping)
            stage(settings, campus, [*earlier, *story.live(campus, time.time())], since, gateway.stopping)
        finally:
            gateway.stopping.set()

    with ThreadPoolExecutor(1, "simulator") as pool:
        playing = pool.submit(play)
        try:
            yield
        finally:
            gateway.stopping.set()
        playing.result()


def _print_alert(incident: Incident, when: str = "live") -> None:
    state = incident.risk if incident.status == "firing" else incident.status
    colour = {"high": "red", "medium": "yellow"}.get(state, "green")
    news = f"{incident.zone}: {incident.resolution}" if incident.resolution else incident.summary
    judge = "" if incident.model == ONLINE else f", judged by {incident.model}"
    text = printable(f"{incident.kind}: {news} ({when}{judge})")
    click.echo(f"{click.style(f'ALERT    {state:<8}', fg=colour, bold=True)} {text}")
