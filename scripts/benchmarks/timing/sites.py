"""Sites of climate sensors, three readings a message, with a learned week behind them and a DART model in use."""

import math
import random
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from quadwatch.domain.rows import Message
from quadwatch.domain.times import DAY, HOUR
from quadwatch.runtime.engine import Engine
from quadwatch.runtime.replay import replay
from quadwatch.settings import Settings
from support.processes import GatewayProcess, Mosquitto

BUILDINGS = 250
PAST = 7 * DAY
BROKER = "allow_anonymous true\nmax_queued_messages 1000000\nset_tcp_nodelay true"

Results = Iterator[tuple[str, str]]
Voice = Callable[[int, float, random.Random], tuple[str, bytes]]  # what a device says at a time
Load = list[tuple[str, bytes]]


def topic(device: int) -> str:
    return f"campus/b{device % BUILDINGS}/r{device // BUILDINGS}/climate"


def payload(device: int, when: float, rng: random.Random, co2_added: int = 0) -> str:
    day = math.sin(2 * math.pi * when / DAY + device % 7 / 10)
    temperature, humidity = 21 + day + rng.gauss(0, 0.1), 45 - 5 * day + rng.gauss(0, 0.5)
    co2 = 600 + 150 * day + rng.gauss(0, 10) + co2_added
    return f'{{"temperature":{temperature:.2f},"humidity":{humidity:.1f},"co2":{co2:.0f}}}'


def flat(device: int, when: float, rng: random.Random) -> tuple[str, bytes]:
    return topic(device), payload(device, when, rng).encode()


def rounds(
    devices: int, start: float, end: float, every: float, rng: random.Random, voice: Voice = flat
) -> Iterator[Message]:
    for number in range(int((end - start) / every * devices)):
        when = start + number * every / devices
        yield Message(when, *voice(number % devices, when, rng))


def load(devices: int, messages: int, voice: Voice = flat) -> Load:
    rng, now = random.Random(1), time.time()
    return [voice(number % devices, now, rng) for number in range(messages)]


def settings_for(folder: Path) -> Settings:
    return Settings(data_dir=folder, timezone="UTC")


class Sites:
    def __init__(self, folder: Path, messages: int, large: int, other: str | None = None) -> None:
        self.other = other  # another version's command
        self.folder, self.messages, self.large_devices = folder, messages, math.ceil(large / 3)

    @contextmanager
    def copy(self, devices: int, voice: Voice = flat) -> Iterator[Path]:
        original = self.folder / f"site-{voice.__name__}-{devices}"
        if not original.exists():
            self._learn(original, devices, voice)
        copy = shutil.copytree(original, original.with_name(f"copy-of-{original.name}"))
        try:
            yield copy
        finally:
            shutil.rmtree(copy)

    @contextmanager
    def broker(self, name: str = "broker") -> Iterator[Mosquitto]:
        with Mosquitto(self.folder / name, BROKER) as broker:
            yield broker

    @contextmanager
    def live(self, folder: Path, name: str = "broker") -> Iterator[tuple[Mosquitto, GatewayProcess]]:
        with self.broker(name) as broker, GatewayProcess(broker.url, folder) as gateway:
            yield broker, gateway

    def _learn(self, folder: Path, devices: int, voice: Voice) -> None:
        rng, now = random.Random(0), time.time()
        # Each device begins with a burst, so that the benchmark's own pace is no flood to it.
        burst = max(self.messages // devices // 2, 1)
        every = HOUR if devices <= 1_000 else 2 * HOUR
        with closing(Engine(settings_for(folder))) as engine:
            for start, end, pace in ((now - PAST - 10, now - PAST, 10 / burst), (now - PAST, now, every)):
                for _ in replay(engine, rounds(devices, start, end, pace, rng, voice)):
                    pass
            if engine.pipeline.models.risk is None:
                raise SystemExit(f"the site of {devices} devices has no model, so its figures would flatter")
