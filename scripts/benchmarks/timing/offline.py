"""What needs no Mosquitto: replay's speed, bytes per row, the demo's start, and memory over a year."""

import json
import os
import random
import re
import resource
import shutil
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path

import psutil

from benchmarks.timing.sites import Results, Sites, payload, rounds, settings_for
from benchmarks.timing.throughput import cpu_seconds
from quadwatch.domain.rows import Message
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.runtime.engine import Engine
from quadwatch.store.database import open_for_reading
from support.processes import QUADWATCH, quadwatch

START = 1_767_571_200.0
REPLAY_DEVICES, REPLAY_DAYS = 500, 14
AT_A_TIME, LIFE_DAYS, EVERY_HOURS = 300, 6, 4


def replay_speed(sites: Sites) -> Results:
    recording, folder, rows = sites.folder / "recording.jsonl", sites.folder / "replayed", 0
    with recording.open("w") as file:
        for message in rounds(REPLAY_DEVICES, START, START + REPLAY_DAYS * DAY, 10 * MINUTE, random.Random(0)):
            line = {"tst": round(message.received, 6), "topic": message.topic, "payload": message.payload.decode()}
            file.write(json.dumps(line) + "\n")
            rows += 3
    cpu, began = _children_cpu(), time.monotonic()
    log = quadwatch("replay", recording, "--data-dir", folder, "--timezone", "UTC").stderr
    wall, cpu = time.monotonic() - began, _children_cpu() - cpu
    with closing(open_for_reading(folder)) as db:
        (in_log,) = db.execute("SELECT sum(length(events)) FROM log").fetchone()
        (in_history,) = db.execute("SELECT sum(length(readings)) FROM history").fetchone()
        (trainings,) = db.execute("SELECT count(*) FROM models").fetchone()
    in_all = sum(file.stat().st_size for file in folder.iterdir())
    recording.unlink()
    shutil.rmtree(folder)
    yield (
        f"`replay` of {rows:,} rows, with its start and {trainings} trainings",
        (f"{rows / wall:,.0f} rows/s ({rows / cpu:,.0f} by CPU time)"),
    )
    training = sum(map(float, re.findall(r"took ([\d.]+) s", log)))
    yield f"The same without the {training:.0f} s of training", f"{rows / (wall - training):,.0f} rows/s"
    yield "Bytes per row", f"{in_all / rows:.0f} (log {in_log / rows:.0f}, history {in_history / rows:.0f})"


def first_alert_of_the_demo(sites: Sites) -> Results:
    environment = os.environ | {"NUMBA_CACHE_DIR": str(sites.folder / "cold"), "PYTHONUNBUFFERED": "1"}
    began, marks = time.monotonic(), {"ALERT": "The demo's first alert", "Console": "The demo's live gateway"}
    with subprocess.Popen([*QUADWATCH, "demo"], stdout=subprocess.PIPE, text=True, env=environment) as demo:
        try:
            for line in demo.stdout:
                if measure := marks.pop(line.partition(" ")[0], None):
                    cpu = cpu_seconds(psutil.Process(demo.pid))
                    yield f"{measure}, with nothing compiled", f"{time.monotonic() - began:.1f} s ({cpu:.1f} s of CPU)"
                if not marks:
                    break
        finally:
            demo.terminate()
            demo.communicate()
    assert not marks, "the demo ended early"


def a_year(sites: Sites) -> Results:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:  # memory that the other parts have not used
        marks = pool.submit(_live_a_year, sites.folder / "year").result()
    shutil.rmtree(sites.folder / "year")
    seen = 365 * AT_A_TIME // LIFE_DAYS
    yield f"Memory over a year in which {seen:,} devices come and go", "; ".join(marks)


def _live_a_year(folder: Path) -> list[str]:
    marks, rng = [], random.Random(0)
    with closing(Engine(settings_for(folder))) as engine:
        for day in range(1, 366):
            engine.commit(engine.process(_day_of_visitors(day, rng)))
            if day % 5 == 0:
                engine.checkpoint()
            if day in (120, 240, 365):
                memory, devices = psutil.Process().memory_info().rss, len(engine.pipeline.site.devices)
                marks.append(f"day {day}: {memory / 1e6:.0f} MB, {devices:,} known")
    return marks


def _day_of_visitors(day: int, rng: random.Random) -> Iterator[Message]:
    first = day * AT_A_TIME // LIFE_DAYS
    for hour in range(0, 24, EVERY_HOURS):
        for place in range(AT_A_TIME):
            when, device = START + day * DAY + (hour + EVERY_HOURS * place / AT_A_TIME) * HOUR, first + place
            yield Message(when, f"campus/b{device % 10}/r{device % 100}/s{device}", payload(device, when, rng).encode())


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
