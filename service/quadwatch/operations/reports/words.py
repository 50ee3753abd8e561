"""A report's words for things, shared by its page and its plain text."""

import re
from datetime import date, datetime

from quadwatch.domain import quantities
from quadwatch.domain.meanings import Meaning
from quadwatch.domain.times import DAY, HOUR, duration
from quadwatch.domain.wording import about as about
from quadwatch.operations.reports.report import Report

_BEFORE_UNIT = re.compile(r"(?<=\d) (?=[°%µ]|\S{1,4}(?:[\s.,)]|$))")
CATEGORIES = {
    "safety": "Safety",
    "security": "Security",
    "equipment": "Equipment",
    "sensor": "Sensors and odd readings",
    "comfort": "Comfort",
    "energy": "Energy and water",
    "gateway": "Gaps in the data",
}
# By reason: what is counted, in the singular and the plural, and what follows from it.
UNWATCHED = {
    "gap": ("gap in the data", "gaps in the data", "Nothing was heard from any device, so nothing was checked."),
    "learning": (
        "point is still being learned",
        "points are still being learned",
        "There is too little history to say what is unusual. Hard limits and alarms already apply.",
    ),
    "unrecognised": (
        "point is not understood",
        "points are not understood",
        "The checks for rooms, plant and meters need to know what they measure, and where. "
        "Say so in the console's Set-up, or in the inventory spreadsheet.",
    ),
    "unheard": (
        "point has given no usable reading for days",
        "points have given no usable reading for days",
        "Check the sensors, or retire the devices that have been removed.",
    ),
    "never_alerts": ("point is set never to alert", "points are set never to alert", "They are stored and charted."),
    "ignored": ("pattern is ignored", "patterns are ignored", "The settings leave these topics and attributes out."),
    "silenced": (
        "silence is in force",
        "silences are in force",
        "Their incidents are counted here, but no one is told.",
    ),
    "rejected": (
        "message or more could not be read",
        "messages or more could not be read",
        "Their readings were not checked.",
    ),
}


def count(amount: int, noun: str, plural: str | None = None) -> str:
    return f"{amount:,} {noun if amount == 1 else plural or f'{noun}s'}"


def unbroken(text: str) -> str:
    """A line must not break between a number and its unit."""
    return _BEFORE_UNIT.sub("\N{NO-BREAK SPACE}", text)


def day(moment: date) -> str:
    return f"{moment.day} {moment:%b %Y}"


def when(moment: datetime) -> str:
    return f"{moment:%a} {moment.day} {moment:%b %H:%M}"


def caption(name: str, meaning: Meaning) -> str:
    """A point's name with what it means, where the name is a code.

    >>> caption("da_t (°F)", Meaning("temperature", part="supply_air"))
    'Supply air temperature: da_t (°F)'
    """
    if meaning.quantity is None:
        return name
    part = meaning.part or ("outdoor" if meaning.context == "outdoor" else "")
    role = "set point" if meaning.role == "set_point" else ""
    quantity = (quantities.about(meaning.quantity).label or meaning.quantity).replace("_", " ")
    said = " ".join(filter(None, (part.replace("_", " "), quantity, role)))
    is_plain = quantity.lower() in name.lower().replace("_", " ")
    return name if is_plain else f"{said[0].upper()}{said[1:]}: {name}"


def title(report: Report) -> str:
    what = "Backtest" if report.is_backtest else "Report"
    return f"{what}{f' for {report.building}' if report.building else ''}, {day(report.since)} to {day(report.until)}"


def headline(report: Report) -> str:
    totals, days = report.totals, max(round((report.until - report.since).total_seconds() / DAY), 1)
    first, last = report.data_from, report.data_until
    if not report.incidents and first and last and (last < report.since or first > report.until):
        return f"Nothing was heard in this period. The data run from {day(first)} to {day(last)}."
    share = {0: "none", totals.pages: "all"}.get(totals.night_pages, totals.night_pages)
    night = f", {share} of them at night," if totals.pages > 1 else " at night" * totals.night_pages
    pages = f"{count(totals.pages, 'page') if totals.pages else 'no pages'}{night}"
    tasks = count(totals.tasks, "task") if totals.tasks else "no tasks"
    raised = "would have raised" if report.is_backtest else "raised"
    blind = f" There were no data for {duration(report.blind_seconds)} of that time." * (report.blind_seconds >= HOUR)
    return f"In {count(days, 'day')}, Quadwatch {raised} {pages} and {tasks}.{blind}"
