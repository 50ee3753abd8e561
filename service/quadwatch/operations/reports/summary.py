"""Turns the data into a report."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from math import isfinite
from statistics import median
from typing import NamedTuple

from msgspec.structs import replace

from quadwatch.detect.tuning import Tuning
from quadwatch.domain.costs import Cost, daily_cost, total_cost
from quadwatch.domain.findings import Cause
from quadwatch.domain.incidents import MAX_CONDITIONS_SHOWN, Condition, Incident
from quadwatch.domain.kinds import Ending
from quadwatch.domain.rows import RANK
from quadwatch.domain.times import DAY, duration
from quadwatch.operations.reports import words
from quadwatch.operations.reports.report import Counts, Listed, Report, Response, Standing, TimeOfDay
from quadwatch.operations.reports.report_data import Case, ReportData, is_gap, worst
from quadwatch.operations.reports.tuning_suggestions import noisiest
from quadwatch.settings import Settings

NIGHT_FROM, NIGHT_UNTIL = 22, 7  # local hours
SAVING_ASSUMES = "Unmended, each fault is taken to have gone on wasting as much a day as it last did."


class Problem(NamedTuple):
    incident: Incident
    condition: Condition
    end: float | None  # if it was over within the period
    days: float  # of the period, in which it held
    days_mended: float | None


class Period:
    """`counts_gaps` is False for history files: a hole in an export would not have woken anyone."""

    def __init__(self, settings: Settings, since: float, until: float, counts_gaps: bool = True) -> None:
        self._settings, self._since, self._until, self._counts_gaps = settings, since, until, counts_gaps

    def report(self, report_data: ReportData, is_backtest: bool = False, building: str | None = None) -> Report:
        cases, settings, blind = self.announced(report_data.cases), self._settings, self._note_gaps(report_data)
        incidents, chosen = [self.listed(case) for case in cases], worst(self._counted(report_data.cases), self._until)
        has_data = isfinite(report_data.data_from)
        problems = list(self._problems(report_data.cases, report_data.data_until if has_data else self._until))
        standing = sorted(map(self._standing, problems), key=_urgency)
        wasted: defaultdict[str, float] = defaultdict(float)
        for problem in standing:
            if problem.waste and problem.wasted:
                wasted[problem.waste.unit] += problem.wasted
        if ignored := [*settings.ignore_topics, *settings.ignore_attributes]:
            report_data.note("ignored", ignored, len(ignored))
        first, last = (
            self._local(max(self._since, report_data.data_from) if has_data else self._until),
            self._local(self._until),
        )
        days = {first.date() + timedelta(number): Counts() for number in range((last.date() - first.date()).days + 1)}
        for each in incidents:
            _count(days.setdefault(each.announced_at.date(), Counts()), each)
        return Report(
            is_backtest=is_backtest,
            since=self._local(self._since),
            until=last,
            timezone=settings.timezone,
            building=building,
            data_from=self._local(report_data.data_from) if has_data else None,
            data_until=self._local(report_data.data_until) if has_data else None,
            blind_seconds=round(blind),
            devices=report_data.devices,
            series=report_data.series,
            totals=counted(incidents),
            by_day=dict(sorted(days.items())),
            by_building=_grouped(incidents, lambda each: each.building or ""),
            by_category=_grouped(incidents, lambda each: each.category),
            worst=[self.listed(case) for case in chosen],
            standing=standing,
            wasted={unit: round(amount, 1) for unit, amount in sorted(wasted.items())},
            cost=total_cost(((each.condition.waste, each.days) for each in problems), settings.prices),
            saved=self._saved(problems),
            noisiest=noisiest(cases, report_data.titles, Tuning(settings)),
            response=None if is_backtest else _response(incidents),
            unwatched=sorted(report_data.unwatched.values(), key=lambda group: group.reason),
            incidents=incidents,
            charts={each.incident.id: chart for each in chosen if (chart := report_data.charts.get(each.incident.id))},
        )

    def announced(self, cases: Iterable[Case]) -> list[Case]:
        """Those that were first told in the period, in that order. A trouble that only goes on is not new."""
        new, told = [], set[object]()
        for case in sorted(self._counted(cases), key=lambda case: (case.announced_at, case.incident.id)):
            troubles = case.incident.seen()
            if case.announced_at >= self._since and not (troubles and troubles <= told):
                new.append(case)
            told |= troubles
        return new

    def listed(self, case: Case) -> Listed:
        incident, end = case.incident, self._end(case.incident.ends_at)
        return Listed(
            id=incident.id,
            risk=incident.risk,
            kind=incident.kind.value,
            category=incident.category,
            building=incident.building,
            title=incident.title,
            place=incident.place,
            summary=(incident.conditions[0] if incident.conditions else incident).summary,
            other_conditions=len(incident.conditions[1:]),
            devices=incident.devices[:MAX_CONDITIONS_SHOWN],
            starts_at=self._local(incident.starts_at),
            announced_at=self._local(case.announced_at),
            ends_at=None if end is None else self._local(end),
            seconds=round(max((end or self._until) - incident.starts_at, 0)),
            blind_seconds=round(case.blind),
            time_of_day=self._time_of_day(case.announced_at),
            resolution=None if end is None else incident.resolution,
            acknowledged_after=case.acknowledged_at and round(max(case.acknowledged_at - case.announced_at, 0)),
            is_true=case.is_true,
        )

    def _counted(self, cases: Iterable[Case]) -> list[Case]:
        return [case for case in cases if self._counts_gaps or not is_gap(case.incident)]

    def _note_gaps(self, report_data: ReportData) -> float:
        """Lists them as time that was not watched, the longest first, and gives their sum."""
        gaps = [case.incident for case in report_data.cases if is_gap(case.incident)]
        spans = [(max(gap.starts_at, self._since), self._end(gap.ends_at) or self._until) for gap in gaps]
        spans = sorted((span for span in spans if span[1] > span[0]), key=lambda span: span[0] - span[1])
        for start, end in spans:
            report_data.note("gap", [f"{duration(end - start)} from {words.when(self._local(start))}"])
        return sum(end - start for start, end in spans)

    def _problems(self, cases: list[Case], data_until: float) -> Iterator[Problem]:
        """A condition that goes on from one incident to the next is listed once."""
        latest: dict[object, tuple[Incident, Condition]] = {}
        for case in sorted(cases, key=lambda case: (case.incident.status == "firing", case.incident.updated_at)):
            for each in case.incident.conditions if case.is_true is not False else ():
                if (each.standing or each.waste) and each.starts_at <= self._until:
                    latest[each.cause, each.starts_at] = case.incident, each
        returns: dict[Cause, float] = {}
        for incident, each in sorted(latest.values(), key=lambda pair: -pair[1].starts_at):
            end, saves_until = self._end(each.ends_at) if each.is_over else None, returns.get(each.cause, data_until)
            returns[each.cause] = each.starts_at
            if (end or self._until) >= self._since:
                days = max(min(each.ends_at or self._until, self._until) - max(each.starts_at, self._since), 0) / DAY
                is_mended = each.ending is Ending.RECOVERED and not each.is_effect
                saving = max(min(saves_until, self._until) - end, 0) / DAY if end and is_mended else None
                yield Problem(incident, each, end, days, saving)

    def _standing(self, problem: Problem) -> Standing:
        incident, each, end, days, days_mended = problem
        return Standing(
            incident=incident.id,
            is_on_work_list=incident.standing,
            risk=each.risk,
            kind=each.kind.value,
            category=(each.category or each.kind.category).value,
            building=each.building,
            summary=each.summary,
            since=self._local(each.starts_at),
            ends_at=None if end is None else self._local(end),
            age_days=round(((end or self._until) - each.starts_at) / DAY, 2),
            waste=each.waste,
            wasted=round(each.waste.per_day * days, 1) if each.waste else None,
            cost=daily_cost([each.waste], self._settings.prices),
            is_mended=days_mended is not None,
            saved=self._saved([problem]),
        )

    def _saved(self, problems: list[Problem]) -> Cost | None:
        saved = total_cost(((each.condition.waste, each.days_mended or 0) for each in problems), self._settings.prices)
        return saved and replace(saved, assumed=f"{SAVING_ASSUMES} {saved.assumed}".strip())

    def _end(self, time: float | None) -> float | None:
        return time if time is not None and time <= self._until else None

    def _local(self, time: float) -> datetime:
        return datetime.fromtimestamp(int(time), self._settings.tzinfo)

    def _time_of_day(self, time: float) -> TimeOfDay:
        moment, settings = self._local(time), self._settings
        if not NIGHT_UNTIL <= moment.hour < NIGHT_FROM:
            return "night"
        return "day_off" if moment.weekday() in settings.weekend or moment.date() in settings.holidays else "day"


def counted(incidents: Iterable[Listed]) -> Counts:
    counts = Counts()
    for incident in incidents:
        _count(counts, incident)
    return counts


def _count(counts: Counts, incident: Listed) -> None:
    is_page = incident.risk == "high"
    counts.pages += is_page
    counts.night_pages += is_page and incident.time_of_day == "night"
    counts.day_off_pages += is_page and incident.time_of_day == "day_off"
    counts.tasks += not is_page


def _grouped(incidents: list[Listed], key: Callable[[Listed], str]) -> dict[str, Counts]:
    groups: defaultdict[str, Counts] = defaultdict(Counts)
    for incident in incidents:
        _count(groups[key(incident)], incident)
    return dict(sorted(groups.items(), key=lambda item: (-item[1].pages, -item[1].tasks, item[0])))


def _urgency(problem: Standing) -> tuple[bool, int, float, float, float, str]:
    money, kwh = problem.cost.rank() if problem.cost else (0.0, 0.0)
    return problem.ends_at is not None, -RANK[problem.risk], -money, -kwh, -problem.age_days, problem.summary


def _response(incidents: list[Listed]) -> Response:
    pages = [each.acknowledged_after for each in incidents if each.risk == "high"]
    waits = [wait for wait in pages if wait is not None]
    return Response(len(waits), len(pages) - len(waits), median(waits) if waits else None, max(waits, default=None))
