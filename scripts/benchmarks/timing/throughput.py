"""CPU, rate and memory at full load. The subscriber is paused while its queue fills, and timed as it drains."""

import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.timing import plant
from benchmarks.timing.mix import mixed
from benchmarks.timing.sites import Load, Results, Sites, Voice, flat, load, settings_for, topic
from quadwatch.runtime.checkpointer import events_between_checkpoints
from quadwatch.runtime.engine import Engine
from quadwatch.store import checkpoints, log
from quadwatch.store.database import Database, open_for_reading, transaction
from support.blaster import Blaster
from support.processes import GatewayProcess, wait_for

SMALL, USUAL = 334, 1_000  # devices
TREE_TOPICS = 100  # each has a model of 1.3 MB; fewer is kinder to the cache
LONG_LOG_ROWS = 20_000_000
QUEUED = 50_000
SCRAPE_EVERY = 1.0  # seconds; Prometheus' default is a minute


@dataclass
class Cost:
    cpu: float  # µs a message
    rate: float
    memory: int  # resident bytes afterwards
    incidents: int = 0

    def __str__(self) -> str:
        return f"{self.cpu:.1f} µs, {self.rate:,.0f} msg/s"


def cpu_seconds(process: psutil.Process) -> float:
    """With its children, which write the checkpoints."""
    return float(sum(process.cpu_times()[:4]) + sum(sum(child.cpu_times()[:2]) for child in process.children()))


class Subscriber:
    """A process that is timed. `wait` returns once it has taken so many messages since the last call."""

    def __init__(self, pid: int, port: int, wait: Callable[[int], object]) -> None:
        self._process, self._port, self._wait = psutil.Process(pid), port, wait
        self._before, self._wall, self._messages = cpu_seconds(self._process), 0.0, 0

    def drain(self, messages: Load) -> None:
        self._process.suspend()
        try:
            with Blaster(self._port) as blaster:
                blaster.send(messages)
        finally:
            self._process.resume()
        began = time.monotonic()
        self._wait(len(messages))
        self._wall += time.monotonic() - began
        self._messages += len(messages)

    def cost(self) -> Cost:
        cpu = cpu_seconds(self._process) - self._before
        return Cost(cpu / self._messages * 1e6, self._messages / self._wall, self._process.memory_info().rss)


