"""Which incidents other settings would add and remove."""

from collections import defaultdict
from collections.abc import Callable
from math import inf

from quadwatch.domain.incidents import Incident
from quadwatch.domain.rows import RANK
from quadwatch.domain.times import HOUR
from quadwatch.operations.reports.report import Comparison, Listed
from quadwatch.operations.reports.report_data import Case
from quadwatch.operations.reports.summary import Period, counted

SLACK = HOUR  # a more sensitive setting may see the same trouble a little sooner


def compare(period: Period, names: tuple[str, str], before: list[Case], after: list[Case]) -> Comparison:
    """Ids differ between runs. An incident is in both if they have trouble on the same series at the same time."""
    risk_before, risk_after = _counterpart(before), _counterpart(after)
    old, new = ([(period.listed(case), case.incident) for case in period.announced(side)] for side in (before, after))
    changes: defaultdict[int | None, list[Listed]] = defaultdict(list)
    for listed, incident in new:
        earlier = risk_before(incident)
        changes[None if earlier is None else RANK[incident.risk] - earlier].append(listed)
    return Comparison(
        names,
        before=counted(listed for listed, _ in old),
        after=counted(listed for listed, _ in new),
        appear=changes[None],
        disappear=[listed for listed, incident in old if risk_after(incident) is None],
        raised=changes[1],
        lowered=changes[-1],
        unchanged=len(changes[0]),
    )


def _counterpart(cases: list[Case]) -> Callable[[Incident], int | None]:
    """Gives the rank of the risk that these cases have for an incident's trouble: the same one, if any has it."""
    spans: defaultdict[tuple[str, str], list[tuple[float, float, int]]] = defaultdict(list)
    for case in cases:
        for each in case.incident.conditions:
            spans[each.cause.subject, each.cause.detail].append(
                (each.starts_at, each.ends_at or inf, RANK[case.incident.risk])
            )

    def risk_of(incident: Incident) -> int | None:
        ranks = {
            rank
            for each in incident.conditions
            for start, end, rank in spans.get((each.cause.subject, each.cause.detail), ())
            if start - SLACK <= (each.ends_at or inf) and each.starts_at <= end + SLACK
        }
        return RANK[incident.risk] if RANK[incident.risk] in ranks else max(ranks, default=None)

    return risk_of
