"""Reads a report's data from a data folder."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace
from datetime import tzinfo

from msgspec import Struct, json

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
from quadwatch.operations.reports.report_data import EXAMPLES, Case, ReportData, is_gap, worst
from quadwatch.operations.verdicts import verdicts
from quadwatch.store import incidents, log_search
from quadwatch.store.database import Database

UNHEARD_AFTER = 3 * DAY


def gather(
    db: Database, known: Known, tuning: Tuning, tz: tzinfo, since: float, until: float, building: str | None = None
) -> ReportData:
    report_data, judged = ReportData(), verdicts.standing(db)
    stored = list(map(present, incidents.since(db, since)))
    gaps = [(each.starts_at, each.ends_at or until) for each in stored if is_gap(each)]
    taken = acknowledgements.incident_ids(db)
    for incident, announced in zip(stored, announced_at(db, stored), strict=True):
        acknowledged = acknowledgements.of(db, incident) if incident.id in taken else None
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


class _Stored(Struct, array_like=True, gc=False):
    """A device's series, as of the last checkpoint."""

    device: str
    first: float
    last: float
    learned: tuple[str, ...]
    unheard: tuple[str, ...]


def _stored(db: Database, unheard_before: float) -> dict[str, _Stored]:
    """It is one row of JSON, since a thread waits for its turn again after each row."""
    query = (
        "SELECT json_group_array(json(each)) FROM (SELECT json_array(device, min(first), max(last), "
        "json_group_array(attribute) FILTER (WHERE NOT is_learning), "
        "json_group_array(attribute) FILTER (WHERE last < ?)) AS each "
        "FROM series WHERE NOT is_command GROUP BY device)"
    )
    (rows,) = db.execute(query, (unheard_before,)).fetchone()
    return {each.device: each for each in json.decode(rows, type=list[_Stored])}


def _survey(
    db: Database, known: Known, tuning: Tuning, report_data: ReportData, until: float, building: str | None
) -> None:
    """Counts the series, and gives each that is not fully watched its first reason. One in doubt is listed too."""
    stored = _stored(db, min(until, last_stored(db) or until) - UNHEARD_AFTER)
    counts, examples = Counter[str](), defaultdict[str, list[str]](list)
    for device in filter(None, map(known.device, sorted(known.names))):
        if not device.meanings or (building and (device.building or "").casefold() != building.casefold()):
            continue
        own = stored.get(device.name) or _Stored(device.name, device.first_seen, device.last_seen, (), ())
        report_data.devices += 1
        report_data.series += len(device.meanings)
        report_data.data_from = min(report_data.data_from, own.first)
        report_data.data_until = max(report_data.data_until, own.last)
        for reason, attributes in _unwatched(device, own, tuning).items():
            if attributes:
                counts[reason] += len(attributes)
                if len(examples[reason]) < EXAMPLES:
                    examples[reason] += (f"{device.title}: {each}" for each in sorted(attributes))
    for reason, count in counts.items():
        report_data.note(reason, examples[reason], count)


def _unwatched(device: KnownDevice, stored: _Stored, tuning: Tuning) -> dict[str, Collection[str]]:
    """By reason. A series that came after the checkpoint has only begun to be learned."""
    meanings = device.meanings
    never = {key for key in meanings if tuning.alerts_of(device.name, key) == "never"} if tuning.has_alerts else set()
    unheard = {key for key in stored.unheard if key in meanings and meanings[key].role == "measured"} - never
    others = meanings.keys() - {*stored.learned, *never, *unheard}
    learning = [key for key in others if meanings[key].role != "housekeeping"]
    return {"never_alerts": never, "unheard": unheard, "learning": learning, "unrecognised": device.in_doubt}
