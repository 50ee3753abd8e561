"""What was seen of one device at one time, and why that did or did not alert. It only reads the data folder."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from quadwatch.detect.rules.coverage import fits
from quadwatch.detect.rules.evaluator import PENDING
from quadwatch.domain.arrays import Array
from quadwatch.domain.calendar import Calendar
from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.incidents import Condition, Incident
from quadwatch.domain.kinds import Kind
from quadwatch.domain.meanings import Meaning
from quadwatch.domain.present import present
from quadwatch.domain.rows import Row
from quadwatch.domain.times import DAY, HOUR, iso
from quadwatch.domain.titles import title_of_kind
from quadwatch.domain.wording import amount
from quadwatch.inventory.traits import is_judged
from quadwatch.operations.inventory import stored
from quadwatch.operations.inventory.watching import readers
from quadwatch.operations.notify import notification_log
from quadwatch.rulebook.expressions import nearest
from quadwatch.rulebook.files import in_force
from quadwatch.settings import Settings
from quadwatch.store import incidents, log_search, reasons, series
from quadwatch.store.database import Database

NEAR = HOUR  # on both sides of the time
LAST_READING_WITHIN, MOST_ENTRIES, MOST_INCIDENTS = DAY, 5_000, 1_000
# By step, where its own reason speaks of the method.
PLAINER = {
    "ruled": "the checks of its equipment judge this point, together with the others",
    "explained": "the related points account for it, or are about to report",
    "doubtful": "it is further out than before, but does not look like a fault",
}


class Known(NamedTuple):
    """Of one device's series. A running gateway knows more than its folder, whose checkpoint may be old."""

    meaning: Callable[[str], Meaning]
    rules: Mapping[str, list[str]]  # that read each
    readings: Callable[[str, float, float], Array]  # from one time to another


def explain(db: Database, settings: Settings, device: str, at: float | None) -> dict[str, Any]:
    """`at` is by default the time of its last message."""
    snapshot = stored.read(db, settings)
    inventory, devices = snapshot.inventory, snapshot.devices
    own = [(device, attribute) for attribute in devices[device].series] if device in devices else []
    rules = readers(fits(in_force(settings.all_rules()).values(), inventory, devices, own), device)
    known = Known(partial(inventory.meaning, device), rules, partial(series.readings, db, device))
    found = account(db, settings, known, device, at)
    if not (found["series"] or found["incidents"] or device in devices):
        raise QuadwatchError(f"no device is named {device}{nearest(device, devices)}")
    return found


def account(
    db: Database, settings: Settings, known: Known, device: str, at: float | None, only: str | None = None
) -> dict[str, Any]:
    """Of all its series, or `only` of one."""
    if at is None:
        at = next((entry.time for entry in log_search.latest(db, device, 1)), 0.0)
    rows, told = _last_rows(db, device, at, only), list(_incidents(db, device, at))
    clock = Calendar(settings.tzinfo, settings.holidays, settings.weekend).clock
    quieted, found = reasons.between(db, device, at - NEAR, at + NEAR), []
    titles = {name: rule.title for name, rule in settings.all_rules().items()}
    for attribute in [only] if only else sorted({*rows, *(each.attribute for each in quieted)}):
        row, meaning = rows.get(attribute), known.meaning(attribute)
        band = _band(known.readings(attribute, row.timestamp - NEAR, row.timestamp + 1)) if row else None
        why = [
            f"{condition.title}: it is in incident {incident.id}"
            for incident, condition in told
            if _names(condition, device, attribute)
        ]
        why += [
            _held_back(each, _during(clock(each.first, at), clock(each.last, at)), meaning, titles)
            for each in quieted
            if each.attribute == attribute
        ]
        found.append(
            {
                "attribute": attribute,
                "value": row and row.value,
                "unit": meaning.unit,
                "time": row and iso(row.timestamp),
                "score": row and row.score,
                "expected": band,
                "rules": known.rules.get(attribute, []),
                "steps": [each.step for each in quieted if each.attribute == attribute],
                "why": why or [_why_quiet(row, meaning, (reasons.kept_since(db) or 0.0) > at - NEAR)],
            }
        )
    told = [pair for pair in told if not only or _names(pair[1], device, only)]
    by_id: dict[str, dict[str, Any]] = {}
    for incident, condition in told:  # an incident's worst condition comes first
        if incident.id not in by_id:
            by_id[incident.id] = _told(db, incident, condition)
    return {"device": device, "at": iso(at), "local": clock(at, at), "series": found, "incidents": list(by_id.values())}


