"""The latest labels that were held back, and what became of them. All of them stay in the activity log."""

from typing import Literal, NamedTuple

from msgspec import json

from quadwatch.domain.commands import RevokeLabels
from quadwatch.domain.events import Command
from quadwatch.domain.kinds import Kind
from quadwatch.domain.labels import Label
from quadwatch.domain.verdicts import GiveVerdict, RevokeVerdicts
from quadwatch.pipeline.output import Output
from quadwatch.store.database import Database

State = Literal["held", "released", "revoked"]
MAX_KEPT = 10_000
KEPT_PER_PRINCIPAL = 500  # so that one's flood does not push the others out
_decode = json.Decoder(Label).decode


class Group(NamedTuple):
    """The labels of one principal that share their fate."""

    latest: Label
    state: State
    labels: int
    zones: int


def record_held_labels(db: Database, output: Output) -> None:
    for label in output.held_labels:
        columns = label.zone, label.principal, json.encode(label)
        db.execute("INSERT INTO held_labels (zone, principal, body) VALUES (?, ?, ?)", columns)
    for principal in {label.principal for label in output.held_labels}:
        _keep_latest(db, "principal = :principal", KEPT_PER_PRINCIPAL, principal)
    if output.held_labels:
        _keep_latest(db, "1", MAX_KEPT)
    for command in output.commands:
        _follow(db, command)


def latest(db: Database, zone: str | None, principal: str | None, limit: int) -> list[Label]:
    """Those that are still held back. A zone includes those below it."""
    query = (
        "SELECT body FROM held_labels WHERE state = 'held' AND principal = coalesce(:principal, principal) "
        "AND (:zone IS NULL OR substr(zone || '/', 1, length(:zone) + 1) = :zone || '/') "
        "ORDER BY number DESC LIMIT :limit"
    )
    return [_decode(body) for (body,) in db.execute(query, {"zone": zone, "principal": principal, "limit": limit})]


def by_principal(db: Database, limit: int) -> list[Group]:
    """Newest first."""
    query = (
        "SELECT max(number), body, state, count(*), count(DISTINCT zone) FROM held_labels "
        "GROUP BY principal, state ORDER BY 1 DESC LIMIT ?"
    )
    return [Group(_decode(body), *rest) for _, body, *rest in db.execute(query, (limit,))]


def _keep_latest(db: Database, which: str, count: int, principal: str = "") -> None:
    db.execute(
        f"DELETE FROM held_labels WHERE {which} AND number <= "
        f"(SELECT number FROM held_labels WHERE {which} ORDER BY number DESC LIMIT 1 OFFSET :count)",
        {"principal": principal, "count": count},
    )


def _follow(db: Database, command: Command) -> None:
    hold_again = "UPDATE held_labels SET state = 'held', released_by = NULL WHERE released_by = ?"
    if isinstance(command, RevokeLabels):
        query = "UPDATE held_labels SET state = 'revoked', released_by = NULL WHERE principal = ?"
        db.execute(query, (command.principal,))
    elif isinstance(command, RevokeVerdicts):
        db.executemany(hold_again, [(incident,) for incident in command.incidents])
    elif isinstance(command, GiveVerdict) and (verdict := command.verdict).kind == Kind.POISONING:
        if verdict.is_true:
            db.execute(hold_again, (verdict.incident,))
            return
        # The verdict reaches the rooms of the devices in its evidence.
        db.executemany(
            "UPDATE held_labels SET state = 'released', released_by = :incident WHERE principal = :principal "
            "AND state = 'held' AND zone IN (SELECT zone FROM held_labels WHERE principal = :principal "
            "AND json_extract(CAST(body AS TEXT), '$.device') = :device)",
            [{"incident": verdict.incident, "principal": verdict.principal, "device": s.device} for s in verdict.signs],
        )