@contextmanager
def _paho(sites: Sites, kind: str = "idle", devices: int = 0) -> Iterator[Subscriber]:
    def wait(count: int) -> None:
        for _ in range(count // 1_000):
            child.stdout.readline()

    with sites.broker("paho") as broker:
        command = [sys.executable, Path(__file__).with_name("subscriber.py"), str(broker.port), kind]
        with subprocess.Popen([*command, *map(topic, range(devices))], stdout=subprocess.PIPE) as child:
            try:
                child.stdout.readline()
                yield Subscriber(child.pid, broker.port, wait)
            finally:
                child.kill()


def _of_gateways(turns: list[tuple[GatewayProcess, int, Load]], beside: Subscriber | None = None) -> list[Cost]:
    """Each has its broker's port and its load. They take turns, since a shared machine's speed varies."""
    before = [gateway.metric("messages_received_total") for gateway, _, _ in turns]
    with ExitStack() as stack:  # reading its database is cheaper for a gateway than being scraped
        stores = [stack.enter_context(closing(open_for_reading(gateway.data_dir))) for gateway, _, _ in turns]
        timed = [
            (Subscriber(gateway.process.pid, port, _waiting_for(db)), messages)
            for (gateway, port, messages), db in zip(turns, stores, strict=True)
        ]
        for start in range(0, len(turns[0][2]), QUEUED):
            for subscriber, messages in [*timed, (beside, turns[0][2])] if beside else timed:
                subscriber.drain(messages[start : start + QUEUED])
        wait_for(lambda: not any(map(checkpoints.leftovers, stores)))
        costs = [subscriber.cost() for subscriber, _ in timed]
    for (gateway, _, messages), earlier, cost in zip(turns, before, costs, strict=True):
        _check_all_taken(gateway, earlier + len(messages))
        cost.incidents = int(gateway.metric("incidents_total"))
    return costs


def _waiting_for(db: Database) -> Callable[[int], None]:
    position = log.end(db)

    def wait(count: int) -> None:
        nonlocal position
        position += count
        wait_for(lambda: log.end(db) >= position)

    return wait


def _check_all_taken(gateway: GatewayProcess, messages: float) -> None:
    wait_for(lambda: gateway.metric("messages_received_total") == messages)
    assert gateway.metric("rows_scored_total") >= messages
    assert not gateway.metric("messages_rejected_total")


def _of_gateway(gateway: GatewayProcess, port: int, messages: Load, beside: Subscriber | None = None) -> Cost:
    return _of_gateways([(gateway, port, messages)], beside)[0]


def _of_warm_gateway(
    gateway: GatewayProcess, port: int, devices: int, count: int, voice: Voice = flat, beside: Subscriber | None = None
) -> Cost:
    """Each device has spoken once since the start. Every checkpoint that the load causes is counted whole."""
    _of_gateway(gateway, port, load(devices, devices, voice))
    return _of_gateway(gateway, port, load(devices, count, voice), beside)


def _of_folder(sites: Sites, folder: Path, devices: int) -> Cost:
    with sites.live(folder) as (broker, gateway):
        return _of_warm_gateway(gateway, broker.port, devices, sites.messages)


def _of_site(sites: Sites, devices: int) -> Cost:
    with sites.copy(devices) as folder:
        return _of_folder(sites, folder, devices)


def _beside_paho(sites: Sites, voice: Voice, devices: int = USUAL) -> tuple[Cost, Cost]:
    with sites.copy(devices, voice) as folder, sites.live(folder) as (broker, gateway), _paho(sites) as paho:
        return _of_warm_gateway(gateway, broker.port, devices, sites.messages, voice, paho), paho.cost()


@contextmanager
def _scraped(gateway: GatewayProcess) -> Iterator[None]:
    def scrape() -> None:
        while not done.wait(SCRAPE_EVERY):
            gateway.status("/metrics")

    done, scraper = threading.Event(), threading.Thread(target=scrape)
    scraper.start()
    try:
        yield
    finally:
        done.set()
        scraper.join()


def _first_minute(sites: Sites, folder: Path) -> tuple[Cost, Cost]:
    messages = load(USUAL, sites.messages)
    with _paho(sites) as paho, sites.live(folder) as (broker, gateway), _scraped(gateway):
        return _of_gateway(gateway, broker.port, messages, paho), paho.cost()


def _ratio(gateway: Cost, idle: Cost) -> str:
    return f"{gateway.cpu / idle.cpu:.2f} times ({gateway}; {idle})"


def against_paho(sites: Sites) -> Results:
    gateway, idle = _beside_paho(sites, flat)
    yield "CPU per message against paho doing nothing, flat JSON", _ratio(gateway, idle)
    with sites.copy(USUAL) as folder:
        yield "The same straight after a restart, with metrics scraped", _ratio(*_first_minute(sites, folder))
    yield "The same on an empty folder", _ratio(*_first_minute(sites, sites.folder / "empty"))
    shutil.rmtree(sites.folder / "empty")
    yield "Memory with 3,000 series", f"{gateway.memory / 1e6:.0f} MB"


def with_mixed_payloads(sites: Sites) -> Results:
    yield "CPU per message against paho doing nothing, five formats mixed", _ratio(*_beside_paho(sites, mixed))


def with_equipment(sites: Sites) -> Results:
    topics = plant.series_of(plant.LARGE)
    yield (
        f"CPU per message against paho doing nothing, {plant.LARGE:,} pieces of equipment on {topics:,} topics",
        _ratio(*_beside_paho(sites, plant.point, topics)),
    )


def against_trees(sites: Sites) -> Results:
    with _paho(sites, "trees", TREE_TOPICS) as paho:
        paho.drain(load(TREE_TOPICS, QUEUED))
        trees = paho.cost()
    gateway = _of_site(sites, USUAL)
    yield (
        "Rate, against paho with half-space trees",
        f"{gateway.rate / trees.rate:.1f} times ({trees.cpu / gateway.cpu:.1f} by CPU time)",
    )


def at_scale(sites: Sites) -> Results:
    devices = sites.large_devices
    interval = events_between_checkpoints(3 * devices)
    with sites.copy(devices) as folder, sites.live(folder) as (broker, gateway):
        with sites.copy(SMALL) as other, sites.live(other, "other") as (its_broker, its_gateway):
            _of_gateway(its_gateway, its_broker.port, load(SMALL, SMALL))
            _of_gateway(gateway, broker.port, load(devices, devices))
            turns = [
                (its_gateway, its_broker.port, load(SMALL, interval)),
                (gateway, broker.port, load(devices, interval)),
            ]
            small, large = _of_gateways(turns)
        with closing(open_for_reading(folder)) as db:  # the worst moment for a crash: just before a checkpoint
            short_of_due = interval - 100 - (log.end(db) - checkpoints.position(db))
            if short_of_due > 0:
                _of_gateway(gateway, broker.port, load(devices, short_of_due))
            unsaved = log.end(db) - checkpoints.position(db)
            state_bytes = checkpoints.path(folder, checkpoints.position(db)).stat().st_size
        gateway.kill()
        began = time.monotonic()
        gateway.start()
        restart = time.monotonic() - began
    added = (large.memory - small.memory) / (3 * (devices - SMALL))
    series = f"{3 * devices:,} series"
    yield f"Cost per message, {series} against {3 * SMALL:,}", f"{large.cpu / small.cpu:.2f} times ({large}; {small})"
    yield (
        f"Memory per series, at {series}",
        (f"{added:,.0f} bytes added ({large.memory / 1e6:.0f} MB in all)"),
    )
    yield f"Checkpoint file, at {series}", f"{state_bytes / 1e6:.0f} MB"
    yield f"Ready after kill -9, at {series}", f"{restart:.1f} s, with {unsaved:,} events to run again"


def with_a_long_log(sites: Sites) -> Results:
    costs = []
    for rows in (0, LONG_LOG_ROWS):
        with sites.copy(SMALL) as folder:
            _set_log(folder, rows)
            costs.append(_of_folder(sites, folder, SMALL))
    empty, long = costs
    yield (
        "Cost per message, a log of 20 million rows against none",
        (f"{long.cpu / empty.cpu:.2f} times ({long}; {empty})"),
    )


def in_a_flood(sites: Sites) -> Results:
    usual = _of_site(sites, SMALL)
    with sites.copy(SMALL) as folder:
        flood = _of_folder(sites, folder, 1)
    assert flood.incidents, "the flood was not noticed"
    yield (
        "Cost per message, one device's flood against usual traffic",
        (f"{flood.cpu / usual.cpu:.2f} times ({flood}; {usual})"),
    )


def _set_log(folder: Path, rows: int) -> None:
    with closing(Engine(settings_for(folder))) as engine:
        db = engine.db
        events = [event for page in log.pages(db, log.end(db) - log.CHUNK_EVENTS) for event in page]
        per_chunk = sum(len(getattr(event, "rows", ())) for event in events)
        with transaction(db):
            while chunk := log.oldest(db, log.end(db)):
                log.trim(db, chunk[0])
        for _ in range(0, rows, 100 * per_chunk):
            with transaction(db):
                for _ in range(100):
                    log.append(db, events)
        engine.checkpoint()
