"""Measures a gateway with a million series, and prints a Markdown table. Allow 8 GB of memory for each million."""

import gc
import json
import math
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, suppress
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import psutil

from benchmarks.timing import plant
from benchmarks.timing.latency import PROBES
from benchmarks.timing.sites import BROKER, Results, settings_for
from benchmarks.timing.throughput import cpu_seconds
from quadwatch.domain.events import Tick
from quadwatch.domain.rows import Message
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.runtime.checkpointer import ROWS_PER_EVENT, events_between_checkpoints
from quadwatch.runtime.committer import MOST_REFRESHED
from quadwatch.runtime.engine import Engine
from quadwatch.runtime.garbage import YOUNG_OBJECTS
from quadwatch.runtime.warm_up import warm_up
from quadwatch.store import checkpoints, log
from quadwatch.store.database import open_for_reading
from support.api import api_client
from support.blaster import Blaster
from support.processes import GatewayProcess, Mosquitto, Peer, wait_for

POINTS = plant.series_of(plant.PIECES) / plant.PIECES  # series of the average piece of equipment
PAST, EVERY = 4.5 * DAY, 2 * HOUR  # just enough readings to train on
UNSAVED_ROWS = 8_000_000  # while learning; their history takes 400 MB
BATCH = 1_000
PROBE_EVERY = 0.7  # seconds
REPORT_EVERY = MINUTE  # the pace of the load while alerts are timed
SETTINGS = '[[hard_limits]]\nattribute = "probe"\nmax = 0\n'
PATIENCE = 3_600  # seconds


