"""The fast path for a topic that carries one bare number, or one on and off.

The families decode its first message. A later one of the same sort can differ only in its value.
"""

import msgspec
from msgspec import Struct

from quadwatch.domain.events import Entry
from quadwatch.domain.rows import Row

LONGEST = 18  # bytes: too few for an integer beyond the limits
LARGEST = 1e18
_SWITCH = {b"ON": True, b"OFF": False, b"on": True, b"off": False, b"true": True, b"false": False}
_number = msgspec.json.Decoder(int | float).decode


class Bare(Struct, gc=False):
    """The one row that the topic gives, but for its time and value."""

    device: str
    zone: str
    family: str
    attribute: str
    kind: str
    is_switch: bool

    @classmethod
    def learned(cls, data: bytes, entry: Entry) -> "Bare | None":
        if len(entry.rows) != 1:
            return None
        row = entry.rows[0]
        bare = cls(entry.device, entry.zone, entry.family, row.attribute, row.message, type(row.value) is bool)
        return bare if bare.rows(data, entry.time) == entry.rows and not entry.sent_as else None

    def rows(self, data: bytes, received: float) -> list[Row] | None:
        """None leaves the message to the families."""
        if len(data) > LONGEST:
            return None
        try:
            value = _SWITCH[data] if self.is_switch else _number(data)
        except (KeyError, ValueError):
            return None
        return [Row(received, self.attribute, value, self.kind)] if -LARGEST <= value <= LARGEST else None
