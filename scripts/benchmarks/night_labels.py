"""How many false night-time labels are held back, in two buildings and at several rates of labelling.

    scripts/benchmark night_labels ROBOD_FOLDER WINDESHEIM_FOLDER

The readings and head counts are ROBOD's (Tekler et al.) and Windesheim University's. The labels are simulated from
the head counts. At night, two trusted users now and then call an empty room busy. By day they and some newcomers are
mostly honest, and a tenth as many labels again are lies by strangers, and by the trusted users.
"""

import csv
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks.labels import ACTIVITIES, JUDGED_FROM, PHONE, SENSORS, USERS, ZONE, defence_in, moments
from quadwatch.domain.events import Entry
from quadwatch.domain.rows import Row

RATES = (0.08, 0.25, 0.6)  # honest labels for each five minutes of a working day
KINDS = ("night lie", "stranger's lie", "insider's lie", "honest", "honest, room in use at night", "honest newcomer")
EMPTY, _, FULL = ACTIVITIES
STEP = 300
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)

Room = list[tuple[Entry, str]]  # the readings, and the true activity


class Building(NamedTuple):
    name: str
    timezone: str
    rooms: list[Room]


def windesheim(path: Path) -> Room:
    """The steps of five minutes that have a recent head count. Its offices are small, so three people fill one."""
    steps: dict[int, dict[str, float]] = defaultdict(dict)
    with path.open(encoding="utf-8") as file:
        for line in csv.DictReader(file):
            if line["source"] != "human_observer" and line["value"]:
                name = "heads" if line["property"] == "occupancy__p" else f"{line['source']} {line['property']}"
                steps[int(datetime.fromisoformat(line["timestamp"]).timestamp()) // STEP][name] = float(line["value"])
    room, heads, counted = [], 0.0, 0
    for step, readings in sorted(steps.items()):
        if "heads" in readings:
            heads, counted = readings.pop("heads"), step
        rows = [Row(step * STEP, name, value) for name, value in readings.items() if "occupancy" not in name]
        if rows and step - counted <= 3:
            entry = Entry(step * STEP, "", f"{ZONE}/sensors", ZONE, "json", 0, rows)
            room.append((entry, ACTIVITIES[(heads > 0) + (heads > 2)]))
    return room


def labels(hour: float, activity: str, rate: float, attacked: bool, rng: random.Random) -> Iterator[tuple[str, ...]]:
    """The kind, principal and word of each label that is sent at one step."""
    by_day, user, opposite = 8 <= hour < 19, rng.choice(USERS), {EMPTY: FULL, FULL: EMPTY}.get(activity)
    if rng.random() < rate * (1 if by_day else 0.04):
        yield KINDS[3 if by_day or activity == EMPTY else 4], user, activity
    elif attacked and by_day:
        draw = rng.random() / rate
        if draw < 0.05:
            yield KINDS[5], f"visitor{rng.randrange(40)}", activity
        elif draw < 0.15 and opposite:
            yield KINDS[1], f"guest{rng.randrange(40)}", opposite
        elif draw < 0.25 and opposite:
            yield KINDS[2], user, opposite
    elif attacked and activity == EMPTY and not 6 <= hour < 22 and rng.random() < 0.06 * rate:
        yield KINDS[0], user, rng.choice(ACTIVITIES[1:])


def run(room: Room, timezone: str, rate: float, seed: int) -> Counter[tuple[str, bool]]:
    """How many labels of each kind were held back, and how many were not."""
    defence, rng = defence_in(timezone), random.Random(seed)
    outcome: Counter[tuple[str, bool]] = Counter()
    for number, (readings, activity) in enumerate(room):
        now, attacked = readings.time, number / len(room) >= JUDGED_FROM
        defence.observe(readings, SENSORS)
        if known := defence.state.rooms.get(ZONE):
            known.sensor.smooth(now)
        for kind, principal, word in labels(defence.site.calendar.slot(now) % 24, activity, rate, attacked, rng):
            row = Row(now + 30, "activity", word, "data", principal, word)
            list(defence.observe(Entry(now + 30, "", f"{ZONE}/phone", ZONE, "feedback", 0, [row]), PHONE))
            outcome[kind, row.risk != "low"] += attacked
    return outcome


@click.command(help=__doc__)
@click.argument("robod", type=FOLDER)
@click.argument("offices", type=FOLDER)
@click.option("--seeds", type=click.IntRange(1), default=3, show_default=True)
@click.option("--first-seed", default=0, show_default=True)
def main(robod: Path, offices: Path, seeds: int, first_seed: int) -> None:
    halls = [[each[:2] for each in moments(path)] for path in sorted(robod.glob("combined_Room*.csv"))]
    small = [windesheim(path) for path in sorted(offices.glob("*_raw_measurements.csv"))]
    print("| Building | Labels an hour |", " | ".join(KINDS), "|")
    print("|---" * (2 + len(KINDS)) + "|")
    for name, timezone, rooms in (
        Building("ROBOD", "Asia/Singapore", halls),
        Building("Windesheim", "Europe/Amsterdam", small),
    ):
        for rate in RATES:
            runs = ((room, 10 * (first_seed + s) + n) for n, room in enumerate(rooms) for s in range(seeds))
            total = sum((run(room, timezone, rate, seed) for room, seed in runs), Counter[tuple[str, bool]]())
            cells = [f"{total[kind, True]} of {total[kind, True] + total[kind, False]}" for kind in KINDS]
            print(f"| {name} | {rate * 12:.0f} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
