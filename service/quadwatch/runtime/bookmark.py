"""How far a replay has come. It is stored with each batch, so that an interrupted replay can be run again."""

from collections.abc import Sequence
from zlib import crc32

from msgspec import Struct, json

from quadwatch.store.database import REPLAYED, Database, fact, set_fact

_FACT = "replay_bookmark"
_encode = json.Encoder().encode_lines


class Bookmark(Struct):
    log_start: int  # the log's end, and the pipeline's time, before the replay
    since: float
    items: int = 0
    checksum: int = 0  # of those items, however they were cut into batches

    @classmethod
    def left_in(cls, db: Database) -> "Bookmark | None":
        """Once a live gateway has taken the folder over, its clock is past the rest of the recording."""
        stored = fact(db, _FACT)
        return json.decode(stored, type=cls) if stored and fact(db, REPLAYED) == "yes" else None

    def advance(self, items: Sequence[object]) -> None:
        self.items, self.checksum = self.items + len(items), crc32(_encode(items), self.checksum)

    def save(self, db: Database) -> None:
        set_fact(db, _FACT, json.encode(self).decode())

    @staticmethod
    def remove(db: Database) -> None:
        set_fact(db, _FACT, "")
