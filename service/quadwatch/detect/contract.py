"""What a detector is given, and what it may answer."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from quadwatch.detect.tuning import Tuning
from quadwatch.domain.calendar import Calendar
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry, Event
from quadwatch.domain.findings import AskRetained, Cause, Evidence, Finding, Publication, Sign
from quadwatch.domain.incidents import Condition
from quadwatch.domain.kinds import Kind
from quadwatch.domain.labels import Label
from quadwatch.domain.meanings import Series
from quadwatch.domain.models import TrainingRequest
from quadwatch.domain.parts import Part, State
from quadwatch.domain.rows import RANK, Risk, Row
from quadwatch.inventory.inventory import Inventory
from quadwatch.settings import Settings

SCORES: dict[Risk, float] = {"low": 0.3, "medium": 0.7, "high": 0.95}  # for findings that are a plain yes or no
CHECK_SENDER = "Check whether its firmware or settings were changed, or whether someone else sends in its name."


class Consumed:
    """Keeps an entry from the detectors further down the list."""


CONSUMED = Consumed()
Result = (
    Sign | Publication | AskRetained | TrainingRequest | Label | Consumed
)  # ask for training only at ticks on ASK_EVERY
Results = Iterable[Result] | None


@dataclass
class Site:
    """What detectors may read."""

    settings: Settings
    calendar: Calendar
    artifact: Callable[[str], bytes]  # a trained model, by its name
    devices: Mapping[str, Device]
    inventory: Inventory

    def __post_init__(self) -> None:
        self.tuning = Tuning(self.settings)


class Detector(Part[State]):
    """Override what you need. The same events in the same order must give the same answers."""

    sees_routine = True  # False if `observe` has nothing to do with a routine message, which is then not shown to it

    def __init__(self, site: Site) -> None:
        super().__init__()
        self.site = site

    def observe(self, entry: Entry, device: Device) -> Results:
        """See one message. Read no other device's facts: its earlier messages may not have been counted yet."""

    def tick(self, now: float) -> Results:
        """Called on whole minutes of receive time; only on whole hours once nothing has come for an hour."""

    def apply(self, event: Event) -> Results:
        """React to an event that is neither a message nor a tick."""

    def forget(self, device: Device) -> Results:
        """Drop all that is known of a device that is gone or replaced."""

    def hand_over(self, old: Series, new: Series) -> None:
        """A series is about to go on under another name. `recognise` is called once it has it."""

    def rename(self, device: Device) -> Results:
        """It has a new name. `forget` has been called for a stand-in with the old name and no id."""

    def recognise(self, device: Device, attribute: str) -> Results:
        """The inventory has changed its mind about a series."""

    def shift_hours(self, hours: int) -> None:
        """The time zone was corrected: what was learned for one local hour belongs to one this much later."""

    def resume(self, condition: Condition) -> None:
        """Be told of a lasting condition that is open. After lost state, this is how its end is still noticed."""


def report(
    site: Site, entry: Entry, kind: Kind, risk: Risk, text: str, evidence: Evidence, row: Row | None = None
) -> list[Result]:
    """A finding about one device, and about one of the entry's rows or all of them."""
    for marked in [row] if row else entry.rows:
        mark(marked, SCORES[risk], risk)
    finding = Finding(
        cause=Cause(kind, entry.device, evidence.attribute or ""),
        groups=(f"behaviour {entry.device}", f"{kind} {entry.zone}"),
        kind=kind,
        risk=risk,
        score=SCORES[risk],
        summary=f"{site.inventory.title(entry.device)}: {text}",
        zone=entry.zone,
        devices=(entry.device,),
        evidence=(evidence,),
        principal=row.principal if row else None,
        bound=entry.bound,
    )
    return [finding]


class PerDevice(Detector[dict[int, State]]):
    """A detector whose state is one record for each device."""

    def load(self, data: bytes) -> None:
        super().load(data)
        loaded = self.state  # keyed again, so that all detectors share each id
        self.state = {device.id: loaded[device.id] for device in self.site.devices.values() if device.id in loaded}
        share_zeros(self.state.values())

    def forget(self, device: Device) -> None:
        self.state.pop(device.id, None)


def share_zeros(records: Iterable[Any]) -> None:
    """Each zero that is loaded is an object of its own, and most fields of a healthy device's records are zero."""
    for record in records:
        for name in record.__struct_fields__:
            if not (value := getattr(record, name)) and type(value) is float:
                setattr(record, name, 0.0)


def is_routine(entry: Entry, device: Device) -> bool:
    """Most messages are: a device that has spoken before gives numbers of series that it has, and names no one."""
    series = device.series
    for row in entry.rows:
        if (kind := type(row.value)) is not float and kind is not int:
            return False
        if row.message != "data" or row.principal is not None or row.attribute not in series:
            return False
    return device.messages > 0


def mark(row: Row, score: float, risk: Risk) -> None:
    """A row keeps the worst that any detector said of it."""
    row.score = max(score, row.score or 0.0)
    if RANK[risk] > RANK[row.risk]:
        row.risk = risk
