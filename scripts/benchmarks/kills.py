"""Kills a gateway with SIGKILL at random under load, and checks that nothing is lost or doubled."""

import logging
import multiprocessing
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from quadwatch.runtime import checkpointer
from quadwatch.runtime.engine import Engine
from quadwatch.runtime.wiring import wire
from quadwatch.settings import Settings
from support import kills
from support.processes import Mosquitto, wait_for
from support.threaded import LIMIT


def serve(settings: Settings) -> None:
    logging.basicConfig(level=logging.WARNING)
    checkpointer.CHECKPOINT_EVENTS = 1_500  # so that many kills fall inside a checkpoint
    wire(Engine(settings)).gateway.run()


@click.command(help=__doc__)
@click.option("--kills", "times", default=200, show_default=True)
def main(times: int) -> None:
    context = multiprocessing.get_context("forkserver")  # imports once, not once a kill
    context.set_forkserver_preload(["__main__", "quadwatch.runtime.wiring"])
    with TemporaryDirectory(prefix="quadwatch-kills-") as name, Mosquitto(Path(name, "broker"), kills.BROKER) as broker:
        settings = Settings(broker=broker.url, data_dir=Path(name, "data"), timezone="UTC", hard_limits=LIMIT)
        processes = []

        def start() -> None:
            processes.append(context.Process(target=serve, args=(settings,)))
            processes[-1].start()
            if len(processes) == 1:  # the load may begin only when there is a subscription to queue it
                wait_for(lambda: "as quadwatch-" in broker.log() and kills.log_end(settings.data_dir) >= 2)

        def kill() -> None:
            processes[-1].kill()
            processes[-1].join()

        try:
            totals, wrong = kills.survive(broker.port, settings.data_dir, start, kill, times)
        finally:
            kill()
    click.echo(f"{times} kills, " + ", ".join(f"{count:,} {what}" for what, count in (totals | wrong).items()))
    sys.exit(any(wrong.values()))


if __name__ == "__main__":
    main()
