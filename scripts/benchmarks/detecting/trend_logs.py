"""Public sites that come as trend logs: tables with the time in the first column, and a point in each of the others."""

import csv
import gzip
import re
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from benchmarks.detecting.sites import Site, in_order
from quadwatch.domain.arrays import Array

SWITCHED = {"ON": 1.0, "OFF": 0.0}
DECIMALS = 4


def points_of(path: Path, device: str, timezone: str) -> dict[tuple[str, str], Array]:
    """`timezone` is for times that give no offset."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        (_, *names), *rows = csv.reader(file)
    stamps = (datetime.fromisoformat(row[0].replace(" +", "+")) for row in rows)
    times = [stamp.replace(tzinfo=stamp.tzinfo or ZoneInfo(timezone)).timestamp() for stamp in stamps]
    found = {}
    for column, name in enumerate(names, 1):
        cells = ((time, row[column].strip()) for time, row in zip(times, rows, strict=True) if column < len(row))
        if points := [(time, round(float(SWITCHED.get(cell, cell)), DECIMALS)) for time, cell in cells if cell]:
            found[device, name] = in_order(points)
    return found


def one_device(name: str, timezone: str, file: str, device: str, data: Path) -> Site:
    return Site(name, timezone, points_of(data / file, device, timezone))


def device_a_file(name: str, timezone: str, data: Path) -> Site:
    """`lab.ahu7.controller.csv.gz` is the device `campus/lab/ahu7/controller`."""
    series = {}
    for path in sorted(data.glob(f"trends/{name}/*.csv.gz")):
        series |= points_of(path, "campus/" + path.name.removesuffix(".csv.gz").replace(".", "/"), "UTC")
    return Site(name, timezone, series)


def robod(data: Path) -> Site:
    site = Site("robod", "Asia/Singapore", {})
    for room in "123":
        site.series |= points_of(data / f"robod/combined_Room{room}.csv", f"campus/sde4/room-{room}/bms", site.timezone)
    return site


def air_handler(data: Path) -> Site:
    """The one table holds the air handler and its ten boxes."""
    site = Site("air-handler", "America/Chicago", {})
    for (_, name), points in points_of(data / "open-fdd/air-handler.csv.gz", "", site.timezone).items():
        box = re.match(r"vav_\d+(?=_)", name)
        controller, prefix = (box[0], f"{box[0]}_") if box else ("ahu_7", "s_7_")
        site.series[f"campus/fdd/{controller}/controller", name.removeprefix(prefix)] = points
    return site


def cambridge(data: Path) -> Site:
    meters = points_of(data / "cambridge/electricity.csv.gz", "", "UTC")
    series = {
        (f"campus/{name.partition('_')[0]}/intake/meter", "electricity_kwh"): points
        for (_, name), points in meters.items()
    }
    return Site("cambridge", "Europe/London", series)
