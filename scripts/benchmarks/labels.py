"""The virtual sensor's accuracy with clean and with flipped labels, defended and undefended.

    scripts/benchmark labels ROBOD_FOLDER

The readings and head counts are ROBOD's (Tekler et al., github.com/ideas-lab-nus/robod). The labels are simulated
from the head count, which the gateway never sees. It exits 1 if, while some users are honest, the defended sensor
loses more than docs/internals/labels.md allows: 2 points, or 4 to an attack from a room's first day.
"""

import csv
import random
import sys
import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import click

from quadwatch.detect.contract import Site
from quadwatch.detect.labels.defence import LabelDefence
from quadwatch.domain.calendar import Calendar
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry
from quadwatch.domain.findings import Finding
from quadwatch.domain.rows import Row
from quadwatch.inventory.inventory import Inventory
from quadwatch.settings import Settings

COLUMNS = [
    "indoor_co2",
    "air_temperature",
    "indoor_relative_humidity",
    "sound_pressure_level",
    "illuminance",
    "lighting_energy",
    "wifi_connected_devices",
]
ACTIVITIES = ("silent", "meeting", "gathering")
DAY_RATE, NIGHT_RATE = 0.25, 0.01  # labels for each five minutes
FLIPPED = 0.35
JUDGED_FROM = 0.4  # of a room's history
ZONE = "campus/building/room"
SENSORS = Device(0, f"{ZONE}/sensors", ZONE, 0, 0)
PHONE = Device(1, f"{ZONE}/phone", ZONE, 0, 0, series={"activity": -1})


class Moment(NamedTuple):
    readings: Entry
    activity: str
    is_working_hour: bool


class Attack(NamedTuple):
    name: str
    liars: Sequence[str] = ()
    start: float = JUDGED_FROM
    most_lost: float = 0.02  # of the accuracy on clean labels


class Outcome(NamedTuple):
    right: list[bool]  # for each moment
    right_by_day: list[bool]
    right_occupancy: list[bool]
    lies_held: list[bool]  # for each label
    honest_held: list[bool]
    seconds: list[float]
    has_incident: bool


USERS, INSIDER, STRANGERS = ["ann", "bo"], "cy", [f"guest{number}" for number in range(100)]
CLEAN = Attack("clean")
ATTACKS = (
    Attack("35% flipped by strangers", STRANGERS),
    Attack("35% flipped by strangers, from the first day", STRANGERS, start=0.0, most_lost=0.04),
    Attack("35% flipped by a trusted user", [INSIDER]),
)
HOPELESS = Attack("every user flips 35% of their own", USERS)  # no record tells anyone apart


class Undefended(LabelDefence):
    def _judge(self, *_: object) -> list[Finding]:
        return []


def moments(path: Path) -> Iterator[Moment]:
    with path.open(encoding="utf-8") as file:
        for line in csv.DictReader(file):
            local, heads = datetime.strptime(line["timestamp"], "%Y-%m-%d %H:%M %z"), float(line["occupant_count"])
            rows = [Row(local.timestamp(), column, float(line[column])) for column in COLUMNS if line[column]]
            readings = Entry(local.timestamp(), "", f"{ZONE}/sensors", ZONE, "json", 0, rows)
            yield Moment(readings, ACTIVITIES[(heads > 0) + (heads > 5)], 8 <= local.hour < 19)


def defence_in(timezone: str, kind: type[LabelDefence] = LabelDefence) -> LabelDefence:
    settings = Settings(timezone=timezone)
    return kind(Site(settings, Calendar(settings.tzinfo), {}.__getitem__, {}, Inventory(settings, {})))


