"""A share that hears nothing takes that for a gap in the data. Only all shares together show whether it was one."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

from msgspec import structs

from quadwatch.domain.kinds import Kind
from quadwatch.operations.reports.report_data import Case, ReportData, is_gap


def settle_gaps(shares: Sequence[tuple[tuple[str, ...], ReportData]]) -> None:
    """A gap that every share had is told once. Any other is an outage of its share's buildings."""
    gaps = [[case for case in report_data.cases if is_gap(case.incident)] for _, report_data in shares]
    for place, (buildings, report_data) in enumerate(shares):
        report_data.cases = [case for case in report_data.cases if not is_gap(case.incident)]
        for gap in gaps[place]:
            if not all(any(_overlap(gap, other) for other in others) for others in gaps):
                report_data.cases.append(_as_outage(gap, buildings))
            elif not place:
                report_data.cases.append(gap)


def _overlap(one: Case, other: Case) -> bool:
    a, b = one.incident, other.incident
    return a.starts_at <= (b.ends_at or inf) and b.starts_at <= (a.ends_at or inf)


def _as_outage(gap: Case, buildings: tuple[str, ...]) -> Case:
    names = ", ".join(name or "the devices with no building" for name in buildings)
    conditions = [
        structs.replace(
            each,
            cause=structs.replace(each.cause, subject=names),
            kind=Kind.OUTAGE,
            building=buildings[0] or None if len(buildings) == 1 else None,
            summary=f"{names}: no readings, while other buildings were heard",
        )
        for each in gap.incident.conditions
    ]
    return replace(gap, incident=structs.replace(gap.incident.of(conditions), id=f"{gap.incident.id}-{buildings[0]}"))
