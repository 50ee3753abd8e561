"""What the pipeline gives for a batch of events."""

from dataclasses import dataclass, field

from quadwatch.domain.arrays import Array
from quadwatch.domain.events import Command, Event
from quadwatch.domain.findings import Publication, Reason
from quadwatch.domain.incidents import Incident
from quadwatch.domain.labels import Label
from quadwatch.domain.rows import Rejection


@dataclass
class Output:
    events: list[Event] = field(default_factory=list)  # to log, with their rows scored
    commands: list[Command] = field(default_factory=list)  # of those
    incidents: list[Incident] = field(default_factory=list)
    refreshed: list[Incident] = field(default_factory=list)  # open ones with newer readings, and no news
    publications: list[Publication] = field(default_factory=list)
    retained_wanted: list[str] = field(default_factory=list)  # topics
    held_labels: list[Label] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    history: list[Array] = field(default_factory=list)
    reasons: list[Reason] = field(default_factory=list)
    rows: int = 0