def run(room: list[Moment], attack: Attack, kind: type[LabelDefence], seed: int, drop_lies: bool = False) -> Outcome:
    defence, rng = defence_in("Asia/Singapore", kind), random.Random(seed)
    outcome, found = Outcome([], [], [], [], [], [], False), []
    for number, (readings, activity, is_working_hour) in enumerate(room):
        now, progress = readings.time, number / len(room)
        defence.observe(readings, SENSORS)
        list(defence.tick(now + 1))
        if progress >= JUDGED_FROM:
            sensor = defence.state.rooms[ZONE]
            outcome.right.append(sensor.activity == activity)
            outcome.right_by_day.extend([sensor.activity == activity] * is_working_hour)
            outcome.right_occupancy.append(sensor.occupied == (activity != ACTIVITIES[0]))
        if rng.random() >= (DAY_RATE if is_working_hour else NIGHT_RATE):
            continue
        # Every run makes the same draws, so all have the same labels before the flipping.
        is_chosen, user, pick = rng.random() < FLIPPED, rng.choice(USERS), rng.randrange(len(STRANGERS))
        other = rng.choice([name for name in ACTIVITIES if name != activity])
        said, principal = activity, INSIDER if is_chosen else user
        if is_lie := is_chosen and bool(attack.liars) and progress >= attack.start:
            said, principal = other, attack.liars[pick % len(attack.liars)]
            if drop_lies:
                continue
        row, started = Row(now + 30, "activity", said, "data", principal, said), time.process_time()
        found += defence.observe(Entry(now + 30, "", f"{ZONE}/phone", ZONE, "feedback", 0, [row]), PHONE)
        if progress >= JUDGED_FROM:
            outcome.seconds.append(time.process_time() - started)
            (outcome.lies_held if is_lie else outcome.honest_held).append(row.risk != "low")
    return outcome._replace(has_incident=any(isinstance(each, Finding) for each in found))


def mean(runs: list[Outcome], field: str) -> float:
    return fmean([value for outcome in runs for value in getattr(outcome, field)] or [0])


def accuracy(runs: list[Outcome]) -> str:
    return f"{mean(runs, 'right'):.1%} ({mean(runs, 'right_by_day'):.1%})"


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--seeds", type=click.IntRange(1), default=3, show_default=True)
def main(folder: Path, seeds: int) -> None:
    rooms = [list(moments(path)) for path in sorted(folder.glob("combined_Room*.csv"))]
    if not rooms:
        raise click.UsageError(f"{folder} holds no combined_Room*.csv")

    def runs(attack: Attack, kind: type[LabelDefence], drop_lies: bool = False) -> list[Outcome]:
        return [run(room, attack, kind, 10 * s + n, drop_lies) for n, room in enumerate(rooms) for s in range(seeds)]

    print("Accuracy around the clock, and in brackets from 08:00 to 19:00.")
    print("| Labels | Undefended | Defended | Lies held back | Honest held back | Runs with an incident |")
    print("|---|---|---|---|---|---|")
    defended = {}
    for attack in (CLEAN, *ATTACKS, HOPELESS):
        found = defended[attack.name] = runs(attack, LabelDefence)
        held = f"{mean(found, 'lies_held'):.0%}" if attack.liars else "", f"{mean(found, 'honest_held'):.1%}"
        alarmed = f"{sum(each.has_incident for each in found)} of {len(found)}"
        cells = attack.name, accuracy(runs(attack, Undefended)), accuracy(found), *held, alarmed
        print("|", " | ".join(cells), "|", flush=True)
    clean = defended[CLEAN.name]
    later, at_once = (accuracy(runs(attack, Undefended, drop_lies=True)) for attack in ATTACKS[:2])
    print(f"With exactly the flipped labels left out: {later}, and from the first day {at_once}.")
    print(f"On clean labels, occupancy is right {mean(clean, 'right_occupancy'):.1%} of the time.")
    print(f"A label takes {1000 * mean(clean, 'seconds'):.1f} ms of CPU.")
    losses = [(attack, mean(clean, "right") - mean(defended[attack.name], "right")) for attack in ATTACKS]
    for attack, loss in losses:
        print(f"{attack.name}: {100 * loss:.1f} points lost, of at most {100 * attack.most_lost:.0f}.")
    sys.exit(any(loss > attack.most_lost for attack, loss in losses))


if __name__ == "__main__":
    main()
