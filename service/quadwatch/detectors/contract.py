"""What a detector is given, and what it may answer."""

from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec import Struct

from quadwatch.domain.calendar import Calendar
from quadwatch.domain.events import Command, Entry, Link, Loss, ModelChange
from quadwatch.domain.findings import Evidence, Finding, Publication, Sign
from quadwatch.domain.models import TrainingRequest
from quadwatch.domain.names import short
from quadwatch.domain.parts import Part, State
from quadwatch.domain.rows import RANK, Risk, Row
from quadwatch.domain.times import DAY
from quadwatch.settings import Settings

READY_MESSAGES, READY_AGE = 500, 2 * DAY  # whichever comes first
SCORES: dict[Risk, float] = {"low": 0.3, "medium": 0.7, "high": 0.95}  # for findings that are a plain yes or no


class Device(Struct, array_like=True, gc=False):
    """The facts about a device that all detectors share. They describe the time before the current entry."""

    id: int
    name: str
    zone: str
    first_seen: float
    last_seen: float
    messages: int = 0
    series: dict[str, int] = {}  # attribute to index in the numeric bank, or -1 while it has had no number
    commanded: dict[str, int] = {}  # the same for commands, which must not pass for the device's own readings

    def is_ready(self, now: float) -> bool:
        return self.messages >= READY_MESSAGES or (now - self.first_seen >= READY_AGE and self.messages >= 20)


@dataclass
class Site:
    """What detectors may read, and where they put their answers."""

    settings: Settings
    calendar: Calendar
    artifact: Callable[[str], bytes]  # a trained model, by the name in a ModelChange
    devices: dict[str, Device] = field(default_factory=dict)
    joint_scores: dict[str, float] = field(default_factory=dict)  # by zone, 0 to 1; a feature of the risk model
    found: list[Sign] = field(default_factory=list)
    publications: list[Publication] = field(default_factory=list)
    requests: list[TrainingRequest] = field(default_factory=list)  # make them only at ticks on the hour


class Detector(Part[State]):
    """Override what you need. The same events in the same order must give the same answers."""

    def __init__(self, site: Site) -> None:
        self.site = site

    def observe(self, entry: Entry, device: Device) -> bool | None:
        """See one message. Answer True to keep it from the detectors further down the table."""
        return None

    def tick(self, now: float) -> None:
        """Called on whole minutes of receive time; only on whole hours once nothing has come for an hour."""

    def apply(self, event: Link | Loss | Command | ModelChange) -> None:
        """React to an event that is not a message."""

    def forget(self, device: Device) -> None:
        """Drop all that is known of a device that is gone or replaced."""

    def report(
        self, entry: Entry, kind: str, risk: Risk, text: str, evidence: Evidence, row: Row | None = None
    ) -> None:
        """A finding about one device, and about one of the entry's rows or all of them."""
        self.site.found.append(
            Finding(
                cause=f"behaviour {entry.device}",
                zone_cause=f"{kind} {entry.zone}",
                kind=kind,
                risk=risk,
                score=SCORES[risk],
                summary=f"{short(entry.device)}: {text}",
                zone=entry.zone,
                devices=(entry.device,),
                evidence=(evidence,),
                principal=row.principal if row else None,
                bound=entry.bound,
            )
        )
        for marked in [row] if row else entry.rows:
            mark(marked, SCORES[risk], risk)


class PerDevice(Detector[dict[int, State]]):
    """A detector whose state is one record for each device."""

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.state = {}

    def load(self, data: bytes) -> None:
        super().load(data)
        loaded = self.state  # keyed again, so that all detectors share each id
        self.state = {device.id: loaded[device.id] for device in self.site.devices.values() if device.id in loaded}

    def forget(self, device: Device) -> None:
        self.state.pop(device.id, None)


def mark(row: Row, score: float, risk: Risk) -> None:
    """A row keeps the worst that any detector said of it."""
    row.score = max(score, row.score or 0.0)
    if RANK[risk] > RANK[row.risk]:
        row.risk = risk
