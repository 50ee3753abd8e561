"""Times what a user waits for, on a small folder and on a large one, and prints a Markdown table."""

import random
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from benchmarks.timing.sites import BROKER, rounds, settings_for, topic
from quadwatch.domain.events import Entry, Start
from quadwatch.domain.times import DAY, HOUR, MINUTE, iso
from quadwatch.runtime.engine import Engine
from quadwatch.runtime.replay import replay
from quadwatch.store import checkpoints, history, log
from quadwatch.store.database import transaction
from support.api import api_client
from support.processes import GatewayProcess, Mosquitto, quadwatch, wait_for

EVERY, ROWS_PER_MESSAGE = 10 * MINUTE, 3
LEARNED_DAYS, SMALL_DAYS, LARGE_DAYS = 4, 5, 90
CHECKPOINT_EVERY = 30 * MINUTE
PATIENCE = 3_600  # seconds


def fill(folder: Path, devices: int, days: int) -> None:
    """The first days are scored. The rest repeat the last of those, and are written straight into the store."""
    now, rng = time.time(), random.Random(0)
    copied_from = now - HOUR - (days - LEARNED_DAYS + 1) * DAY
    with closing(Engine(settings_for(folder))) as engine:
        db = engine.db
        for _ in replay(engine, rounds(devices, copied_from - (LEARNED_DAYS - 1) * DAY, copied_from + DAY, EVERY, rng)):
            pass
        entries = [event for page in log.pages(db, since=copied_from) for event in page if type(event) is Entry]
        numbers = range(ROWS_PER_MESSAGE * devices)
        readings = np.concatenate(list(history.read(db, numbers, copied_from, now).values()))
        readings.sort(order="time")
        for _ in range(days - LEARNED_DAYS):
            readings["time"] += DAY
            for entry in entries:
                entry.time += DAY
                for row in entry.rows:
                    row.timestamp += DAY
            with transaction(db):
                remaining = iter(entries)
                while chunk := list(islice(remaining, log.CHUNK_EVENTS)):
                    log.append(db, chunk)
                for stretch in np.array_split(readings, int(DAY / CHECKPOINT_EVERY)):
                    for piece in history.chunks([stretch]):
                        history.add(db, piece)
        checkpoints.register(db, checkpoints.position(db))  # so that the copied history counts
        for start in (now - HOUR, now - HOUR / 2):  # two checkpoints, so that a start runs no copied event
            engine.commit(engine.process([Start(start), *rounds(devices, start, start + HOUR / 2, EVERY, rng)]))
            engine.checkpoint()


def timed(work: Callable[[], object]) -> str:
    began = time.monotonic()
    work()
    return f"{time.monotonic() - began:.2f} s"


def measures(folder: Path, broker: Mosquitto) -> Iterator[tuple[str, str]]:
    def command(*words: object) -> str:
        return timed(partial(quadwatch, *words, "--data-dir", folder))

    device, backup, now = topic(0), folder.with_suffix(".backup"), time.time()
    yield "Size", f"{sum(file.stat().st_size for file in folder.iterdir()) / 1e6:,.0f} MB"
    with GatewayProcess(broker.url, folder) as gateway:
        api = api_client(gateway, "benchmark")
        for name in ("status", "devices", "inventory"):
            yield f"`{name}`", command(name)
        yield "`report`", command("report")
        yield "`export --device`, all of its rows", command("export", "--device", device)
        yield "`export --device`, of a device that has none", command("export", "--device", "nobody")
        hour = ("--since", iso(now - 3 * DAY), "--until", iso(now - 3 * DAY + HOUR))
        yield "`export` of one hour", command("export", *hour)
        chart = {"name": device, "attribute": "co2", "since": iso(now - 90 * DAY), "until": iso(now)}
        yield "A chart of 90 days", timed(lambda: api.get("/devices/history", params=chart).raise_for_status())
        yield "A device's rows", timed(lambda: api.get("/devices/rows", params={"name": device}).raise_for_status())
        yield "`backup`", command("backup", backup)
        backup.unlink()
    for file in checkpoints.files(folder):
        file.unlink()
    began = time.monotonic()
    with GatewayProcess(broker.url, folder) as gateway:
        yield "Ready, with both checkpoints lost", f"{time.monotonic() - began:.1f} s"
        if "Relearning" in gateway.log():  # a short log is run again instead
            wait_for(lambda: time.sleep(0.5) or "Relearning is done" in gateway.log(), PATIENCE)
        yield "All series relearned", f"{time.monotonic() - began:.1f} s"


@click.command(help=__doc__)
@click.option("--rows", default=100_000_000, show_default=True, help="In the large folder, over 90 days.")
def main(rows: int) -> None:
    rows_a_day = ROWS_PER_MESSAGE * DAY / EVERY
    devices, columns = max(round(rows / rows_a_day / LARGE_DAYS), 1), {}
    with TemporaryDirectory(prefix="quadwatch-folder-") as name, Mosquitto(Path(name, "broker"), BROKER) as broker:
        for days in (SMALL_DAYS, LARGE_DAYS):
            folder = Path(name, f"days-{days}")
            click.echo(f"Filled {days} days in {timed(partial(fill, folder, devices, days))}", err=True)
            columns[f"{devices * days * rows_a_day:,.0f} rows"] = dict(measures(folder, broker))
            shutil.rmtree(folder)
    small, large = columns.values()
    click.echo(f"| {devices:,} devices | {' | '.join(columns)} |\n|---|---|---|")
    for measure in small:
        click.echo(f"| {measure} | {small[measure]} | {large[measure]} |")


if __name__ == "__main__":
    main()
