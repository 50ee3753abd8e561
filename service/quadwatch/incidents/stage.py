"""A step between the detectors and the incident book."""

from quadwatch.domain.events import Command
from quadwatch.domain.findings import Finding
from quadwatch.domain.incidents import Incident
from quadwatch.domain.parts import Part, State
from quadwatch.incidents.book import Book
from quadwatch.settings import Settings


class Stage(Part[State]):
    def __init__(self, settings: Settings, book: Book) -> None:
        self.settings, self.book = settings, book

    def review(self, finding: Finding, now: float) -> Finding:
        """Pass a finding on, perhaps with another risk. At `low` it opens nothing."""
        return finding

    def apply(self, command: Command) -> list[Incident]:
        """Act on an operator's command, and return any revisions that this makes."""
        return []
