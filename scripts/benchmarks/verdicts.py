"""What 20 scripted verdicts do to repeated false incidents, and to faults caught.

    scripts/benchmark verdicts

A simulated campus has harmless quirks that come back now and then, such as the cleaners' machine in the evening.
Real faults are planted on the same sensors and on others. The whole gateway runs over it twice, training included:
once alone, and once with an operator who each morning judges what `quadwatch review` offers, until 20 verdicts are
given. Only what comes after the last verdict is counted. It exits 1 unless repeated false incidents are halved, at a
cost of at most 2 points of faults caught.
"""

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click
from msgspec import json

from quadwatch.demo.campus import Campus, reading
from quadwatch.domain.events import Command
from quadwatch.domain.incidents import Incident
from quadwatch.domain.rows import Message
from quadwatch.domain.times import DAY, HOUR
from quadwatch.domain.verdicts import GiveVerdict, Verdict
from quadwatch.operations.verdicts import verdicts
from quadwatch.operations.verdicts.review import questions
from quadwatch.operations.verdicts.reviewer import Spreading
from quadwatch.runtime.engine import Engine
from quadwatch.runtime.replay import replay
from quadwatch.settings import Settings
from quadwatch.store import incidents

START = datetime(2026, 1, 5, tzinfo=UTC).timestamp()
QUIRKS_FROM, FAULTS_FROM, VERDICTS_FROM, DAYS = 10, 12, 14, 44
ROOMS, REPORT_EVERY = 16, 600
VERDICTS, VERDICTS_A_DAY = 20, 5
SWING = {"temperature": 3.0, "humidity": 8.0, "co2": 700.0, "sound": 30.0}  # about a busy day's range


class Episode(NamedTuple):
    """Something that changes one reading for a while."""

    device: str
    attribute: str
    start: float
    end: float
    change: Callable[[float, float], float]  # of the value, and how far the episode has come
    is_fault: bool


class Raised(NamedTuple):
    """The moment at which an incident first named a device."""

    incident: str
    device: str
    time: float


def shifted(by: float) -> Callable[[float, float], float]:
    return lambda value, _: value + by


def quirks(device: str, rng: random.Random) -> Iterator[Episode]:
    """Each time of another size and length, and at about the same hour."""
    attribute, size, hour = rng.choice(
        [
            ("sound", 1.0, 21),
            ("temperature", -0.9, 6),
            ("humidity", 1.3, 20),
            ("co2", 0.8, 22),
            ("temperature", 1.2, 15),
        ]
    )
    day = QUIRKS_FROM + rng.randrange(3)
    while day < DAYS:
        start, by = (
            START + day * DAY + (hour + rng.uniform(-1, 1)) * HOUR,
            size * SWING[attribute] * rng.uniform(0.8, 1.25),
        )
        yield Episode(device, attribute, start, start + rng.uniform(0.5, 1.5) * HOUR, shifted(by), False)
        day += rng.randint(2, 5)


def fault(device: str, start: float, rng: random.Random) -> Episode:
    attribute = rng.choice(list(SWING))
    by, frozen = rng.choice([-1, 1]) * rng.uniform(1, 3) * SWING[attribute], list[float]()

    def stuck(value: float, _: float) -> float:
        frozen.append(value)
        return frozen[0]

    hours, change = rng.choice(
        [
            (REPORT_EVERY / HOUR, shifted(1.5 * by)),
            (6, shifted(by)),
            (24, lambda value, progress: value + 1.5 * by * progress),
            (4, lambda value, progress: value + random.Random(progress).gauss(0, by / 4)),
            (30, stuck),
        ]
    )
    return Episode(device, attribute, start, start + hours * HOUR, change, True)


def story(seed: int) -> tuple[list[Message], list[Episode]]:
    """Half of the rooms have a quirk. Every room has a fault about every four days."""
    rng, messages, episodes = random.Random(seed), [], []
    for number, room in enumerate(Campus(seed, UTC, ROOMS).rooms):
        device = f"{room.name}/climate"
        own = list(quirks(device, rng)) if number < ROOMS / 2 else []
        own += [fault(device, START + (day + rng.uniform(0, 2)) * DAY, rng) for day in range(FAULTS_FROM, DAYS - 3, 4)]
        for step in range(int(DAYS * DAY / REPORT_EVERY)):
            message = reading(room, "climate", now := START + step * REPORT_EVERY + number)
            if active := [episode for episode in own if episode.start <= now < episode.end]:
                body = json.decode(message.payload)
                for _, attribute, start, end, change, _ in active:
                    body[attribute] = round(change(body[attribute], (now - start) / (end - start)), 2)
                message.payload = json.encode(body)
            messages.append(message)
        episodes += own
    return sorted(messages, key=lambda message: message.received), episodes


