"""The readings that show an incident."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo
from math import inf
from typing import NamedTuple

import numpy as np

from quadwatch.domain.arrays import HISTORY, Array
from quadwatch.domain.findings import Evidence
from quadwatch.domain.incidents import Incident
from quadwatch.domain.kinds import Kind
from quadwatch.domain.times import DAY, HOUR
from quadwatch.store import checkpoints, log, log_search, series
from quadwatch.store.database import Database, fact

STRETCHES = 300  # of a chart's width; each keeps its lowest and its highest reading
SHORTEST_LEAD, LONGEST_LEAD, LONGEST_SHOWN = 2 * DAY, 7 * DAY, 90 * DAY
GAP_FACTOR = 6  # usual steps; a longer one breaks the line
_METERED = ("energy", "water", "gas", "volume")
_ABSENCES = (Kind.SILENT, Kind.OUTAGE, Kind.OFFLINE)


@dataclass(frozen=True)
class Chart:
    caption: str
    tz: tzinfo
    span: tuple[float, float]
    marked: tuple[float, float]  # the trouble's own time
    stretches: list[Array]  # HISTORY records, with a gap between one stretch and the next
    limits: tuple[float, ...] = ()
    series: tuple[str, str] = ("", "")  # the device and the attribute
    is_rate: bool = False

    def captioned(self, unit: str | None) -> str:
        """With the unit that the series has now, which an operator may have corrected."""
        return _caption(self.series[1], unit, self.is_rate)

    @property
    def has_band(self) -> bool:
        return any(np.isfinite(points["low"]).any() for points in self.stretches)


class _Subject(NamedTuple):
    incident: Incident
    evidence: Evidence
    name: tuple[str, str]
    span: tuple[float, float]
    marked: tuple[float, float]


def incident_chart(db: Database, incident: Incident, tz: tzinfo) -> Chart | None:
    """None if the incident is about no numeric series, or its readings are gone."""
    return incident_charts(db, [incident], tz).get(incident.id)


def incident_charts(db: Database, incidents: Sequence[Incident], tz: tzinfo) -> dict[str, Chart]:
    """By id."""
    now = last_stored(db) or 0.0
    subjects = [subject for incident in incidents if (subject := _subject(db, incident, now))]
    # The log first: a checkpoint between the two reads then repeats readings, and loses none.
    unsaved, charts = _unsaved(db, subjects), {}
    for subject in subjects:
        points = np.concatenate([series.readings(db, *subject.name, *subject.span), unsaved[subject.name]])
        points = points[np.unique(points["time"], return_index=True)[1]]
        points = points[(points["time"] >= subject.span[0]) & (points["time"] <= subject.span[1])]
        if len(points) > 1:
            charts[subject.incident.id] = _chart(subject, points, tz)
    return charts


def last_stored(db: Database) -> float | None:
    found = db.execute("SELECT last FROM log ORDER BY position DESC LIMIT 1").fetchone()
    return float(found[0]) if found else None


def _subject(db: Database, incident: Incident, now: float) -> _Subject | None:
    trouble = incident.conditions[0] if incident.conditions else incident
    pieces = [piece for piece in trouble.evidence if piece.device and piece.attribute]
    if incident.kind in _ABSENCES and trouble.devices:  # any of its series shows where the readings stop
        numeric = (each for each in series.find(db, trouble.devices[0]) if each.number is not None)
        pieces = [Evidence("", each.device, each.attribute, None) for each in numeric if not each.is_command]
    if not pieces:
        return None
    start, end = trouble.starts_at, trouble.ends_at or max(now, trouble.starts_at)
    if incident.conditions and end - (seen := max(incident.conditions[0].seen_at, start)) > LONGEST_SHOWN:
        end = seen  # its readings may have stopped long ago, as an export's do
    lead = min(max(2 * (end - start), SHORTEST_LEAD), LONGEST_LEAD)
    last = max(min(end + lead / 4, now), end)
    name = pieces[0].device or "", pieces[0].attribute or ""
    return _Subject(incident, pieces[0], name, (max(start - lead, last - LONGEST_SHOWN), last), (start, end))


def _unsaved(db: Database, subjects: list[_Subject]) -> dict[tuple[str, str], Array]:
    """The readings since the last checkpoint. They have no expected range."""
    found: defaultdict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    names, devices = {subject.name for subject in subjects}, {subject.name[0] for subject in subjects}
    since = float(fact(db, series.WRITTEN_AT) or -inf)
    for _, entries in log_search.entries(db, devices, since) if checkpoints.position(db) < log.end(db) else ():
        for entry in entries:
            for row in () if entry.retain else entry.rows:
                is_reading = row.message != "command" and not isinstance(row.value, str | bool)
                if is_reading and (entry.device, row.attribute) in names:
                    found[entry.device, row.attribute].append((min(row.timestamp, entry.time), float(row.value)))
    arrays = {}
    for name in names:
        points = arrays[name] = np.zeros(len(found[name]), HISTORY)
        points["time"], points["value"] = np.reshape(found[name], (-1, 2)).T
        points["low"] = points["high"] = np.nan
    return arrays


def _chart(subject: _Subject, points: Array, tz: tzinfo) -> Chart:
    incident, evidence = subject.incident, subject.evidence
    is_statistical = not incident.conditions or incident.conditions[0].cause.kind is Kind.UNUSUAL
    if is_rate := evidence.per_hour or (incident.kind is not Kind.LIMIT and _counts(points["value"], evidence)):
        points = _per_hour(points)
    if is_rate or not is_statistical:  # the learned range had no part in it
        points["low"] = points["high"] = np.nan
    elif points["value"].min() >= 0:  # a valve cannot be less than shut
        points["low"] = np.maximum(points["low"], 0)
    limits = () if is_statistical else tuple(bound for bound in (evidence.low, evidence.high) if bound is not None)
    span = max(subject.span[0], min(float(points["time"][0]), subject.marked[0])), subject.span[1]
    caption = _caption(subject.name[1], evidence.unit, is_rate and not evidence.per_hour)
    steps, width = np.diff(points["time"]), (span[1] - span[0]) / STRETCHES
    breaks = np.flatnonzero(steps > max(GAP_FACTOR * float(np.median([*steps, width])), 4 * width)) + 1
    return Chart(
        caption,
        tz,
        span,
        subject.marked,
        [_thinned(part, width) for part in np.split(points, breaks)],
        limits,
        subject.name,
        is_rate,
    )


def _caption(attribute: str, unit: str | None, is_rate: bool) -> str:
    unit = f"{unit or ''} per hour".strip() if is_rate else unit
    return f"{attribute} ({unit})" if unit and unit not in attribute else attribute


def _counts(values: Array, evidence: Evidence) -> bool:
    """A meter's total only climbs, and is judged by its increase."""
    steps, seen = np.diff(values), evidence.observed
    is_quoted_otherwise = isinstance(seen, float) and seen < values.min()
    return bool(
        (steps >= 0).mean() > 0.99 and steps.max() > 0 and (evidence.quantity in _METERED or is_quoted_otherwise)
    )


def _per_hour(counts: Array) -> Array:
    rates = counts[1:].copy()
    rates["value"] = HOUR * np.diff(counts["value"]) / np.diff(counts["time"])
    return np.asarray(rates[rates["value"] >= 0])


def _thinned(points: Array, width: float) -> Array:
    places = (points["time"] - points["time"][0]) // width
    order, starts = np.lexsort((points["value"], places)), np.flatnonzero(np.diff(places, prepend=-1))
    return np.asarray(points[np.unique([0, len(points) - 1, *order[starts], *order[starts - 1]])])
