from typing import Any

from quadwatch.operations.action import Action
from quadwatch.operations.work import journal
from quadwatch.store.database import Database


class AddNote(Action, tag="note"):
    incident: str
    cause: str
    text: str

    def record(self, db: Database) -> None:
        journal.add(db, self.incident, self.cause, journal.Line(self.time, self.author, "note", self.text))

    def audited(self) -> tuple[str, dict[str, Any]]:
        return "note", {"incident": self.incident, "text": self.text}


class Assign(Action, tag="assign"):
    incident: str
    cause: str
    owner: str

    def record(self, db: Database) -> None:
        journal.add(db, self.incident, self.cause, journal.Line(self.time, self.author, "owner", self.owner))

    def audited(self) -> tuple[str, dict[str, Any]]:
        return "assign", {"incident": self.incident, "owner": self.owner}
