"""From publishing a faulty reading to receiving its alert, at 1,000 messages a second."""

import json
import math
import random
import time

import numpy as np
import psutil

from benchmarks.timing.sites import Results, Sites, load, payload, topic
from benchmarks.timing.throughput import USUAL, cpu_seconds
from quadwatch.incidents.grouping import GREAT_STORM
from support.api import api_client
from support.blaster import Blaster
from support.processes import Peer, wait_for

RATE, SECONDS = 1_000, 15
PROBES = GREAT_STORM - 5  # each in a building of its own; a storm's alerts would be gathered for a minute
PROBE_EVERY = math.ceil(RATE * SECONDS / PROBES)  # messages


def measure(sites: Sites) -> Results:
    for devices, retrains in ((USUAL, False), (USUAL, True), (sites.large_devices, True)):
        yield from _run(sites, devices, retrains)


def _run(sites: Sites, devices: int, retrains: bool) -> Results:
    sent: dict[str, float] = {}
    heard: dict[str, float] = {}

    def note(_: object, __: object, message: object) -> None:
        for device in json.loads(message.payload)["devices"]:
            if device in sent:
                heard.setdefault(device, time.monotonic())

    with (
        sites.copy(devices) as folder,
        sites.live(folder) as (broker, gateway),
        Peer(broker.port, "quadwatch/alerts/#") as peer,
        Blaster(broker.port) as blaster,
    ):
        peer.client.on_message = note
        # The devices that will be probed stay out of the load, so that nothing else opens their incidents.
        probed = {topic(device) for device in range(PROBES)}
        messages = [message for message in load(devices, 2 * RATE * SECONDS) if message[0] not in probed]
        if retrains:
            api_client(gateway, "benchmark").post("/models/retrain", json={}).raise_for_status()
        process, rng = psutil.Process(gateway.process.pid), random.Random(2)
        cpu, start = cpu_seconds(process), time.monotonic()
        for number in range(RATE * SECONDS):
            time.sleep(max(0.0, start + number / RATE - time.monotonic()))
            if number % PROBE_EVERY == 0:
                device = number // PROBE_EVERY
                sent[topic(device)] = time.monotonic()
                blaster.send([(topic(device), payload(device, time.time(), rng, 8_500)) for _ in range(3)])
            blaster.send([messages[number]])
        rate = RATE * SECONDS / (time.monotonic() - start)
        share = (cpu_seconds(process) - cpu) / (time.monotonic() - start)
        wait_for(lambda: len(heard) == len(sent), 20, "every probe's alert")
        assert not retrains or "Training the" in gateway.log()
        outcome = "promoted" if gateway.metric("retrains_total", result="promoted") else "not promoted in that time"
    middle, worst = np.percentile([1000 * (heard[device] - sent[device]) for device in sent], [50, 100])
    when = ", during a checkpoint and a retrain" if retrains else ""
    yield (
        f"Publish to alert at {rate:,.0f} msg/s, {3 * devices:,} series{when}",
        (
            f"slowest of {len(sent)} {worst:.0f} ms, median {middle:.0f} ms"
            + (f"; the model was {outcome}" if retrains else f"; {share:.0%} of a core")
        ),
    )
