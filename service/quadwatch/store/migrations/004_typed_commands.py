"""Format 1 logged a command as a name with a dictionary, and a rollback as the end of a training."""

from contextlib import suppress
from typing import Any

from msgspec import json

from quadwatch.store.database import Database
from quadwatch.store.log import lines_of
from quadwatch.store.packing import Damaged, pack

_FIELDS: dict[str, dict[str, Any]] = {  # in order, with their defaults
    "forget_device": {"device": None, "relearn": False},
    "retrain": {"reason": "an operator asked", "force": False},
    "end_of_replay": {},
    "revoke_labels": {"principal": None},
    "revoke_verdicts": {"author": None, "incidents": [], "restored": []},
    "joint_regroup": {"target": None, "zone": None},
    "joint_clear": {"target": None},
    "end_silence": {"id": None},
    "acknowledge": {"incident": None, "risk": None},
}


def migrate(db: Database) -> None:
    for (position,) in db.execute("SELECT position FROM log").fetchall():
        (chunk,) = db.execute("SELECT events FROM log WHERE position = ?", (position,)).fetchone()
        with suppress(Damaged):
            lines = lines_of(chunk)
            if b'["command",' in lines or b'["model",' in lines:
                typed = json.Encoder().encode_lines(_typed(*event) for event in json.Decoder().decode_lines(lines))
                converted = typed if lines is chunk else pack(typed)
                db.execute("UPDATE log SET events = ? WHERE position = ?", (converted, position))


def _typed(tag: str, time: float, *rest: Any) -> list[Any]:
    if tag == "model":
        *change, author = rest
        return ["trained", time, *change] if author == "gateway" else ["model", time, author, *change]
    if tag != "command":
        return [tag, time, *rest]
    name, given, author = rest
    if name in _FIELDS:
        return [name, time, author, *(given.get(field, default) for field, default in _FIELDS[name].items())]
    if name == "joint_tune":
        return [name, time, author, given.pop("target"), given]
    return [name, time, author, given | {"author": author}]  # a verdict or a silence
