"""The series that raised the most incidents, and the setting that would calm each."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from math import ceil

from quadwatch.detect.tuning import Tuning
from quadwatch.domain.incidents import Condition
from quadwatch.domain.kinds import Category, Kind
from quadwatch.domain.times import HOUR, MINUTE, duration
from quadwatch.operations.reports.report import Noisy
from quadwatch.operations.reports.report_data import Case

NOISY_FROM, NOISIEST_SHOWN = 3, 8  # times in the period; series
LONGEST_DELAY, DELAY_STEP = 2 * HOUR, 5 * MINUTE
_GUARDED = (Category.SAFETY, Category.SECURITY)


def noisiest(cases: Iterable[Case], titles: Mapping[str, str], tuning: Tuning) -> list[Noisy]:
    """Those that page come first."""
    by_series: defaultdict[tuple[str, str], dict[str, Condition]] = defaultdict(dict)
    counted = set()  # a condition that goes on as another incident has come only once
    for case in cases:
        for condition in case.incident.conditions:
            if condition.cause.subject in titles and (condition.cause, condition.starts_at) not in counted:
                counted.add((condition.cause, condition.starts_at))
                by_series[condition.cause.subject, condition.cause.detail].setdefault(case.incident.id, condition)
    found = []
    for (device, attribute), by_incident in sorted(by_series.items()):
        conditions = list(by_incident.values())
        pages, times = (
            sum(each.risk == "high" for each in conditions),
            max(len(conditions), *(c.count for c in conditions)),
        )
        if times >= NOISY_FROM:
            remedy = _remedy(
                device, attribute, [each for each in conditions if each.risk == "high"] or conditions, tuning
            )
            found.append(
                Noisy(device, attribute or None, titles[device], times, pages, len(conditions) - pages, *remedy)
            )
    return sorted(found, key=lambda each: (-each.pages, -each.tasks, -each.times))[:NOISIEST_SHOWN]


def _remedy(device: str, attribute: str, conditions: list[Condition], tuning: Tuning) -> tuple[str, str | None]:
    troubles = {each.cause.kind for each in conditions}
    if Kind.LIMIT in troubles:
        return _delayed_limit(device, attribute, [each for each in conditions if each.cause.kind is Kind.LIMIT], tuning)
    if any((each.category or each.kind.category) in _GUARDED for each in conditions):
        return "It concerns safety or security, so find the cause before you turn anything off.", None
    if not attribute:
        return "The trouble is with the whole device. Check its power and its connection.", None
    if troubles == {Kind.UNUSUAL} and tuning.sensitivity_of(device, attribute) != "low":
        advice = "If these changes are normal here, lower its sensitivity."
        return advice, _table("tuning", device, attribute, 'sensitivity = "low"')
    advice = "Mend the cause. If it is known and accepted, this keeps the chart and stops the alerts."
    return advice, _table("tuning", device, attribute, 'alerts = "never"')


def _delayed_limit(device: str, attribute: str, breaches: list[Condition], tuning: Tuning) -> tuple[str, str | None]:
    """A delay that outlasts the short breaches, and still lets a long one through."""
    lengths = [each.ends_at - each.starts_at for each in breaches if each.ends_at is not None]
    short, limits = [length for length in lengths if length < LONGEST_DELAY], tuning.limits_of(device, None, attribute)
    if not limits or 2 * len(short) <= len(breaches):
        return "It stays past its limit for hours. Mend the cause, or move the limit.", None
    limit, delay = limits[0], ceil(1.25 * max(short) / DELAY_STEP + 0.01) * DELAY_STEP
    kept = {"min": limit.min, "max": limit.max, "margin": limit.margin or None}
    lines = [f"{name} = {value:.12g}" for name, value in kept.items() if value is not None]
    lines += ['risk = "medium"'] * (limit.risk == "medium") + [f'for = "{delay / MINUTE:.0f}m"']
    advice = f"{len(short)} breaches were over within {duration(max(max(short), MINUTE))}. "
    return f"{advice}If that is harmless, use this in place of its limit.", _table(
        "hard_limits", device, attribute, *lines
    )


def _table(name: str, device: str, attribute: str, *lines: str) -> str:
    return "\n".join([f"[[{name}]]", f"device = {_pattern(device)}", f"attribute = {_pattern(attribute)}", *lines])


def _pattern(name: str) -> str:
    """A TOML string. A star in a name would match other series too."""
    return json.dumps("".join(c if c.isprintable() and c != "*" else "?" for c in name), ensure_ascii=False)
