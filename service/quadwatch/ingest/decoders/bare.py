"""The short way for a topic that carries one bare number, or one on and off.

The families decode its first message. A later one of the same sort can differ only in its value.
"""

import msgspec
from msgspec import Struct

from quadwatch.domain.events import Entry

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
    def learned(cls, data: bytes, entries: list[Entry]) -> "Bare | None":
        if len(entries) != 1 or len(entries[0].rows) != 1:
            return None
        entry, row = entries[0], entries[0].rows[0]
        bare = cls(entry.device, entry.zone, entry.family, row.attribute, row.message, type(row.value) is bool)
        return bare if bare.value(data) == row.value and not (row.principal or entry.sent_as) else None

    def value(self, data: bytes) -> bool | int | float | None:
        """None leaves the message to the families."""
        if len(data) > LONGEST:
            return None
        if self.is_switch:
            return _SWITCH.get(data)
        try:
            number: int | float = _number(data)
        except ValueError:
            return None
        return number if -LARGEST <= number <= LARGEST else None
