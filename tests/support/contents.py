"""What a data folder holds, in terms that no change of format should alter."""

import hashlib
import json
from math import inf

from quadwatch.domain.events import Command, Entry
from quadwatch.operations.audit import audit
from quadwatch.operations.notify import silences
from quadwatch.operations.verdicts import verdicts
from quadwatch.store import history, incidents, log, models, outbox, rejections


def _digest(value):
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def contents(engine):
    db, devices = engine.db, engine.pipeline.site.devices
    engine.checkpoint()
    events = [event for page in log.pages(db) for event in page]
    rows = [
        [entry.time, entry.device, row.timestamp, row.principal, row.activity, row.attribute, row.value, row.score]
        for entry in events
        if isinstance(entry, Entry)
        for row in entry.rows
    ]
    series = {f"{d.name} {name}": index for d in devices.values() for name, index in d.series.items() if index >= 0}
    readings = history.read(db, list(series.values()), 0, inf)
    found = {
        "rows": len(rows),
        "digest of rows": _digest(rows),
        "commands": [[event.__struct_config__.tag, event.author] for event in events if isinstance(event, Command)],
        "devices": {name: device.first_seen for name, device in devices.items()},
        "first readings": {name: readings[index]["value"][:3].tolist() for name, index in series.items()},
        "incidents": [[one.id, one.revision, one.status, one.summary] for one in incidents.since(db, 0)],
        "models": {
            run.name: len(models.artifact(db, run.name)) for run in models.runs(db) if run.outcome == "promoted"
        },
        "verdicts": verdicts.standing(db),
        "audit": [len(audit.latest(db, 1_000)), list(audit.problems(db))],
        "silences": [silence.id for silence in silences.active(db, 0)],
        "outbox": outbox.sizes(db),
        "rejections": [rejection.reason for rejection in rejections.latest(db)],
    }
    return json.loads(json.dumps(found))
