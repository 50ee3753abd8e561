"""What a stretch of traffic holds: devices, families, attributes, rates and rejections."""

from collections import Counter
from dataclasses import dataclass, field

from quadwatch.domain.events import Described, Event
from quadwatch.domain.rows import Message, Rejection
from quadwatch.ingest.decoders.decoder import Decoder

MAX_DEVICES, MAX_ATTRIBUTES, MAX_TOPICS = 50_000, 200, 1_000
# A topic that only this family has, below its base topic.
_TELLTALES = {"/bridge/state": "zigbee2mqtt", "/bridge/info": "zigbee2mqtt", "/bridge/devices": "zigbee2mqtt"}


@dataclass
class Seen:
    zone: str
    messages: int = 0
    retained: int = 0
    families: set[str] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)


class Survey:
    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self.messages = self.unlisted = 0
        self.devices: dict[str, Seen] = {}
        self.reasons: Counter[str] = Counter()
        self.rejected: Counter[tuple[str, str]] = Counter()  # by topic and reason
        self.details: dict[tuple[str, str], str] = {}
        self.renamed: dict[str, str] = {}  # families, by a base topic that is not their usual one

    def add(self, message: Message) -> list[Event]:
        """Gives what the message would bring to a gateway's pipeline."""
        if not self._decoder.is_traffic(message.topic):
            return []
        self.messages += 1
        decoded = self._decoder.decode(message)
        self._decoder.changes.clear()
        claims = self._decoder.claims
        events: list[Event] = [Described(message.received, claims.copy())] if claims else []
        claims.clear()
        if isinstance(decoded, Rejection):
            self._reject(decoded)
            return events
        for entry in decoded:
            if entry.device not in self.devices and len(self.devices) >= MAX_DEVICES:
                self.unlisted += 1
                continue
            events.append(entry)
            seen = self.devices.setdefault(entry.device, Seen(entry.zone))
            seen.messages += not entry.retain
            seen.retained += entry.retain
            seen.families.add(entry.family)
            if len(seen.attributes) < MAX_ATTRIBUTES:
                seen.attributes.update(row.attribute for row in entry.rows)
            if entry.family in ("scalar", "json"):
                self._look_for_base(message.topic)
        return events

    def _reject(self, rejection: Rejection) -> None:
        self.reasons[rejection.reason] += 1
        key = rejection.topic, rejection.reason
        if key in self.rejected or len(self.rejected) < MAX_TOPICS:
            self.rejected[key] += 1
            self.details[key] = rejection.detail

    def _look_for_base(self, topic: str) -> None:
        for ending, family in _TELLTALES.items():
            if topic.endswith(ending) and len(self.renamed) < MAX_TOPICS:
                self.renamed[topic.removesuffix(ending)] = family