def learn(folder: Path, devices: int) -> list[tuple[str, str]]:
    """The last day is heard each hour, and its ticks are timed."""
    now = time.time() // HOUR * HOUR
    gc.set_threshold(YOUNG_OBJECTS)
    with closing(Engine(settings_for(folder))) as engine:
        warm_up(engine.pipeline)
        pauses, met, began = {}, 0.0, time.process_time()
        for start, end, every in ((now - PAST, now - DAY, EVERY), (now - DAY, now, HOUR)):
            for when in np.arange(start, end, every).tolist():
                if engine.unsaved_rows > UNSAVED_ROWS:
                    engine.checkpoint()
                gc.freeze()  # as a live gateway does at its start
                pauses[when] = _timed(engine, [Tick(when)])
                sent = plant.past(plant.as_devices, devices, when, when + HOUR, HOUR)
                while batch := list(islice(sent, BATCH)):
                    engine.commit(engine.process(batch))
                met = time.process_time() - began if when < now - PAST + DAY / 2 else met
        began = time.monotonic()
        engine.checkpoint()
        took, troubled = time.monotonic() - began, len(list(engine.pipeline.tracker.conditions()))
    hours = {when % DAY: pause for when, pause in pauses.items() if when > now - DAY} | {
        0: pauses[(now - 1) // DAY * DAY]
    }
    midnight, size = hours.pop(0), max(file.stat().st_size for file in checkpoints.files(folder))
    (cpu, wall), (middle, _) = np.max([*hours.values()], axis=0), np.median([*hours.values()], axis=0)
    return [
        ("The first 12 hours, in which every series is recognised", f"{met:.0f} s of CPU"),
        (
            f"Longest pause on the hour, with {troubled:,} faults open",
            f"{wall:.0f} ms ({cpu:.0f} of CPU, median {middle:.0f})",
        ),
        ("Pause at midnight", "{1:.0f} ms ({0:.0f} of CPU)".format(*midnight)),
        ("Checkpoint", f"{size / 1e6:,.0f} MB in {took:.1f} s"),
    ]


def load(folder: Path, devices: int) -> list[tuple[str, str]]:
    """In a process that has only run an empty site. Each device then speaks once."""
    with closing(Engine(settings_for(folder.with_name("empty site")))) as empty:
        warm_up(empty.pipeline)
    sent = plant.as_devices(devices, time.time())
    least, began = psutil.Process().memory_info().rss, time.process_time()
    with closing(Engine(settings_for(folder))) as engine:
        engine.pipeline.set_up()
        took, now = time.process_time() - began, engine.pipeline.state.now
        for start in range(0, devices, BATCH):
            engine.process([Message(now, *each) for each in sent[start : start + BATCH]])
        memory = (psutil.Process().memory_info().rss - least) / engine.pipeline.registry.state.series
    return [
        ("Loading the checkpoint and binding the rules", f"{took:.1f} s of CPU"),
        ("Memory after that and a message from each device", f"{memory:,.0f} bytes a series"),
    ]


def _timed(engine: Engine, events: list[Tick]) -> tuple[float, float]:
    """In milliseconds of CPU, and elapsed."""
    cpu, wall = time.process_time(), time.monotonic()
    engine.commit(engine.process(events, MOST_REFRESHED))
    return 1000 * (time.process_time() - cpu), 1000 * (time.monotonic() - wall)


def own_memory(process: psutil.Process) -> int:
    """Of the process's children, without what a checkpoint's writer shares with the gateway."""
    with suppress(psutil.Error):
        return sum(child.memory_full_info().uss for child in process.children(recursive=True))
    return 0


def took_since(began: float, gateway: GatewayProcess) -> str:
    return f"{time.monotonic() - began:.1f} s ({cpu_seconds(psutil.Process(gateway.process.pid)):.1f} s of CPU)"


def alerts_under_load(gateway: GatewayProcess, port: int, devices: int) -> Results:
    sent: dict[str, float] = {}
    heard: dict[str, float] = {}

    def note(_: object, __: object, message: object) -> None:
        for device in set(json.loads(message.payload)["devices"]).intersection(sent):
            heard.setdefault(device, time.monotonic())

    load, at_once = plant.as_devices(devices, time.time()), math.ceil(devices / REPORT_EVERY * PROBE_EVERY)
    with Peer(port, "quadwatch/alerts/#") as peer, Blaster(port) as blaster:
        peer.client.on_message = note
        api_client(gateway, "benchmark").post("/models/retrain", json={}).raise_for_status()
        for number in range(PROBES):
            blaster.send(load[number * at_once : (number + 1) * at_once])
            time.sleep(PROBE_EVERY)
            sent[probe := f"campus/b{number}/probe/unit"] = time.monotonic()
            blaster.send([(probe, '{"probe": 1}')])
        wait_for(lambda: len(heard) == len(sent), what="every probe's alert")
    middle, worst = np.percentile([1000 * (heard[device] - sent[device]) for device in sent], [50, 100])
    rate = at_once * POINTS / PROBE_EVERY
    yield (
        f"Publish to alert at {rate:,.0f} rows/s, with a retrain",
        f"slowest of {PROBES} {worst:.0f} ms, median {middle:.0f} ms",
    )


def restart_after_kill(gateway: GatewayProcess, port: int, devices: int) -> Results:
    """At the worst moment: just before a checkpoint."""
    due = events_between_checkpoints(int(devices * POINTS)) * ROWS_PER_EVENT // POINTS
    with closing(open_for_reading(gateway.data_dir)) as db, Blaster(port) as blaster:
        while (short := int(0.97 * due) - (log.end(db) - checkpoints.position(db))) > 0:
            batch = plant.as_devices(devices, time.time())[:short]
            end = log.end(db) + len(batch)
            blaster.send(batch)
            wait_for(lambda end=end: log.end(db) >= end, PATIENCE)
        unsaved = log.end(db) - checkpoints.position(db)
    gateway.kill()
    began = time.monotonic()
    gateway.start()
    yield "Ready after kill -9", f"{took_since(began, gateway)}, with {unsaved * POINTS:,.0f} rows to run again"


def measures(home: Path, devices: int, live: bool) -> Iterator[tuple[str, str]]:
    folder, settings = home / "data", home / "settings.toml"
    settings.write_text(SETTINGS)
    for part in (learn, load):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:  # its memory is free again before the next starts
            yield from pool.submit(part, folder, devices).result()
    if not live:
        return
    with Mosquitto(home / "broker", BROKER) as broker:
        with GatewayProcess(broker.url, home / "empty") as empty:
            least = psutil.Process(empty.process.pid).memory_info().rss
        with GatewayProcess(broker.url, folder, "--config", settings) as gateway:
            process, training = psutil.Process(gateway.process.pid), 0
            yield "Series ready", f"{gateway.metric('series', state='ready'):,.0f}"
            api_client(gateway, "benchmark").post("/models/retrain", json={}).raise_for_status()
            while not gateway.metric("retrains_total"):
                training = max(training, own_memory(process))
                time.sleep(0.5)
            yield (
                "A training adds",
                f"{training / 1e6:,.0f} MB; {gateway.metric('retrains_total', result='promoted'):.0f} promoted",
            )
            yield from alerts_under_load(gateway, broker.port, devices)
            memory = process.memory_info().rss
            yield "Memory", f"{(memory - least) / devices / POINTS:,.0f} bytes a series, {memory / 1e6:,.0f} MB in all"
            yield from restart_after_kill(gateway, broker.port, devices)
        for file in checkpoints.files(folder):
            file.unlink()
        began = time.monotonic()
        with GatewayProcess(broker.url, folder, "--config", settings) as gateway:
            yield "Ready, with both checkpoints lost", took_since(began, gateway)
            if "Relearning" in gateway.log():  # a short log is run again instead
                wait_for(lambda: time.sleep(0.5) or "Relearning is done" in gateway.log(), PATIENCE)
            yield "All series relearned", took_since(began, gateway)


@click.command(help=__doc__)
@click.option("--series", default=1_000_000, show_default=True)
@click.option("--live/--no-live", default=True, help="Also run a live gateway on the site.")
def main(series: int, live: bool) -> None:
    devices = math.ceil(series / POINTS)
    click.echo(f"| {plant.series_of(devices):,} series of {devices:,} devices | Result |\n|---|---|")
    with TemporaryDirectory(prefix="quadwatch-series-") as name:
        for measure, result in measures(Path(name), devices, live):
            click.echo(f"| {measure} | {result} |")


if __name__ == "__main__":
    main()
