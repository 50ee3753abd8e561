"""Which incident a new condition joins.

Conditions belong together when they begin together. So a group stays open for a while after its latest beginning,
and a condition that merely goes on draws nothing in. In a storm, a building's conditions of one kind are one group.
"""

from msgspec import Struct

from quadwatch.domain.findings import Finding
from quadwatch.domain.times import HOUR, MINUTE

RELATED_WITHIN = HOUR
STORM_TIME = 10 * MINUTE
BUILDING_STORM, SITE_STORM, GREAT_STORM = 3, 10, 50  # incidents of one kind, opened within STORM_TIME


class Grouping(Struct):
    recent: dict[str, tuple[str, float]] = {}  # by group: its incident, and when a condition last began in it
    opened: dict[str, list[tuple[float, str]]] = {}  # by trouble: when and in which building incidents opened

    def groups(self, finding: Finding, building: str, now: float) -> tuple[str, ...]:
        """Those that it may join, nearest first."""
        trouble = finding.cause.kind
        opened = [place for time, place in self.opened.get(trouble, ()) if now - time < STORM_TIME]
        if len(opened) >= GREAT_STORM:
            return *finding.groups, f"storm {trouble} {building}", f"great storm {trouble}"
        if len(opened) >= SITE_STORM or opened.count(building) >= BUILDING_STORM:
            return *finding.groups, f"storm {trouble} {building}"
        return finding.groups

    def candidates(self, groups: tuple[str, ...], now: float) -> list[str]:
        found = (self.recent[group] for group in groups if group in self.recent)
        return [incident for incident, time in found if now - time <= RELATED_WITHIN]

    def note_joining(self, groups: tuple[str, ...], incident: str, now: float) -> None:
        self.recent |= dict.fromkeys(groups, (incident, now))

    def note_opening(self, finding: Finding, building: str, now: float) -> None:
        trouble = finding.cause.kind.value
        self.opened[trouble] = [*self.opened.get(trouble, ()), (now, building)][-GREAT_STORM:]

    def forget_old(self, now: float) -> None:
        self.recent = {group: use for group, use in self.recent.items() if now - use[1] <= RELATED_WITHIN}
