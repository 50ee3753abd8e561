"""An incident's story: what the gateway found, who was told, and who did what."""

from collections.abc import Iterator
from operator import itemgetter

from fastapi import APIRouter
from pydantic import BaseModel, Field

from quadwatch.console.access import Db
from quadwatch.console.api.incidents import stored_incident
from quadwatch.domain.incidents import Incident
from quadwatch.domain.times import iso
from quadwatch.operations.notify import notification_log
from quadwatch.operations.verdicts import verdicts
from quadwatch.operations.work import journal
from quadwatch.store import incidents
from quadwatch.store.database import Database

router = APIRouter(tags=["incidents"])
Happening = tuple[float, str, str | None, str]  # the fields of a Step


class Step(BaseModel):
    time: str
    kind: str = Field(description="opened, news, resolved, told, acknowledged, verdict, note, owner or reopened.")
    author: str | None
    text: str


class Timeline(BaseModel):
    steps: list[Step] = Field(description="Oldest first.")
    owner: str | None
    reopened_as: str | None


@router.get("/incidents/{incident_id}/timeline")
def get_timeline(db: Db, incident_id: str) -> Timeline:
    incident = stored_incident(db, incident_id)
    lines = journal.of(db, incident)
    told = ((each.time, "told", None, each.public()["text"]) for each in notification_log.of(db, incident.id))
    # At one moment, the cause comes before its effects.
    happenings = sorted([*_done(db, incident, lines), *_found(db, incident), *told], key=itemgetter(0))
    steps = [Step(time=iso(time), kind=kind, author=author, text=text) for time, kind, author, text in happenings]
    return Timeline(steps=steps, owner=journal.owner(lines), reopened_as=journal.successor(db, incident.id))


def _found(db: Database, incident: Incident) -> Iterator[Happening]:
    for each in incidents.revisions(db, incident.id):
        if each.status == "resolved":
            yield each.time, "resolved", None, f"Resolved: {each.text}" if each.text else "Resolved"
        elif each.number == 1:
            yield each.time, "opened", None, f"Opened at {each.risk} risk: {each.text}"
        else:
            yield each.time, "news", None, f"News at {each.risk} risk: {each.text}"


def _done(db: Database, incident: Incident, lines: list[journal.Line]) -> Iterator[Happening]:
    for verdict, is_revoked in verdicts.all_on(db, incident.id):
        text = f"judged it a {'real problem' if verdict.is_true else 'false alarm'}{' (revoked)' * is_revoked}"
        yield verdict.time, "verdict", verdict.author, f"{text}: {verdict.note}" if verdict.note else text
    for line in lines:
        texts = {
            "note": f"noted: {line.text}",
            "owner": f"gave it to {line.text}" if line.text else "left it without an owner",
            "acknowledged": f"took it over from {line.text}" if line.text else "acknowledged it",
            "reopened": f"reopened it as incident {line.text}",
        }
        yield line.time, line.kind, line.author, texts[line.kind]
