"""The incidents that a run would have had without each quieting step, all from that one run.

A step is a pure function of one case, so each step gets an incident tracker of its own. That hears what the real one
hears, but for the findings which this step alone holds back. The risk model is the real run's.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from quadwatch.detect.numeric import bank
from quadwatch.detect.rules import detector as rules
from quadwatch.domain.findings import Persistence, Sign
from quadwatch.domain.incidents import Incident
from quadwatch.incidents.tracker import Tracker
from quadwatch.pipeline import pipeline
from quadwatch.risk import judge, quieting
from quadwatch.risk.deviations import Deviation
from quadwatch.risk.models import Models

PARTS: dict[str, Callable[[], Any]] = {
    "rules": lambda: patch.multiple(rules, in_force=lambda _: {}, idle_rules=tuple),
    "virtual-sensors": lambda: patch.object(bank, "predict", lambda *_: None),
    "dart": lambda: patch.object(Models, "ask", lambda *_: None),
}


@contextmanager
def without_each_step() -> Iterator[dict[str, list[Incident]]]:
    """By step, the revisions of the pipeline that is made and run inside."""
    revisions: dict[str, list[Incident]] = {step.name: [] for step in quieting.STEPS}
    held: dict[int, tuple[Sign, str, Sign]] = {}  # by the id of the sign that stands in: it, the step, and the finding
    reasons: list[tuple[str, str]] = []
    find = judge.Judge._finding

    def note_reasons(case: Deviation) -> None:
        reasons[:] = quieting.reasons(case)

    def find_both(*arguments: Any) -> Sign:
        finding: Any = find(*arguments)
        if not reasons:
            return finding  # type: ignore[no-any-return]
        sign = Persistence(finding.cause, *reasons[0], kind=finding.kind)
        if len(reasons) == 1:
            held[id(sign)] = sign, sign.step, finding
        return sign

    class Shadowed(Tracker):
        def __init__(self, *arguments: Any) -> None:
            super().__init__(*arguments)
            self._shadows = {step: Tracker(*arguments) for step in revisions}

        def record(self, found: Iterable[Sign], now: float) -> list[Incident]:
            signs = [held.pop(id(sign), (sign, "", sign)) for sign in found]
            for step, shadow in self._shadows.items():
                revisions[step] += shadow.record([finding if by == step else sign for sign, by, finding in signs], now)
            return super().record([sign for sign, _, _ in signs], now)

        def tick(self, now: float) -> list[Incident]:
            for step, shadow in self._shadows.items():
                revisions[step] += shadow.tick(now)
            return super().tick(now)

        def end_device(self, *arguments: Any) -> list[Incident]:  # type: ignore[override]
            for step, shadow in self._shadows.items():
                revisions[step] += shadow.end_device(*arguments)
            return super().end_device(*arguments)

    with (
        patch.object(judge, "quieted_by", note_reasons),
        patch.object(judge.Judge, "_finding", find_both),
        patch.object(pipeline, "Tracker", Shadowed),
    ):
        yield revisions