def sentences(found: dict[str, Any]) -> Iterator[str]:
    yield f"{found['device']} on {found['local']} ({found['at']})"
    if not found["series"]:
        yield "No message of the day before that time is stored."
    for each in found["series"]:
        value, unit = each["value"], each["unit"]
        shown = (
            amount(value, unit) if type(value) in (int, float) else str(value).lower() if type(value) is bool else value
        )
        band = (
            each["expected"]
            and f", expected {amount(each['expected'][0], None)} to {amount(each['expected'][1], unit)}"
        )
        yield f"\n{each['attribute'] or 'The device'}" + f" read {shown} at {each['time']}{band or ''}" * (
            value is not None
        )
        yield from (f"  {why[0].upper()}{why[1:]}." for why in each["why"])
        yield from [f"  Quieted by: {', '.join(dict.fromkeys(each['steps']))}."] * bool(each["steps"])
        yield from [f"  Rules armed now: {', '.join(each['rules'])}."] * bool(each["rules"])
    for incident in found["incidents"]:
        span = (
            f"from {incident['starts_at']} to {incident['ends_at']}"
            if incident["ends_at"]
            else f"since {incident['starts_at']}"
        )
        yield f"\nIncident {incident['id']}, {'a page' if incident['risk'] == 'high' else 'a task'}, {span}"
        yield f"  {incident['summary']}"
        yield from (f"  {line}" for line in incident["notifications"] or ["No notification of it is recorded."])
    if not found["incidents"]:
        yield "\nNo incident was open for this device within an hour of that time."


def _held_back(quieted: reasons.Quieted, during: str, meaning: Meaning, titles: Mapping[str, str]) -> str:
    if quieted.step == PENDING:
        name, _, wait = quieted.detail.rpartition(" must hold for ")
        seen = f"there were signs of “{titles[name]}”" if name in titles else f"it broke {name}"
        return f"{seen} {during}. That alerts only once it has lasted {wait}"
    seen = title_of_kind(Kind(quieted.kind), meaning.quantity, is_over=True)
    return f"{seen} {during}. That raised no alert: {PLAINER.get(quieted.step, quieted.detail)}"


def _during(first: str, last: str) -> str:
    """
    >>> _during("Tue 12:00", "Tue 12:00"), _during("Tue 12:00", "Tue 12:10")
    ('on Tue 12:00', 'from Tue 12:00 to Tue 12:10')
    """
    return f"on {first}" if first == last else f"from {first} to {last}"


def _names(condition: Condition, device: str, attribute: str) -> bool:
    named = (condition.cause.series, *((each.device, each.attribute) for each in condition.evidence))
    return (device, attribute) in named


def _last_rows(db: Database, device: str, at: float, only: str | None) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    seen = 0
    for _, entries in log_search.entries(db, [device], at - LAST_READING_WITHIN, at + 1, backwards=True):
        for entry in (each for each in entries if at - LAST_READING_WITHIN <= each.time < at + 1):
            rows = {row.attribute: row for row in entry.rows} | rows
            seen += 1
        if seen >= MOST_ENTRIES or only in rows:
            break
    return rows


def _band(kept: Array) -> tuple[float, float] | None:
    low, high = (float(kept[-1][side]) for side in ("low", "high")) if len(kept) else (float("nan"),) * 2
    return (float(f"{low:.5g}"), float(f"{high:.5g}")) if low == low else None


def _why_quiet(row: Row | None, meaning: Meaning, is_forgotten: bool) -> str:
    if is_forgotten:
        return "it opened no incident; the reasons of that time are no longer kept"
    if meaning.role == "alarm":
        return "it is an alarm, and none was raised"
    if not is_judged(meaning):
        return "no limit or check was broken. Any value may be normal for such a point, so it is never called unusual"
    if row is None:
        return "no reading of the day before that time is stored"
    if row.score is None:
        return "no limit or check was broken, and what is usual for it was still being learned"
    return "no limit or check was broken, and it was not unusual enough for an alert"


def _incidents(db: Database, device: str, at: float) -> Iterator[tuple[Incident, Condition]]:
    found = incidents.find(db, device=device, since=at - NEAR, until=at + NEAR, limit=MOST_INCIDENTS)
    for incident in sorted(map(present, found), key=lambda each: (each.starts_at, each.id)):
        for each in incident.conditions:
            if device in each.devices and each.starts_at <= at + NEAR and (each.ends_at or at) >= at - NEAR:
                yield incident, each


def _told(db: Database, incident: Incident, condition: Condition) -> dict[str, Any]:
    sent = [f"{iso(int(each.time))} {each.text}" for each in notification_log.of(db, incident.id)]
    return {"id": incident.id, "risk": incident.risk, "notifications": sent} | {
        key: condition.public()[key] for key in ("kind", "title", "summary", "starts_at", "ends_at")
    }
