"""Reads a report's data from a data folder."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import tzinfo
from itertools import groupby
from operator import attrgetter

from quadwatch.detect.tuning import Tuning
from quadwatch.domain.incidents import Incident
from quadwatch.domain.kinds import Kind
from quadwatch.domain.meanings import Meaning
from quadwatch.domain.names import short
from quadwatch.domain.present import present
from quadwatch.domain.times import DAY
from quadwatch.operations.notify import acknowledgements
from quadwatch.operations.reports import words
from quadwatch.operations.reports.announcements import announced_at
from quadwatch.operations.reports.charts import incident_charts, last_stored
from quadwatch.operations.reports.known import Known, KnownDevice
from quadwatch.operations.reports.report_data import Case, ReportData, is_gap, worst
from quadwatch.operations.verdicts import verdicts
from quadwatch.store import incidents, log_search, series
from quadwatch.store.database import Database

UNHEARD_AFTER = 3 * DAY


def gather(
    db: Database, known: Known, tuning: Tuning, tz: tzinfo, since: float, until: float, building: str | None = None
) -> ReportData:
    report_data, judged = ReportData(), verdicts.standing(db)
    stored = list(map(present, incidents.since(db, since)))
    gaps = [(each.starts_at, each.ends_at or until) for each in stored if is_gap(each)]
    for incident in stored:
        announced, acknowledged = announced_at(db, incident), acknowledgements.of(db, incident)
        is_in_time = announced <= until and max(incident.ends_at or until, announced) >= since
        if is_in_time and incident.kind is not Kind.TEST and (building is None or _is_in(incident, building)):
            end = min(incident.ends_at or until, until)
            blind = sum(max(min(end, last) - max(incident.starts_at, first), 0) for first, last in gaps)
            facts = acknowledged and acknowledged[1], judged.get(incident.id), 0 if is_gap(incident) else blind
            report_data.cases.append(Case(incident, announced, *facts))
    conditions = [each for case in report_data.cases for each in case.incident.conditions]
    devices = {each.cause.subject for each in conditions if each.cause.subject in each.devices}
    report_data.titles = {name: found.title if (found := known.device(name)) else short(name) for name in devices}
    chosen = [case.incident for case in worst([each for each in report_data.cases if not is_gap(each.incident)], until)]
    for name, chart in incident_charts(db, chosen, tz).items():
        device = known.device(chart.series[0])
        meaning = (device and device.meanings.get(chart.series[1])) or Meaning()
        report_data.charts[name] = replace(chart, caption=words.caption(chart.captioned(meaning.unit), meaning))
    _survey(db, known, tuning, report_data, until, building)
    latest = (entry.time for _, entries in log_search.entries(db, backwards=True) for entry in entries)
    report_data.data_until = max(report_data.data_until, next(latest, report_data.data_until))
    return report_data


def _is_in(incident: Incident, building: str) -> bool:
    return any((each.building or "").casefold() == building.casefold() for each in incident.conditions)


def _all_series(db: Database, known: Known) -> Iterator[tuple[KnownDevice, Iterable[series.Series]]]:
    """The table of series ends at the last checkpoint. A device that came after it has only begun to be learned."""
    listed = set()
    for name, own in groupby(series.find(db), attrgetter("device")):
        listed.add(name)
        if device := known.device(name):  # or it has been retired since
            yield device, own
    for new in filter(None, (known.device(name) for name in known.names if name not in listed)):
        times = new.first_seen, new.last_seen
        yield new, [series.Series(new.name, new.zone, key, False, None, *times, True) for key in new.meanings]


def _survey(
    db: Database, known: Known, tuning: Tuning, report_data: ReportData, until: float, building: str | None
) -> None:
    """Counts the series, and gives each that is not fully watched its first reason. One in doubt is listed too."""
    unheard_before = min(until, last_stored(db) or until) - UNHEARD_AFTER
    for device, listed in _all_series(db, known):
        own = [each for each in listed if not each.is_command and each.attribute in device.meanings]
        if not own or (building and (device.building or "").casefold() != building.casefold()):
            continue
        report_data.devices += 1
        report_data.series += len(own)
        report_data.data_from = min(report_data.data_from, *(each.first for each in own))
        report_data.data_until = max(report_data.data_until, *(each.last for each in own))
        for each in own:
            if reason := _why_unwatched(each, device.meanings[each.attribute], tuning, unheard_before):
                report_data.note(reason, [f"{device.title}: {each.attribute}"])
            if each.attribute in device.in_doubt:
                report_data.note("unrecognised", [f"{device.title}: {each.attribute}"])


def _why_unwatched(each: series.Series, meaning: Meaning, tuning: Tuning, unheard_before: float) -> str | None:
    if tuning.has_alerts and tuning.alerts_of(each.device, each.attribute) == "never":
        return "never_alerts"
    if each.last < unheard_before and meaning.role == "measured":
        return "unheard"
    return "learning" if each.is_learning and meaning.role != "housekeeping" else None
