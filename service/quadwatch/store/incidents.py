"""The latest revision of each incident, what it is searched by, and a line for each of its revisions."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import json

from quadwatch.domain.incidents import Incident
from quadwatch.domain.names import parent
from quadwatch.domain.rows import RANK
from quadwatch.domain.search import folded
from quadwatch.store.database import Database

REVISIONS_KEPT = 50  # the latest of each incident, beside its first
_decode = json.Decoder(Incident).decode


class Revision(NamedTuple):
    number: int
    time: float
    status: str
    risk: str
    text: str  # the summary, or why it ended


def save(db: Database, incident: Incident) -> None:
    columns = (
        incident.id,
        incident.revision,
        incident.status,
        incident.risk,
        incident.kind,
        incident.zone,
        incident.starts_at,
        incident.updated_at,
    )
    db.execute("INSERT OR REPLACE INTO incidents VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (*columns, json.encode(incident)))
    db.execute(f"INSERT OR REPLACE INTO incident_search VALUES ({', '.join('?' * 12)})", _searched(incident))
    text = incident.summary if incident.status == "firing" else incident.resolution or ""
    line = Revision(incident.revision, incident.updated_at, incident.status, incident.risk, text)
    db.execute("INSERT OR IGNORE INTO incident_revisions VALUES (?, ?, ?, ?, ?, ?)", (incident.id, *line))
    if incident.revision > REVISIONS_KEPT:
        db.execute(
            "DELETE FROM incident_revisions WHERE incident = :id AND revision > 1 AND revision <= (SELECT revision "
            "FROM incident_revisions WHERE incident = :id ORDER BY revision DESC LIMIT 1 OFFSET :kept)",
            {"id": incident.id, "kept": REVISIONS_KEPT},
        )


def get(db: Database, incident_id: str) -> Incident | None:
    found = db.execute("SELECT body FROM incidents WHERE id = ?", (incident_id,)).fetchone()
    return _decode(found[0]) if found else None


def since(db: Database, time: float) -> list[Incident]:
    """Those that were open at any moment from then on."""
    query = "SELECT body FROM incidents WHERE updated_at >= ? OR status = 'firing' ORDER BY starts_at, id"
    return [_decode(body) for (body,) in db.execute(query, (time,))]


def revisions(db: Database, incident_id: str) -> list[Revision]:
    query = "SELECT revision, time, status, risk, text FROM incident_revisions WHERE incident = ? ORDER BY revision"
    return [Revision(*columns) for columns in db.execute(query, (incident_id,))]


def open_counts(db: Database) -> dict[tuple[str, bool], int]:
    """By risk, and by whether they are standing."""
    query = "SELECT risk, standing, count(*) FROM incident_search WHERE urgency > 0 GROUP BY risk, standing"
    return {(risk, bool(standing)): count for risk, standing, count in db.execute(query)}


def find(
    db: Database,
    *,
    status: str | None = None,
    risk: str | None = None,
    kind: str | None = None,
    category: str | None = None,
    standing: bool | None = None,
    zone: str | None = None,
    place: str | None = None,
    device: str | None = None,
    text: str | None = None,
    since: float | None = None,
    until: float | None = None,
    limit: int = 100,
    offset: int = 0,
) -> list[Incident]:
    """Open dangers, other pages and tasks, then the resolved; in each, the latest to begin comes first.

    A filter looks at all of an incident's conditions. `zone` includes those below it, and `place` is any run of a
    zone's levels, or a building's name, with slashes or spaces.
    The two times choose those that lasted into that span.
    """
    wanted: list[tuple[str, object]] = [
        ("urgency > ?", 0 if status == "firing" else None),
        ("urgency = ?", 0 if status == "resolved" else None),
        ("risk = ?", risk),
        ("standing = ?", standing),
        ("instr(kinds, ?)", kind and _lines([kind])),
        ("instr(categories, ?)", category and _lines([category])),
        ("instr(zones, ?)", zone and f"\n{zone.rstrip('/')}/"),
        ("instr(replace(places, ' ', '/'), ?)", place and f"/{'/'.join(folded(place).replace('/', ' ').split())}/"),
        ("instr(devices, ?)", device and _lines([device])),
        ("coalesce(ends_at >= ?, 1)", since),
        ("starts_at <= ?", until),
        *(("instr(words, ?)", word) for word in folded(text or "").split()),
    ]
    given = [(test, value) for test, value in wanted if value not in (None, "")]
    query = (
        f"SELECT id FROM incident_search WHERE {' AND '.join(test for test, _ in given) or 1} "
        "ORDER BY urgency DESC, starts_at DESC, id DESC LIMIT ? OFFSET ?"
    )
    found = db.execute(query, (*(value for _, value in given), limit, offset)).fetchall()
    return [incident for (name,) in found if (incident := get(db, name))]


def of_devices(db: Database, devices: Sequence[str], limit: int) -> list[Incident]:
    """Those of any of them, in the order of `find`."""
    query = (
        "SELECT id FROM incident_search WHERE EXISTS (SELECT 1 FROM json_each(?) WHERE instr(devices, value)) "
        "ORDER BY urgency DESC, starts_at DESC, id DESC LIMIT ?"
    )
    found = db.execute(query, (json.encode([_lines([name]) for name in devices]).decode(), limit)).fetchall()
    return [incident for (name,) in found if (incident := get(db, name))]


def _searched(incident: Incident) -> tuple[object, ...]:
    conditions = incident.conditions
    kinds = {incident.kind, *(each.kind for each in conditions)}
    categories = {incident.category, *(each.category or each.kind.category for each in conditions)}
    # An outage names its building alone, and must be found from each of its rooms.
    zones = {incident.zone, *(each.zone for each in conditions), *map(parent, incident.devices)}
    places = zones | {each.building for each in conditions if each.building}
    words = {incident.id, incident.summary, *kinds, *places, *incident.devices, *(each.summary for each in conditions)}
    return (
        incident.id,
        max(RANK[incident.risk], 1) + incident.has_danger if incident.status == "firing" else 0,
        incident.starts_at,
        incident.ends_at,
        incident.risk,
        incident.standing,
        _lines(kinds),
        _lines(categories),
        _lines(f"{zone}/" for zone in zones),
        folded(_lines(f"/{place}/" for place in places)),
        _lines(incident.devices),
        folded(_lines({*" ".join([*words, incident.principal or ""]).split()})),
    )


def _lines(names: Iterable[str]) -> str:
    return "\n".join(["", *sorted(names), ""])
