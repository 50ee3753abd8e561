"""What people read. A notification is plain text; `layout` makes it safe for each kind of channel."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple, Protocol

from msgspec import Struct

from quadwatch.domain.incidents import Condition, Incident
from quadwatch.domain.present import without_ages
from quadwatch.domain.times import duration
from quadwatch.operations.notify.notification_log import Why
from quadwatch.settings import Settings

# A phone's notification shows little more, and Teams cuts a message at 1,000 characters.
LONGEST_TITLE, LONGEST_LINE, OTHERS_NAMED = 120, 200, 2
DIGEST_NAMES = 50
_LEADS = {"news": "Update", "reminder": "Still open", "escalation": "Unanswered", "handover": "Handed over"}


class Line(NamedTuple):
    text: str
    link: str | None = None


class Period(NamedTuple):
    since: float
    until: float
    building: str | None


class Notification(Struct, frozen=True, omit_defaults=True):
    tone: Literal["failure", "warning", "success", "info"]  # Apprise's words, which set a colour or a severity
    title: str
    lines: list[Line]
    link: str | None = None
    incident: str | None = None
    charted: Incident | None = None  # an e-mail draws its series
    report: Period | None = None  # it is made when the notification is sent
    fingerprint: str = ""  # of the incident
    is_update: bool = False  # its receiver has heard of the incident before


class File(NamedTuple):
    name: str
    type: str
    content: bytes


class Enclosed(NamedTuple):
    lines: tuple[Line, ...] = ()
    files: tuple[File, ...] = ()
    caption: str | None = None  # of the first file, if that is a chart


class Encloser(Protocol):
    def of(self, notification: Notification, with_files: bool) -> Enclosed:
        """The notification's chart or report. It may block."""


class DigestEntry(NamedTuple):
    incident: str
    headline: str
    is_open: bool


def link(settings: Settings, incident_id: str) -> str | None:
    return settings.console_url and f"{settings.console_url}/#/incidents/{incident_id}"


def of_incident(view: Incident, why: Why, news: Sequence[Condition], now: float, settings: Settings) -> Notification:
    """The worst condition comes first, then those that are news."""
    is_late = why in ("reminder", "escalation", "handover")
    worst, *others = (without_ages(view) if is_late else view).conditions
    is_page, new = view.risk == "high", {each.cause for each in news}
    urgency = "Act now" if is_page else "To do"
    lead, first = f"{_LEADS[why]}, {urgency.lower()}" if why in _LEADS else urgency, view.of([worst])
    title, lines = _titled(lead, first, worst.summary) if _has_short_title(first) else _headed(lead, worst.summary)
    for other in sorted(others, key=lambda each: each.cause not in new)[:OTHERS_NAMED]:
        lines.append(f"{'New' if why == 'news' and other.cause in new else 'Also'}: {cut(other.summary, LONGEST_LINE)}")
    if others[OTHERS_NAMED:]:
        lines.append(f"And {len(others) - OTHERS_NAMED} more, on {len(view.devices)} devices in all.")
    if cost := view.cost(settings.prices):
        lines.append(f"Estimated waste: {cost.phrase}.")
    began = f"Since {_clock(view.starts_at, settings)}"
    if is_late:
        began += f" ({duration(max(now - view.starts_at, 1))}), and no one has acknowledged it"
    place = f" in {cut(view.building, LONGEST_TITLE)}" if view.building else ""
    lines += [f"{began}.", f"{view.category.capitalize()} incident {view.id}{place}, {view.risk} risk."]
    tone: Literal["failure", "warning"] = "failure" if is_page else "warning"
    return Notification(tone, title, list(map(Line, lines)), link(settings, view.id), view.id, first)


def of_resolution(incident: Incident, headline: str, settings: Settings) -> Notification:
    """It repeats the headline that its reader got."""
    is_short = _has_short_title(incident)
    title, lines = (
        _titled("Resolved", incident, f"At the time: {headline}") if is_short else _headed("Resolved", headline)
    )
    ends_at = incident.ends_at or incident.updated_at
    lasted = f" after {duration(ends_at - incident.starts_at)}" if ends_at - incident.starts_at >= 1 else ""
    lines += [f"Ended {_clock(ends_at, settings)}{lasted}: {incident.resolution or 'it is over'}."]
    lines += [f"Incident {incident.id}."]
    return Notification("success", title, list(map(Line, lines)), link(settings, incident.id), incident.id)


def of_digest(entries: Sequence[DigestEntry], settings: Settings) -> Notification:
    still_open = sum(entry.is_open for entry in entries)
    title = f"Digest: {len(entries)} {'incident' if len(entries) == 1 else 'incidents'}, {still_open} still open"
    lines = [
        Line(f"{'Open' if is_open else 'Over'}: {cut(headline, LONGEST_LINE)}", link(settings, incident))
        for incident, headline, is_open in entries[:DIGEST_NAMES]
    ]
    lines += [Line(f"And {len(entries) - DIGEST_NAMES} more.")] * (len(entries) > DIGEST_NAMES)
    return Notification("info", title, lines, settings.console_url and f"{settings.console_url}/#/incidents")


def of_report(period: Period, settings: Settings) -> Notification:
    last, place = (
        datetime.fromtimestamp(period.until, settings.tzinfo),
        f" on {period.building}" * bool(period.building),
    )
    return Notification(
        "info", f"Report{place} for the week to {last.day} {last:%B %Y}", [], settings.console_url, report=period
    )


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1].rstrip()}…"


def _has_short_title(incident: Incident) -> bool:
    """A danger is announced by its own name, and a reader may have been told of only one of several conditions."""
    return len(incident.conditions) == 1 and bool(incident.devices) and not incident.has_danger


def _titled(lead: str, incident: Incident, sentence: str) -> tuple[str, list[str]]:
    title = " · ".join(filter(None, (incident.title, incident.place)))
    return cut(f"{lead}: {title}", LONGEST_TITLE), [cut(sentence, 2 * LONGEST_LINE)]


def _headed(lead: str, headline: str) -> tuple[str, list[str]]:
    """The title takes as many whole clauses as fit, and the first line goes on from there."""
    title = f"{lead}: {headline}"
    if len(title) <= LONGEST_TITLE:
        return title, []
    end = max(title.rfind(mark, 0, LONGEST_TITLE) for mark in (". ", ", "))
    if end < LONGEST_TITLE // 3:
        return cut(title, LONGEST_TITLE), [cut(headline, 2 * LONGEST_LINE)]
    rest = title[end + 2 :]
    return title[:end], [cut(rest if title[end] == "." else f"…{rest}", 2 * LONGEST_LINE)]


def _clock(time: float, settings: Settings) -> str:
    local = datetime.fromtimestamp(time, settings.tzinfo)
    return f"{local:%a} {local.day} {local:%b %H:%M}"
