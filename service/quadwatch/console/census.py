"""A recent picture of the site's devices, for pages that list or count them.

Only one column of the numeric bank is copied on the ingest thread. The rest is worked out on the asker's, from
copies of the pipeline's tables: a `list` or `copy` is one step for the interpreter, so ingest cannot cut into it.
"""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, NamedTuple

from quadwatch.detectors.contract import Device
from quadwatch.detectors.numeric.layout import LEARNING
from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.incidents import Incident
from quadwatch.domain.rows import RANK
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.runtime.gateway import Gateway
from quadwatch.runtime.readiness import ready_at

State = Literal["high", "medium", "learning", "ready"]
FRESH_FOR = 2.0
PATIENCE = 1.0  # the pages must also work while ingest is stuck
ESTIMATED_FROM = 100  # devices
PACE_KNOWN_AFTER = 3  # messages


class Standing(NamedTuple):
    device: Device
    series: int
    learning: int
    incident: Incident | None  # the worst that is open

    @property
    def state(self) -> State:
        if self.incident:
            return "high" if self.incident.risk == "high" else "medium"
        return "learning" if self.learning else "ready"


@dataclass(frozen=True)
class Picture:
    devices: list[Standing] = field(default_factory=list)  # by name
    incidents: list[Incident] = field(default_factory=list)  # open
    half_ready_at: float | None = None  # of the series that are learning


def open_incidents(pipeline: Pipeline) -> list[Incident]:
    """The worst come last."""
    cases = list(pipeline.book.state.open.values())
    return sorted((case.incident for case in cases), key=lambda incident: RANK[incident.risk])


class Census:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._lock = gateway, threading.Lock()
        self._picture, self._fresh_until = Picture(), 0.0
        self._is_learning: list[bool] = []

    def picture(self) -> Picture:
        with self._lock:
            if time.monotonic() >= self._fresh_until:
                self._picture = self._take()
                self._fresh_until = time.monotonic() + FRESH_FOR
            return self._picture

    def outdate(self) -> None:
        with self._lock:
            self._fresh_until = 0.0

    def _take(self) -> Picture:
        pipeline = self._gateway.engine.pipeline
        half_ready_at = self._picture.half_ready_at
        with suppress(TimeoutError, QuadwatchError):
            self._is_learning, half_ready_at = self._gateway.ask(self._on_ingest_thread, PATIENCE)
        incidents = open_incidents(pipeline)
        worst = {name: incident for incident in incidents for name in incident.devices}
        is_learning, known, now = self._is_learning, len(self._is_learning), pipeline.state.now
        standings = []
        for device in sorted(pipeline.site.devices.copy().values(), key=lambda device: device.name):
            indexes, learning = list(device.series.values()), 0
            for index in indexes:
                learning += not device.is_ready(now) if index < 0 else index >= known or is_learning[index]
            standings.append(Standing(device, len(indexes), learning, worst.get(device.name)))
        return Picture(standings, incidents, half_ready_at)

    def _on_ingest_thread(self) -> tuple[list[bool], float | None]:
        pipeline = self._gateway.engine.pipeline
        devices = list(pipeline.site.devices.values())
        sample = [each for each in devices[:: len(devices) // ESTIMATED_FROM + 1] if each.messages >= PACE_KNOWN_AFTER]
        estimates = (ready_at(pipeline, device, name) for device in sample for name in islice(device.series, 3))
        times = sorted(estimate for estimate in estimates if estimate is not None)
        return (pipeline.bank.series["stage"] == LEARNING).tolist(), times[len(times) // 2] if times else None
