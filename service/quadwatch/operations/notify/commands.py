from typing import Any

from msgspec import to_builtins

from quadwatch.operations.action import Action
from quadwatch.operations.notify import silences
from quadwatch.store.database import Database


class BeginSilence(Action, tag="silence"):
    silence: silences.Silence

    def record(self, db: Database) -> None:
        silences.add(db, self.silence, min(self.time, self.silence.starts_at))

    def audited(self) -> tuple[str, dict[str, Any]]:
        return "silence", {
            name: value for name, value in to_builtins(self.silence).items() if name not in ("author", "seen")
        }


class EndSilence(Action, tag="end_silence"):
    id: str

    def record(self, db: Database) -> None:
        silences.remove(db, self.id)
