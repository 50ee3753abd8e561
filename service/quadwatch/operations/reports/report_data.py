"""What a report is made from. A backtest gathers it for each group of buildings, and merges it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import inf

from quadwatch.domain.incidents import Incident
from quadwatch.domain.kinds import Category, Ending, Kind
from quadwatch.domain.rows import RANK, Rejection
from quadwatch.operations.reports.charts import Chart
from quadwatch.operations.reports.report import Unwatched

WORST_SHOWN, EXAMPLES = 8, 5
_URGENT = (Category.SAFETY, Category.SECURITY, Category.EQUIPMENT, Category.COMFORT, Category.ENERGY, Category.SENSOR)


@dataclass(frozen=True)
class Case:
    incident: Incident
    announced_at: float
    acknowledged_at: float | None = None
    is_true: bool | None = None
    blind: float = 0.0  # seconds of it in which nothing at all was heard


@dataclass
class ReportData:
    cases: list[Case] = field(default_factory=list)  # open at any time in the period
    charts: dict[str, Chart] = field(default_factory=dict)
    titles: dict[str, str] = field(default_factory=dict)  # of the cases' devices
    unwatched: dict[str, Unwatched] = field(default_factory=dict)
    devices: int = 0
    series: int = 0
    data_from: float = inf
    data_until: float = -inf

    def note(self, reason: str, examples: Iterable[str], count: int = 1) -> None:
        """Count something that is not watched."""
        group = self.unwatched.setdefault(reason, Unwatched(reason))
        group.count += count
        if len(group.examples) < EXAMPLES:
            group.examples = list(dict.fromkeys([*group.examples, *examples]))[:EXAMPLES]

    def note_rejection(self, rejection: Rejection) -> None:
        self.note("rejected", [f"{rejection.topic}: {rejection.detail}".removeprefix(": ")])

    def add(self, other: "ReportData") -> None:
        self.cases += other.cases
        self.charts |= other.charts
        self.titles |= other.titles
        for group in other.unwatched.values():
            self.note(group.reason, group.examples, group.count)
        self.devices, self.series = self.devices + other.devices, self.series + other.series
        self.data_from, self.data_until = min(self.data_from, other.data_from), max(self.data_until, other.data_until)


def is_gap(incident: Incident) -> bool:
    return incident.kind is Kind.INGEST_GAP


def worst(cases: Iterable[Case], until: float) -> list[Case]:
    """Pages first, then what is still open, then by what is at stake and by length. A trouble is shown once."""

    def rank(case: Case) -> tuple[int, bool, bool, int, float, str]:
        incident = case.incident
        stake = _URGENT.index(Category(incident.category)) if incident.category in _URGENT else len(_URGENT)
        is_open, is_harmless = (incident.ends_at or inf) > until, incident.resolution == Ending.ACCEPTED
        length = min(incident.ends_at or until, until) - incident.starts_at - case.blind
        return -RANK[incident.risk], not is_open, is_harmless, stake, -length, incident.id

    chosen: dict[object, Case] = {}
    for case in sorted((case for case in cases if case.is_true is not False), key=rank):
        chosen.setdefault(case.incident.conditions[0].cause if case.incident.conditions else case.incident.id, case)
    return list(chosen.values())[:WORST_SHOWN]
