"""What a replay came to."""

from collections import Counter
from dataclasses import dataclass, field

from quadwatch.domain.rows import Rejection
from quadwatch.runtime.engine import Step


@dataclass
class Tally:
    messages: int = 0
    rows: int = 0
    rejected: Counter[str] = field(default_factory=Counter)  # by reason
    examples: dict[str, Rejection] = field(default_factory=dict)
    incidents: dict[str, tuple[str, str]] = field(default_factory=dict)  # by id: the latest risk and category

    def add(self, step: Step) -> None:
        self.messages, self.rows = self.messages + step.messages, self.rows + step.output.rows
        for rejection in step.rejections:
            self.rejected[rejection.reason] += 1
            self.examples.setdefault(rejection.reason, rejection)
        self.incidents |= {incident.id: (incident.risk, incident.category) for incident in step.output.incidents}

    def totals(self) -> str:
        rejected, incidents = self.rejected.total(), len(self.incidents)
        return f"{self.messages} messages ({rejected} rejected), {self.rows} rows, {incidents} incidents"

    def rejections(self) -> list[str]:
        return [
            f"{self.rejected[reason]} rejected as {reason}, such as record {first.record}: {first.detail}"
            for reason, first in self.examples.items()
        ]

    def by_risk(self) -> list[str]:
        lines = []
        for risk, meaning in (("high", "pages"), ("medium", "tasks")):
            counts = Counter(category for its_risk, category in self.incidents.values() if its_risk == risk)
            listed = ", ".join(f"{count} {category}" for category, count in counts.most_common())
            lines.append(f"{counts.total()} {risk} ({meaning}){': ' if listed else ''}{listed}")
        return lines
