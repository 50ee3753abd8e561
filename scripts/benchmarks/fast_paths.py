"""CPU time to decode, score and store a message, with and without each of the decoder's fast paths."""

import json
import math
import random
import shutil
import time
from contextlib import closing
from itertools import islice
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.timing import sites
from benchmarks.timing.mix import shapes
from quadwatch.domain.rows import Message
from quadwatch.domain.times import DAY, MINUTE
from quadwatch.ingest.decoders.bare import Bare
from quadwatch.ingest.decoders.decoder import Decoder
from quadwatch.ingest.decoders.families.sparkplug_data import SparkplugData
from quadwatch.ingest.decoders.flat import FlatJson
from quadwatch.ingest.decoders.layout import Layout
from quadwatch.runtime.engine import Engine

DEVICES, BATCH, WARM_UP_TURNS, TURNS = 500, 1_000, 10, 60
EVERY = 10.0  # seconds between a device's messages


def shaped(shape: str) -> sites.Voice:
    def voice(device: int, when: float, rng: random.Random) -> tuple[str, bytes]:
        return shapes(device, when, round(21 + math.sin(2 * math.pi * when / DAY) + rng.gauss(0, 0.1), 2))[shape]

    return voice


def changes_only(device: int, when: float, rng: random.Random) -> tuple[str, bytes]:
    """Flat JSON from a device that sends only what has changed."""
    body = json.loads(sites.payload(device, when, rng))
    return sites.topic(device), json.dumps({key: body[key] for key in rng.sample(sorted(body), 2)}).encode()


TRIALS: list[tuple[type, str, sites.Voice]] = [
    (FlatJson, "flat JSON", sites.flat),
    (FlatJson, "flat JSON whose keys vary", changes_only),
    (Bare, "a bare value", shaped("bare value")),
    (Layout, "Zigbee2MQTT", shaped("Zigbee2MQTT")),
    (Layout, "Tasmota", shaped("Tasmota")),
    (Layout, "LoRaWAN", shaped("LoRaWAN")),
    (SparkplugData, "Sparkplug", shaped("Sparkplug")),
]


def switch_off(decoder: Decoder, path: type) -> None:
    """The other paths stay, and may take its messages. Nothing is spent on learning the one that is off."""
    inside: Any = decoder
    if path is FlatJson:
        inside._flat_rows = lambda *_: None
    else:
        inside._fast_path = lambda *_: None  # a trial's messages fit no other learned path


def cost(engine: Engine, batch: list[Message]) -> float:
    start = time.process_time()
    engine.commit(engine.process(batch))
    return (time.process_time() - start) / len(batch) * 1e6


def trial(folder: Path, path: type, voice: sites.Voice) -> str:
    def with_rooms(device: int, when: float, rng: random.Random) -> tuple[str, bytes]:
        """Some shapes alone train no model. The rooms are silent while the others are timed."""
        return (voice if device < DEVICES else sites.flat)(device, when, rng)

    folder.mkdir()
    with sites.Sites(folder, 20 * BATCH, 0).copy(2 * DEVICES, with_rooms) as one:
        now, rng = time.time(), random.Random(1)
        other = shutil.copytree(one, folder / "other")
        with closing(Engine(sites.settings_for(one))) as fast, closing(Engine(sites.settings_for(other))) as slow:
            switch_off(slow.decoder, path)
            messages, costs = sites.rounds(DEVICES, now + MINUTE, now + DAY, EVERY, rng, voice), []
            for turn in range(WARM_UP_TURNS + TURNS):
                batch = list(islice(messages, BATCH))
                spent = {engine: cost(engine, batch) for engine in ((fast, slow) if turn % 2 else (slow, fast))}
                costs.append((spent[fast], spent[slow]))
    with_it, without = zip(*costs[WARM_UP_TURNS:], strict=True)
    low, middle, high = quantiles(b / a for a, b in zip(with_it, without, strict=True))
    ratio = f"{middle:.2f} times ({low:.2f} to {high:.2f})"
    return f"{median(with_it):5.1f} µs with it,{median(without):5.1f} without: {ratio}"


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        for number, (path, traffic, voice) in enumerate(TRIALS):
            print(f"{path.__name__:15}{traffic:27}{trial(Path(temporary, str(number)), path, voice)}", flush=True)
