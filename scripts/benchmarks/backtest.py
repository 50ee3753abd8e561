"""Times `quadwatch backtest` with more and more workers, and prints a Markdown table. Run it on a quiet machine."""

import os
import random
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import click

from benchmarks.timing.sites import payload, settings_for
from quadwatch.backtest.shares import Splitter
from quadwatch.backtest.sources import from_files
from quadwatch.domain.rows import Message
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.ingest.recordings.columns import Hints
from quadwatch.ingest.recordings.json_lines import line_of
from support.processes import quadwatch

START, EVERY, ROWS_PER_MESSAGE = 1_767_571_200.0, 10 * MINUTE, 3
YEAR_OF_A_MILLION = 1_000_000 * 365 * DAY / EVERY  # rows


@click.command(help=__doc__)
@click.option("--buildings", default=4, show_default=True)
@click.option("--devices", default=170, show_default=True, help="In each building.")
@click.option("--days", default=14, show_default=True)
@click.option("--scheduler", metavar="ADDRESS", help="Also time this Dask cluster.")
def main(buildings: int, devices: int, days: int, scheduler: str | None) -> None:
    cores = os.cpu_count() or 1
    ways = [("--workers", count) for count in sorted({1, min(2, cores), min(cores, buildings)})]
    with TemporaryDirectory(prefix="quadwatch-backtest-") as folder:
        rows = _record(recording := Path(folder, "past.jsonl"), buildings, devices, days)
        reading, shares = _split(recording)
        click.echo(
            f"{rows:,} rows in {shares} shares. Reading and splitting them takes {reading:.1f} s, on one core.\n"
        )
        click.echo("| Run | Time | Rows/s | Speed-up |\n|---|---|---|---|")
        backtest, times, reports = partial(quadwatch, "backtest", recording, "--json", "--timezone", "UTC"), [], set()
        for flag, value in ways + [("--scheduler", scheduler)] * bool(scheduler):
            began = time.monotonic()
            reports.add(backtest(flag, value).stdout)
            times.append(took := time.monotonic() - began)
            click.echo(f"| `{flag} {value}` | {took:.1f} s | {rows / took:,.0f} | {times[0] / took:.2f} |")
    if len(reports) > 1:
        raise SystemExit("the reports differ")
    serial, parallel = (YEAR_OF_A_MILLION / rows * seconds / HOUR for seconds in (reading, times[0] - reading))
    click.echo(
        f"\nThe reports are the same. On paper, a year of a million series at one reading in {EVERY / MINUTE:.0f} "
        f"minutes takes {serial:.0f} h to read, and then {parallel:.0f} core-hours, which the workers share."
    )


def _record(path: Path, buildings: int, devices: int, days: int) -> int:
    rng, count = random.Random(0), buildings * devices
    messages = int(days * DAY / EVERY) * count
    with path.open("wb") as file:
        for number in range(messages):
            device, when = number % count, START + number * EVERY / count
            topic = f"campus/b{device % buildings}/r{device // buildings}/climate"
            file.write(line_of(Message(when, topic, payload(device, when, rng).encode())))
    return messages * ROWS_PER_MESSAGE


def _split(recording: Path) -> tuple[float, int]:
    settings, began = settings_for(recording.parent), time.monotonic()
    with TemporaryFile() as spool:
        splitter = Splitter(settings, spool)
        splitter.take(from_files([recording], Hints(), settings, lambda _: None))
    return time.monotonic() - began, len(splitter.groups())


if __name__ == "__main__":
    main()
