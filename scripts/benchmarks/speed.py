"""Measures the gateway's speed and memory, and prints a Markdown table. Run it on a quiet Linux machine."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.timing import latency, offline, throughput, waiting
from benchmarks.timing.sites import Sites
from quadwatch.runtime.checkpointer import CHECKPOINT_EVENTS

PARTS = {
    "cpu": throughput.against_paho,
    "mix": throughput.with_mixed_payloads,
    "equipment": throughput.with_equipment,
    "trees": throughput.against_trees,
    "scale": throughput.at_scale,
    "log": throughput.with_a_long_log,
    "flood": throughput.in_a_flood,
    "latency": latency.measure,
    "replay": offline.replay_speed,
    "campus": waiting.campus_replay,
    "export": waiting.small_backtest,
    "demo": offline.first_alert_of_the_demo,
    "year": offline.a_year,
}


@click.command(help=f"{__doc__} PARTS: {', '.join(PARTS)}; all by default.")
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)), metavar="[PARTS]...")
@click.option(
    "--messages", default=CHECKPOINT_EVENTS, show_default=True, help="In each load; fewer bring no checkpoint."
)
@click.option("--large", default=100_000, show_default=True, help="Series in the large site.")
@click.option("--against", metavar="COMMAND", help="Another version's `quadwatch`, to take turns in campus and export.")
def main(parts: tuple[str, ...], messages: int, large: int, against: str | None) -> None:
    with TemporaryDirectory(prefix="quadwatch-speed-") as folder:
        sites = Sites(Path(folder), messages, large, against)
        click.echo("| Measure | Result |\n|---|---|")
        for name in parts or PARTS:
            start = time.monotonic()
            for measure, result in PARTS[name](sites):
                click.echo(f"| {measure} | {result} |")
            click.echo(f"{name} took {time.monotonic() - start:.0f} s", err=True)


if __name__ == "__main__":
    main()
