"""Reads a report's data from a data folder."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import tzinfo
from typing import NamedTuple

from quadwatch.detect.tuning import Tuning
from quadwatch.domain.devices import Device
from quadwatch.domain.incidents import Incident
from quadwatch.domain.kinds import Kind
from quadwatch.domain.present import present
from quadwatch.domain.times import DAY
from quadwatch.inventory.inventory import Inventory
from quadwatch.operations.notify import acknowledgements
from quadwatch.operations.reports import words
from quadwatch.operations.reports.announcements import announced_at
from quadwatch.operations.reports.charts import incident_charts, last_stored
from quadwatch.operations.reports.report_data import Case, ReportData, is_gap, worst
from quadwatch.operations.verdicts import verdicts
from quadwatch.store import incidents, log_search, series
from quadwatch.store.database import Database

UNHEARD_AFTER = 3 * DAY


class Known(NamedTuple):
    devices: Mapping[str, Device]
    inventory: Inventory
    tuning: Tuning
    tz: tzinfo


def gather(db: Database, known: Known, since: float, until: float, building: str | None = None) -> ReportData:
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
    report_data.titles = {device: known.inventory.title(device) for device in devices}
    chosen = [case.incident for case in worst([each for each in report_data.cases if not is_gap(each.incident)], until)]
    for name, chart in incident_charts(db, chosen, known.tz).items():
        meaning = known.inventory.meaning(*chart.series)
        report_data.charts[name] = replace(chart, caption=words.caption(chart.captioned(meaning.unit), meaning))
    _survey(db, known, report_data, until, building)
    latest = (entry.time for _, entries in log_search.entries(db, backwards=True) for entry in entries)
    report_data.data_until = max(report_data.data_until, next(latest, report_data.data_until))
    return report_data


def _is_in(incident: Incident, building: str) -> bool:
    return any((each.building or "").casefold() == building.casefold() for each in incident.conditions)


def _all_series(db: Database, devices: Mapping[str, Device]) -> Iterator[series.Series]:
    """The table of series ends at the last checkpoint. A device that came after it has only begun to be learned."""
    listed = set()
    for each in series.find(db):
        listed.add(each.device)
        if each.device in devices:  # or it has been retired since
            yield each
    for device in [device for name, device in devices.items() if name not in listed]:
        for attribute in device.series:
            yield series.Series(
                device.name, device.zone, attribute, False, None, device.first_seen, device.last_seen, True
            )


def _survey(db: Database, known: Known, report_data: ReportData, until: float, building: str | None) -> None:
    """Counts the series, and gives each that is not fully watched its first reason."""
    inventory, last_device = known.inventory, None
    unheard_before = min(until, last_stored(db) or until) - UNHEARD_AFTER
    for each in _all_series(db, known.devices):
        place = inventory.place(each.device, each.zone) if building else None
        if each.is_command or (place and building and (place.building or "").casefold() != building.casefold()):
            continue
        report_data.series, report_data.devices = (
            report_data.series + 1,
            report_data.devices + (each.device != last_device),
        )
        report_data.data_from, report_data.data_until = (
            min(report_data.data_from, each.first),
            max(report_data.data_until, each.last),
        )
        last_device, meaning = each.device, inventory.meaning(each.device, each.attribute)
        if known.tuning.alerts_of(each.device, each.attribute) == "never":
            reason = "never_alerts"
        elif each.last < unheard_before and meaning.role == "measured":
            reason = "unheard"
        elif meaning.role == "housekeeping":
            continue
        elif each.is_learning:
            reason = "learning"
        elif meaning.quantity is None and each.number is not None:
            reason = "unrecognised"
        else:
            continue
        report_data.note(reason, [f"{inventory.title(each.device)}: {each.attribute}"])
