"""The joint detector alone, in memory.

Usage: scripts/benchmark joint cost [METHOD]...          CPU time and memory at 5,000 devices and 100,000 series
       scripts/benchmark joint DATA_FOLDER [METHOD]...   false incidents on buildings, and planted faults caught
"""

import csv
import json
import sys
import time
import tracemalloc
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import numpy as np

from quadwatch.demo.campus import SENSORS, Campus
from quadwatch.detect.contract import Site
from quadwatch.detect.joint.detector import Joint
from quadwatch.domain.calendar import Calendar
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry
from quadwatch.domain.incidents import Incident
from quadwatch.domain.models import TrainingRequest
from quadwatch.domain.names import parent
from quadwatch.domain.rows import Row
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.incidents.tracker import Tracker
from quadwatch.inventory.inventory import Inventory
from quadwatch.operations.models.joint_training import fit_all
from quadwatch.settings import Settings

MONDAY = 1_767_571_200.0
FAULT_LENGTH = 4 * HOUR

Reading = tuple[str, str, float, float]  # device, attribute, time, value
Series = dict[tuple[str, str], np.ndarray]  # rows of time and value


class Alone:
    def __init__(self, method: str) -> None:
        settings, self.artifacts = Settings(timezone="UTC", joint_method=method), {}
        self.site = Site(settings, Calendar(settings.tzinfo), self.artifacts.__getitem__, {}, Inventory(settings, {}))
        self.joint, self.tracker, self.next_tick = Joint(self.site), Tracker(), 0.0
        self.incidents: dict[str, Incident] = {}
        self.device = Device(0, "", "", 0.0, 0.0)

    def feed(self, entry: Entry) -> None:
        while (now := self.next_tick or entry.time // MINUTE * MINUTE) <= entry.time:
            found = list(self.joint.tick(now))
            requests = [each for each in found if isinstance(each, TrainingRequest)]
            findings = [each for each in found if each not in requests]
            self.incidents |= {each.id: each for each in self.tracker.record(findings, now) + self.tracker.tick(now)}
            self.next_tick = now + MINUTE
            if requests:
                job = requests.pop().job
                if artifact := fit_all(self.joint.judge, list(self.incidents.values()), now).artifact:
                    self.artifacts[f"{job} {now}"] = artifact
                    self.joint.judge.use({job: f"{job} {now}"})
        self.device.name = entry.device
        self.joint.observe(entry, self.device)


def windesheim(data: Path) -> Iterator[Reading]:
    for path in sorted(data.glob("windesheim/*.csv")):
        for row in csv.DictReader(path.read_text(encoding="utf-8").splitlines()):
            if row["source"] != "human_observer":
                moment = datetime.fromisoformat(row["timestamp"]).timestamp()
                yield f"offices/{row['id']}/{row['source']}", row["property"], moment, float(row["value"])


def flat(data: Path) -> Iterator[Reading]:
    for path in sorted(data.glob("open-smart-home/*.csv")):
        room, _, sensor = path.stem.partition("_")
        if "Virtual" not in sensor:
            yield from ((f"flat/{room}/{sensor}", sensor, moment, value) for moment, value in np.loadtxt(path).tolist())


def robod(data: Path) -> Iterator[Reading]:
    for path in sorted(data.glob("robod/*.csv")):
        for row in csv.DictReader(path.read_text(encoding="utf-8").splitlines()):
            moment = datetime.fromisoformat(row.pop("timestamp").replace(" +", "+")).timestamp()
            yield from ((f"nus/{path.stem}/bms", name, moment, float(cell)) for name, cell in row.items() if cell)


def simulated(_: Path) -> Iterator[Reading]:
    for message in Campus().messages(MONDAY, MONDAY + 35 * DAY):
        if message.topic.rpartition("/")[2] in SENSORS:
            yield from (
                (message.topic, name, message.received, value) for name, value in json.loads(message.payload).items()
            )


def incidents_of(series: Series, method: str) -> list[Incident]:
    messages, alone = defaultdict(list), Alone(method)
    for (device, attribute), points in series.items():
        for moment, value in points.tolist():
            messages[moment, device].append(Row(moment, attribute, value))
    for (moment, device), rows in sorted(messages.items()):
        alone.feed(Entry(moment, device, device, parent(device), "json", 0, rows))
    return list(alone.incidents.values())


def with_faults(series: Series) -> tuple[Series, list[tuple[str, float]]]:
    """Every fourth day, one series in each zone holds the far end of its last week's range for four hours."""
    rng, series, faults = np.random.default_rng(1), {key: points.copy() for key, points in series.items()}, []
    for zone in sorted({parent(device) for device, _ in series}):
        keys = [key for key in series if parent(key[0]) == zone and len(series[key]) > 600]
        if not keys:
            continue
        for day in np.unique(series[keys[0]][:, 0] // DAY)[8:-1:4]:
            key, start = keys[rng.integers(len(keys))], (day + rng.random()) * DAY
            times, values = series[key].T
            during, week = (
                (times >= start) & (times < start + FAULT_LENGTH),
                values[(times < start) & (times > start - 7 * DAY)],
            )
            if during.sum() >= 6 and len(week) >= 100 and np.ptp(ends := np.percentile(week, [5, 95])):
                values[during] = ends[int(values[during].mean() < ends.mean())]
                faults.append((key[0], start))
    return series, faults


def quality(data: Path, methods: list[str]) -> None:
    for source in (windesheim, flat, robod, simulated):
        found = defaultdict(dict)
        for device, attribute, moment, value in source(data):
            found[device, attribute][moment] = value
        series = {key: np.array(sorted(points.items())) for key, points in found.items()}
        days = sum(max(0, len(np.unique(points[:, 0] // DAY)) - 7) for points in series.values())
        faulty, faults = with_faults(series)
        for method in methods:
            false, raised = len(incidents_of(series, method)), incidents_of(faulty, method)
            caught = sum(
                any(
                    device in each.devices and start - HOUR <= each.starts_at <= start + FAULT_LENGTH for each in raised
                )
                for device, start in faults
            )
            print(
                f"{source.__name__}, {method}: {false} false in {days} series-days; caught {caught} of {len(faults)}",
                flush=True,
            )


def cost(method: str, attributes: int, devices: int = 5_000, rounds: int = 10) -> None:
    """Four devices to a zone, each reporting every five minutes."""
    rng, alone, ticks, observing, parsing = np.random.default_rng(0), Alone(method), [], 0.0, 0.0
    names = [f"campus/{number // 200}/{number // 4}/{number}" for number in range(devices)]
    keys = [f"reading{number}" for number in range(attributes)]
    payload = json.dumps(dict.fromkeys(keys, 21.53))
    for minute in range(5 * rounds):
        now = MONDAY + minute * MINUTE
        entries = [
            Entry(
                now,
                name,
                name,
                parent(name),
                "json",
                0,
                [Row(now, *pair) for pair in zip(keys, rng.random(attributes).tolist(), strict=True)],
            )
            for name in names[minute % 5 :: 5]
        ]
        started = time.process_time()
        for entry in entries:
            alone.device.name = entry.device
            alone.joint.observe(entry, alone.device)
        observed = time.process_time()
        alone.joint.tick(now + MINUTE)
        ticked = time.process_time()
        for _ in entries:
            json.loads(payload)
        if minute >= 25:
            ticks.append(ticked - observed)
            observing, parsing = observing + observed - started, parsing + time.process_time() - ticked
    saved, messages = alone.joint.dump(), len(ticks) * devices / 5
    tracemalloc.start()
    restored = Joint(alone.site)
    restored.load(saved)
    size = tracemalloc.get_traced_memory()[0] / (devices * attributes)
    tracemalloc.stop()
    print(
        f"{method}, {devices * attributes:,} series: {observing / messages * 1e6:.1f} µs a message and "
        f"{sum(ticks) / messages * 1e6:.1f} in ticks, {(observing + sum(ticks)) / parsing:.1f} times json.loads; "
        f"longest tick {max(ticks) * 1e3:.0f} ms; {size:.0f} bytes a series"
    )


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] in ("-h", "--help"):
        print(__doc__)
    elif sys.argv[1] == "cost":
        for chosen in sys.argv[2:] or ["default", "fuzzy-art"]:
            cost(chosen, attributes=3)
            cost(chosen, attributes=20)
    else:
        quality(Path(sys.argv[1]), sys.argv[2:] or ["default"])
