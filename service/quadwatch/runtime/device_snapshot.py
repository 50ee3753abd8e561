"""A copy of what is known of the site's devices, for pages that list or count them."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple

from msgspec.structs import replace

from quadwatch.domain.devices import Device
from quadwatch.domain.incidents import Incident
from quadwatch.domain.rows import RANK
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.runtime.readiness import ready_at

State = Literal["high", "medium", "learning", "ready"]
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
class Snapshot:
    """Made quickly on the ingest thread. The asker's thread works out the rest."""

    now: float = 0.0
    copies: list[Device] = field(default_factory=list)
    is_learning: list[bool] = field(default_factory=list)  # by index in the numeric bank
    incidents: list[Incident] = field(default_factory=list)  # open; the worst come last
    half_ready_at: float | None = None  # of the series that are learning
    last_entry: float = 0.0
    models: dict[str, str] = field(default_factory=dict)  # in use, by job

    @classmethod
    def of(cls, pipeline: Pipeline) -> "Snapshot":
        devices = [replace(device, series=dict(device.series)) for device in pipeline.site.devices.values()]
        sample = [each for each in devices[:: len(devices) // ESTIMATED_FROM + 1] if each.messages >= PACE_KNOWN_AFTER]
        estimates = (ready_at(pipeline, device, name) for device in sample for name in islice(device.series, 3))
        times = sorted(estimate for estimate in estimates if estimate is not None)
        learned = pipeline.bank.learning().tolist(), open_incidents(pipeline), times[len(times) // 2] if times else None
        return cls(pipeline.state.now, devices, *learned, pipeline.state.last_entry, dict(pipeline.models.state.models))

    @cached_property
    def devices(self) -> list[Standing]:
        """By name."""
        worst, standings = {name: incident for incident in self.incidents for name in incident.devices}, []
        for device in sorted(self.copies, key=lambda device: device.name):
            indexes = device.series.values()
            learning = sum(not device.is_ready(self.now) if index < 0 else self.is_learning[index] for index in indexes)
            standings.append(Standing(device, len(indexes), learning, worst.get(device.name)))
        return standings


def open_incidents(pipeline: Pipeline) -> list[Incident]:
    """The worst come last."""
    return sorted((case.incident for case in pipeline.book.state.open.values()), key=lambda each: RANK[each.risk])
