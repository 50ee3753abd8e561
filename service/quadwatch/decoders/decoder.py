"""Chooses the family for each message."""

from collections.abc import Callable

from quadwatch.decoders import secrets
from quadwatch.decoders.families import activity_row, feedback, plain_json, scalar
from quadwatch.decoders.payload import Payload, Readings
from quadwatch.domain.errors import Refused
from quadwatch.domain.events import Entry
from quadwatch.domain.names import parent
from quadwatch.domain.rows import Message, Rejection
from quadwatch.settings import Settings

# The first family that does not answer None has the message.
FAMILIES: dict[str, Callable[[Payload], Readings | None]] = {
    "feedback": feedback.decode,
    "scalar": scalar.decode,
    "activity-row": activity_row.decode,
    "json": plain_json.decode,
}
_JPEG = b"\xff\xd8\xff"


class Decoder:
    def __init__(self, settings: Settings, memory: dict[str, bytes] | None = None) -> None:
        self._zone = settings.zone
        self._not_traffic = ("$", f"{settings.prefix}/")
        self._memory = memory or {}
        self.changes: dict[str, bytes | None] = {}  # to the memory, for the caller to store and clear

    def is_traffic(self, topic: str) -> bool:
        return not topic.startswith(self._not_traffic)

    def decode(self, message: Message) -> list[Entry] | Rejection:
        try:
            return self._entries(message)
        except Refused as refusal:
            reason, detail = refusal.reason, str(refusal)
        except Exception as error:  # one family's bug must not stop the rest
            reason, detail = "decoder_error", type(error).__name__
        sample = secrets.sample(message.topic, message.payload)
        return Rejection(message.received, message.topic, reason, detail, sample, message.record)

    def _entries(self, message: Message) -> list[Entry]:
        if message.payload.startswith(_JPEG):
            return []
        payload = Payload(message, self._zone)
        for family, decode in FAMILIES.items():
            if (readings := decode(payload)) is not None:
                return [
                    Entry(
                        message.received,
                        message.topic,
                        device,
                        parent(device),
                        family,
                        len(message.payload),
                        kept,
                        message.retain,
                        False,
                        message.record,
                        message.receipt,
                    )
                    for device, rows in readings.items()
                    if (kept := [row for row in rows if not secrets.is_secret(row.attribute)])
                ]
        return []
