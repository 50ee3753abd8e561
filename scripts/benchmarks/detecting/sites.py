"""Public building telemetry as series and as MQTT traffic."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
from msgspec import json

from quadwatch.domain.arrays import Array
from quadwatch.domain.rows import Message
from quadwatch.domain.times import DAY

WARM_UP = 7 * DAY


@dataclass
class Site:
    name: str
    timezone: str
    series: dict[tuple[str, str], Array]  # by device and attribute: rows of time and value, in time order

    def messages(self) -> list[Message]:
        bodies: defaultdict[tuple[float, str], dict[str, float]] = defaultdict(dict)
        for (device, attribute), points in self.series.items():
            for time, value in points.tolist():
                bodies[time, device][attribute] = value
        return [Message(time, device, json.encode(bodies[time, device])) for time, device in sorted(bodies)]

    def arrivals(self) -> dict[str, Array]:
        times = defaultdict(list)
        for (device, _), points in self.series.items():
            times[device].append(points[:, 0])
        return {device: np.unique(np.concatenate(parts)) for device, parts in times.items()}

    def series_days(self) -> float:
        """After each series' warm-up."""
        return sum(max(0.0, float(np.ptp(points[:, 0])) - WARM_UP) for points in self.series.values()) / DAY


def in_order(points: object) -> Array:
    table = np.array(points, float)
    return table[np.unique(table[:, 0], return_index=True)[1]]


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def windesheim(data: Path) -> Site:
    points = defaultdict(list)
    for path in sorted(data.glob("windesheim/*.csv")):
        for row in rows_of(path):
            if row["source"] != "human_observer":
                key = f"campus/windesheim/{row['id']}/{row['source']}", row["property"]
                points[key].append((datetime.fromisoformat(row["timestamp"]).timestamp(), row["value"]))
    return Site("Windesheim", "Europe/Amsterdam", {key: in_order(found) for key, found in points.items()})


def open_smart_home(data: Path) -> Site:
    """Without the `Virtual` files, which repeat one outdoor series."""
    series = {}
    for path in sorted(data.glob("open-smart-home/*.csv")):
        room, *sensor = path.stem.split("_")
        if sensor[0] != "Virtual":
            series[f"campus/flat/{room}/{'_'.join(sensor)}", sensor[-1]] = in_order(np.loadtxt(path))
    return Site("Open Smart Home", "Europe/Berlin", series)
