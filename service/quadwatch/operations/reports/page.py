"""A report as one HTML page that needs no other file and holds no script, or as JSON."""

from collections.abc import Mapping
from datetime import date
from functools import cache
from math import ceil

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from msgspec import json
from msgspec.structs import asdict

from quadwatch.domain.times import duration
from quadwatch.operations.reports import words
from quadwatch.operations.reports.drawing import as_svg
from quadwatch.operations.reports.report import Counts, Report
from quadwatch.operations.reports.summary import NIGHT_FROM, NIGHT_UNTIL

MOST_BARS, MOST_ROWS = 92, 500
OPEN_ROWS = 50  # of standing problems; the rest are folded away


def as_json(report: Report) -> bytes:
    return json.encode({name: value for name, value in asdict(report).items() if name != "charts"}) + b"\n"


def as_html(report: Report) -> str:
    days_per_bar = 1 if len(report.by_day) <= MOST_BARS else 7 * ceil(len(report.by_day) / 7 / MOST_BARS)
    return (
        _template()
        .render(
            report=report,
            words=words,
            as_svg=as_svg,
            duration=duration,
            bars=_bars(report.by_day, days_per_bar),
            days_per_bar=days_per_bar,
            night=f"{NIGHT_FROM:02}:00 to {NIGHT_UNTIL:02}:00",
            most_rows=MOST_ROWS,
            open_rows=OPEN_ROWS,
        )
        .lstrip()
    )


@cache
def _template() -> Template:
    loader = PackageLoader("quadwatch.operations.reports")
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters["unbroken"] = words.unbroken
    return templates.get_template("report.html")


def _bars(by_day: Mapping[date, Counts], days_per_bar: int) -> list[tuple[date, int, int]]:
    """Each bar's first day, pages and tasks."""
    days = list(by_day.items())
    groups = [days[at : at + days_per_bar] for at in range(0, len(days), days_per_bar)]
    return [(group[0][0], sum(c.pages for _, c in group), sum(c.tasks for _, c in group)) for group in groups]
