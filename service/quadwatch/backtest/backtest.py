"""Runs past traffic under one set of settings, or two, and makes the report."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from msgspec.structs import replace

from quadwatch.backtest.gaps import settle_gaps
from quadwatch.backtest.job import Job, without_secrets
from quadwatch.backtest.shares import Splitter
from quadwatch.backtest.sources import Advance, Source
from quadwatch.backtest.workers import Workers
from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.events import Event
from quadwatch.domain.rows import Rejection
from quadwatch.domain.times import iso
from quadwatch.operations.reports.comparison import compare
from quadwatch.operations.reports.report import Report
from quadwatch.operations.reports.report_data import ReportData
from quadwatch.operations.reports.summary import Period
from quadwatch.settings import Settings

READING_SHARE = 0.2  # of the progress bar


@dataclass(frozen=True)
class Trial:
    name: str
    settings: Settings


def backtest(
    source: Source,
    trials: list[Trial],
    workers: Workers,
    since: float = -inf,
    until: float = inf,
    advance: Advance = lambda _: None,
    counts_gaps: bool = True,
) -> Report:
    """What comes before `since` is learned from, and not reported. With two trials, the report is of the second."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="quadwatch-")))
        gathered = [ReportData() for _ in trials]
        splitters = [Splitter(trial.settings, stack.enter_context(TemporaryFile())) for trial in trials]
        for trial, splitter, report_data in zip(trials, splitters, gathered, strict=True):
            items = source(trial.settings, lambda share: advance(share * READING_SHARE / len(trials)))
            splitter.take(_usable(items, report_data.note_rejection))
        first, last = min(each.first for each in splitters), max(each.last for each in splitters)
        if first > last:
            rejected = gathered[0].unwatched.get("rejected")
            raise QuadwatchError("there are no readings to run" + (f": {rejected.examples[0]}" if rejected else ""))
        if (since := max(since, first)) > (until := min(until, last)):
            raise QuadwatchError(f"the readings run from {iso(first)} to {iso(last)}, and none is in the period")
        plan = [(side, group) for side, splitter in enumerate(splitters) for group in splitter.groups()]
        sent, place = [without_secrets(trial.settings) for trial in trials], scratch if workers.is_local else None
        jobs = (Job(splitters[side].share(group), sent[side], since, until, place) for side, group in plan)
        done = {}
        for number, report_data in workers.run(jobs, len(plan)):
            done[plan[number]] = report_data
            advance((1 - READING_SHARE) / len(plan))
    for side, report_data in enumerate(gathered):
        shares = [(group, done[side, group]) for its_side, group in plan if its_side == side]
        settle_gaps(shares)
        for _, share in shares:
            report_data.add(share)
    period = Period(trials[-1].settings, since, until, counts_gaps)
    report = period.report(gathered[-1], is_backtest=True)
    if len(trials) == 1:
        return report
    names = trials[0].name, trials[1].name
    return replace(report, comparison=compare(period, names, gathered[0].cases, gathered[1].cases))


def _usable(items: Iterable[Event | Rejection], on_rejection: Callable[[Rejection], None]) -> Iterator[Event]:
    for item in items:
        if isinstance(item, Rejection):
            on_rejection(item)
        else:
            yield item
