"""A step between the detectors and the incident tracker. A package in `operations` may bring one, in `reviewer.py`."""

from quadwatch.domain.events import Command
from quadwatch.domain.findings import Finding
from quadwatch.domain.incidents import Incident
from quadwatch.domain.parts import Part, State
from quadwatch.incidents.tracker import Tracker


class Reviewer(Part[State]):
    reason = ""  # why it quiets what it does

    def review(self, finding: Finding, now: float, tracker: Tracker) -> Finding:
        """Pass a finding on, perhaps with another risk. At `low` it opens nothing."""
        raise NotImplementedError

    def apply(self, command: Command, tracker: Tracker) -> list[Incident]:
        """Act on an operator's command, and return any revisions that this makes."""
        raise NotImplementedError
