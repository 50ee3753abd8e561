"""Whole commands that a user waits for, by turns with another version if one is given."""

import json
import os
import re
import resource
import shlex
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from tempfile import mkdtemp
from typing import NamedTuple

from benchmarks.timing import plant
from benchmarks.timing.offline import START
from benchmarks.timing.sites import Results, Sites
from quadwatch.domain.times import DAY, MINUTE, iso
from quadwatch.ingest.recordings.json_lines import line_of
from support.processes import QUADWATCH

PIECES, DAYS = 12, 26  # a chiller, a boiler, four air handlers and six boxes
EXPORT_LINES, EXPORT_EVERY = 2_000, 15 * MINUTE
RUNS = 3


class Run(NamedTuple):
    wall: float
    cpu: float
    training: float  # elapsed, as its log says


def campus_replay(sites: Sites) -> Results:
    recording, rows = sites.folder / "campus.jsonl", int(plant.series_of(PIECES) * DAYS * DAY / (10 * MINUTE))
    for style, name in ((plant.as_devices, "as JSON"), (plant.as_points, "one point to a topic")):
        with recording.open("wb") as file:
            file.writelines(map(line_of, plant.past(style, PIECES, START, START + DAYS * DAY, 10 * MINUTE)))
        own, *other = _by_turns(sites, ["replay", recording])
        yield (
            f"`replay` of {DAYS} days of {PIECES} pieces of equipment, {name}",
            f"{rows / own.wall:,.0f} rows/s, {own.training:.1f} s training; {_told(own, other)}",
        )


def small_backtest(sites: Sites) -> Results:
    """Of one air handler's trend log."""
    times = [START + line * EXPORT_EVERY for line in range(EXPORT_LINES)]
    bodies = [json.loads(plant.as_devices(3, when)[-1][1]) for when in times]
    lines = [["time", *bodies[0]], *([iso(when), *body.values()] for when, body in zip(times, bodies, strict=True))]
    (export := sites.folder / "AHU-1.csv").write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
    for is_first, name in ((True, "with nothing compiled"), (False, "later")):
        own, *other = _by_turns(sites, ["backtest", export, "--json"], is_first)
        yield f"`backtest` of {EXPORT_LINES:,} lines, {name}", _told(own, other)


def _by_turns(sites: Sites, arguments: Sequence[str | Path], is_first: bool = False) -> list[Run]:
    """The medians of each version. A run beforehand compiles the bytecode, and the kernels unless each is a first."""
    commands = [QUADWATCH, *([shlex.split(sites.other)] if sites.other else [])]
    runs = [[] for _ in commands]
    for _ in range(RUNS + 1):
        for command, own in zip(commands, runs, strict=True):
            cache = mkdtemp(dir=sites.folder) if is_first else str(sites.folder / "compiled")
            own.append(_run([*command, *arguments, "--timezone", "UTC"], cache))
    return [Run(*map(median, zip(*own[-RUNS:], strict=True))) for own in runs]


def _run(command: Sequence[str | Path], cache: str) -> Run:
    cpu, began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.monotonic()
    env = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONPYCACHEPREFIX": str(Path(cache).with_name("bytecode"))}
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # an install has its bytecode
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=env)
    training = sum(map(float, re.findall(r"took ([\d.]+) s", done.stderr)))
    return Run(time.monotonic() - began, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu, training)


def _told(own: Run, others: list[Run]) -> str:
    ratios = (
        f"; {each.wall / own.wall:.2f} times the other's speed ({each.cpu / own.cpu:.2f} by CPU)" for each in others
    )
    return f"{own.wall:.1f} s ({own.cpu:.1f} s of CPU){''.join(ratios)}"
