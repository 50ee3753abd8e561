"""What is known of a device."""

from msgspec import Struct

from quadwatch.domain.times import DAY

READY_MESSAGES, READY_AGE = 500, 2 * DAY  # whichever comes first


class Device(Struct, array_like=True, gc=False):
    """The facts about a device that all detectors share. They describe the time before the current entry."""

    id: int
    name: str
    zone: str
    first_seen: float
    last_seen: float
    messages: int = 0
    series: dict[str, int] = {}  # attribute to index in the numeric bank, or -1 while it has had no number
    commanded: dict[str, int] = {}  # the same for commands, which must not pass for the device's own readings
    changed_at: float = 0.0  # when its name, zone or series last changed other than by a message

    def is_ready(self, now: float) -> bool:
        return self.messages >= READY_MESSAGES or (now - self.first_seen >= READY_AGE and self.messages >= 20)
