"""Operators' verdicts. The latest one on an incident that is not revoked stands."""

from msgspec import json

from quadwatch.domain.verdicts import Verdict
from quadwatch.store.database import Database

_decode = json.Decoder(Verdict).decode


def add(db: Database, verdict: Verdict) -> None:
    db.execute(
        "INSERT OR REPLACE INTO verdicts (incident, author, is_true, body) VALUES (?, ?, ?, ?)",
        (verdict.incident, verdict.author, verdict.is_true, json.encode(verdict)),
    )


def revoke(db: Database, author: str) -> None:
    db.execute("UPDATE verdicts SET revoked = 1 WHERE author = ?", (author,))


def revocable(db: Database, author: str) -> tuple[tuple[str, ...], tuple[Verdict, ...]]:
    """The incidents that an author has judged, and the verdicts on them that would stand without theirs."""
    incidents = [
        name for (name,) in db.execute("SELECT incident FROM verdicts WHERE author = ? AND NOT revoked", (author,))
    ]
    query = "SELECT body FROM verdicts WHERE incident = ? AND author != ? AND NOT revoked ORDER BY number DESC LIMIT 1"
    restored = [_decode(body) for incident in incidents for (body,) in db.execute(query, (incident, author))]
    return tuple(incidents), tuple(restored)


def standing(db: Database) -> dict[str, bool]:
    """Whether each judged incident was a true one."""
    query = "SELECT incident, is_true FROM standing_verdicts ORDER BY number"
    return {incident: bool(is_true) for incident, is_true in db.execute(query)}


def on(db: Database, incident_id: str) -> Verdict | None:
    query = "SELECT body FROM verdicts WHERE incident = ? AND NOT revoked ORDER BY number DESC LIMIT 1"
    found = db.execute(query, (incident_id,)).fetchone()
    return _decode(found[0]) if found else None


def all_on(db: Database, incident_id: str) -> list[tuple[Verdict, bool]]:
    """Each author's, oldest first, with whether it is revoked."""
    query = "SELECT body, revoked FROM verdicts WHERE incident = ? ORDER BY number"
    return [(_decode(body), bool(revoked)) for body, revoked in db.execute(query, (incident_id,))]


def latest(db: Database, author: str | None, limit: int) -> list[tuple[Verdict, bool]]:
    """Each with whether it is revoked."""
    query = "SELECT body, revoked FROM verdicts WHERE author = coalesce(?, author) ORDER BY number DESC LIMIT ?"
    return [(_decode(body), bool(revoked)) for body, revoked in db.execute(query, (author, limit))]