def explains(episode: Episode, raised: Raised, after: float) -> bool:
    return episode.device == raised.device and episode.start <= raised.time <= episode.end + after


class Run:
    def __init__(self, messages: list[Message], episodes: list[Episode], budget: int) -> None:
        self.faults = [episode for episode in episodes if episode.is_fault]
        self.raised: dict[tuple[str, str], Raised] = {}
        self.given: list[Verdict] = []
        with (
            TemporaryDirectory() as folder,
            closing(Engine(Settings(data_dir=Path(folder), timezone="UTC"))) as engine,
        ):
            for step in replay(engine, self._with_verdicts(engine, messages, budget)):  # type: ignore[arg-type]
                for incident in step.output.incidents:
                    for device in incident.devices:
                        self.raised.setdefault((incident.id, device), Raised(incident.id, device, incident.updated_at))

    def is_true(self, incident_id: str) -> bool:
        """The way back to normal belongs to the fault."""
        own = [raised for raised in self.raised.values() if raised.incident == incident_id]
        return any(explains(fault, raised, 3 * HOUR) for fault in self.faults for raised in own)

    def false_after(self, time: float) -> list[Raised]:
        first = {raised.incident: raised for raised in reversed(self.raised.values())}
        return [raised for raised in first.values() if raised.time > time and not self.is_true(raised.incident)]

    def caught(self, faults: list[Episode]) -> int:
        return sum(any(explains(fault, raised, HOUR / 2) for raised in self.raised.values()) for fault in faults)

    def _with_verdicts(self, engine: Engine, messages: list[Message], budget: int) -> Iterator[Message | Command]:
        morning = START + VERDICTS_FROM * DAY + 9 * HOUR
        for message in messages:
            yield message  # the first of an hour makes the replay commit all before it
            if message.received >= morning and len(self.given) < budget:
                morning += DAY
                for incident in self._offered(engine, min(VERDICTS_A_DAY, budget - len(self.given))):
                    self.given.append(Verdict.on(incident, self.is_true(incident.id), "script", message.received))
                    yield GiveVerdict(message.received, "script", self.given[-1])

    def _offered(self, engine: Engine, most: int) -> list[Incident]:
        judged = verdicts.standing(engine.db)
        unjudged = [incident for incident in incidents.find(engine.db, limit=400) if incident.id not in judged]
        return [
            question.incident for question in questions(unjudged, engine.pipeline.reviewer(Spreading).lessons, most)
        ]


@click.command(help=__doc__)
@click.option("--seed", "seeds", type=int, multiple=True, default=[1], show_default=True, help="Repeatable.")
def main(seeds: list[int]) -> None:
    repeated, false, caught, planted, judged_false = [0, 0], [0, 0], [0, 0], 0, 0
    for seed in seeds:
        messages, episodes = story(seed)
        alone, helped = Run(messages, episodes, 0), Run(messages, episodes, VERDICTS)
        if len(helped.given) < VERDICTS:
            sys.exit(f"seed {seed} gave only {len(helped.given)} incidents to judge")
        since = helped.given[-1].time
        faults = [fault for fault in helped.faults if fault.start > since]
        # A false incident is a repeat if its device had one before the last verdict, judged or not.
        known = {raised.device for raised in alone.false_after(0) if raised.time <= since}
        planted += len(faults)
        judged_false += sum(not verdict.is_true for verdict in helped.given)
        for column, run in enumerate((alone, helped)):
            false[column] += len(run.false_after(since))
            repeated[column] += sum(raised.device in known for raised in run.false_after(since))
            caught[column] += run.caught(faults)
    print(f"| | No verdicts | {VERDICTS} verdicts |\n|---|---|---|")
    print(f"| Repeated false incidents | {repeated[0]} | {repeated[1]} |")
    print(f"| All false incidents | {false[0]} | {false[1]} |")
    print(f"| Faults caught, of {planted} | {caught[0] / planted:.1%} | {caught[1] / planted:.1%} |")
    print(f"{judged_false} of the {VERDICTS * len(seeds)} verdicts were false.")
    sys.exit(not (repeated[0] and 2 * repeated[1] <= repeated[0] and caught[0] - caught[1] <= 0.02 * planted))


if __name__ == "__main__":
    main()
