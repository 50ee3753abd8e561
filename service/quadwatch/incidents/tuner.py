"""Mutes the findings of series that never alert, and makes pages of a critical series' faults.

Invariant: a danger or a hard limit keeps its own risk, and so does trouble with the gateway itself.
"""

from collections.abc import Mapping

from msgspec.structs import replace

from quadwatch.detect.tuning import Tuning
from quadwatch.domain.adjustments import MAX_ADJUSTMENTS
from quadwatch.domain.commands import Adjust, ApplySettings, UndoAdjustment
from quadwatch.domain.dangers import may_be_quieted
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Command
from quadwatch.domain.findings import Description, Finding, Recovery
from quadwatch.domain.incidents import Condition, Incident
from quadwatch.domain.kinds import Category, Ending, Kind
from quadwatch.incidents.reviewer import Reviewer
from quadwatch.incidents.tracker import Tracker


class Tuner(Reviewer[dict[str, Adjust]]):
    name, reason = "tuning", "its alerts are set to never"
    state_type = dict[str, Adjust]  # the operators' adjustments in force, oldest first

    def __init__(self, tuning: Tuning, devices: Mapping[str, Device]) -> None:
        super().__init__()
        self._tuning, self._devices = tuning, devices

    def load(self, data: bytes) -> None:
        super().load(data)
        self._adjust()

    def review(self, finding: Finding, now: float, tracker: Tracker) -> Finding:
        if finding.risk == "low" or not self._tuning.has_alerts:
            return finding
        if self.is_muted(finding):
            return replace(finding, risk="low")
        if finding.risk == "medium" and self.is_critical(finding):
            return replace(finding, risk="high", summary=f"{finding.summary} (marked critical)")
        return finding

    def apply(self, command: Command, tracker: Tracker) -> list[Incident]:
        if isinstance(command, Adjust) and len(self.state) < MAX_ADJUSTMENTS:
            self.state[command.adjustment.id] = command
        elif isinstance(command, UndoAdjustment):
            self.state.pop(command.id, None)
        elif not isinstance(command, ApplySettings):
            return []
        self._adjust()
        return tracker.record(
            [Recovery(each.cause, ending=Ending.UNWATCHED) for each in self.muted(tracker)], command.time
        )

    def muted(self, tracker: Tracker) -> list[Condition]:
        """The conditions that are still open although their series no longer alerts."""
        conditions = tracker.conditions() if self._tuning.has_alerts else ()
        return [each for each in conditions if each.is_active and self.is_muted(each)]

    def is_muted(self, found: Description) -> bool:
        series = series_of(found) if may_be_quieted(found) else []
        return bool(series) and all(self._tuning.alerts_of(*each) == "never" for each in series)

    def is_critical(self, found: Description) -> bool:
        """One odd reading is not yet a fault, and neither is a change in how a device talks."""
        if found.kind is Kind.SPIKE or found.kind.category is Category.SECURITY:
            return False
        for name, attribute in series_of(found):
            # Trouble with a whole device, such as its silence, takes its critical series with it.
            device = self._devices.get(name) if attribute is None or found.kind is Kind.OFFLINE else None
            attributes = [attribute, *(device.series if device else ())]
            if any(self._tuning.alerts_of(name, each) == "critical" for each in attributes):
                return True
        return False

    def _adjust(self) -> None:
        self._tuning.adjust(command.adjustment for command in self.state.values())


def series_of(found: Description) -> list[tuple[str, str | None]]:
    """What tuning may decide it by: the series that its summary quotes, or else its devices."""
    if found.kind is Kind.LIMIT or found.kind.category is Category.GATEWAY:
        return []
    if found.evidence and (first := found.evidence[0]).device and first.attribute:
        return [(first.device, first.attribute)]
    return [(device, None) for device in found.devices]
