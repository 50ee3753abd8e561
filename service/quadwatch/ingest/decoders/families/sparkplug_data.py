"""The fast path for Sparkplug's data messages, while they hold only numbers and switches of ordinary names."""

from collections.abc import Callable
from datetime import tzinfo

from msgspec import Struct

from quadwatch.domain.events import Entry
from quadwatch.domain.rows import Row
from quadwatch.ingest.decoders.families import sparkplug
from quadwatch.ingest.decoders.families.sparkplug_schema import parse
from quadwatch.ingest.decoders.flat import LARGEST_PAYLOAD
from quadwatch.ingest.decoders.limits import LARGEST_FLOAT, LONGEST_NAME
from quadwatch.ingest.decoders.memory import Memory
from quadwatch.ingest.decoders.payload import Payload
from quadwatch.ingest.decoders.stamps import device_time

MAX_NAMES = 65_536
_PLAIN_FIELDS = sparkplug.VALUE_FIELDS - {"string_value"}


class OrdinaryNames(dict[bytes | str, str]):
    """A metric's name by how it was sent or born. It is empty where the family or the decoder must look closer."""

    def __init__(self, is_ordinary: Callable[[str], bool]) -> None:
        self._is_ordinary = is_ordinary

    def __missing__(self, sent: bytes | str) -> str:
        name = sent.decode(errors="replace") if isinstance(sent, bytes) else sent
        if len(name) > LONGEST_NAME:
            return ""
        if len(self) >= MAX_NAMES:
            self.clear()
        return self.setdefault(sent, name if sparkplug.is_reading(name) and self._is_ordinary(name) else "")


class SparkplugData(Struct, gc=False):
    device: str
    zone: str
    family: str
    birth: sparkplug.Birth
    remembered: list[tuple[str, bytes | None]]  # the births of the node and the device, as they are stored
    memory: Memory
    names: OrdinaryNames
    tz: tzinfo

    @classmethod
    def learned(cls, payload: Payload, entry: Entry, names: OrdinaryNames) -> "SparkplugData | None":
        _, group, kind, node, *_ = payload.levels
        if not kind.endswith("DATA") or payload.kind != "data":
            return None
        device, memory = "/".join([group, *payload.levels[3:]]), payload.memory
        keys = dict.fromkeys(map(sparkplug.birth_key, (f"{group}/{node}", device)))
        birth, remembered = sparkplug.birth_of(memory, f"{group}/{node}", device), [(k, memory.use(k)) for k in keys]
        return cls(entry.device, entry.zone, entry.family, birth, remembered, memory, names, payload.tz)

    def rows(self, data: bytes, received: float) -> list[Row] | None:
        """None leaves the message to the family."""
        for key, stored in self.remembered:
            if self.memory.use(key) != stored:
                return None
        if len(data) > LARGEST_PAYLOAD:
            return None
        message, birth, names, rows = parse(data), self.birth, self.names, []
        time = ((sent_at := message.timestamp) and device_time(sent_at, received, self.tz)) or received
        for metric in message.metrics[:]:
            name = names[metric.name or (metric.HasField("alias") and birth.names.get(metric.alias)) or ""]
            field = metric.WhichOneof("value")
            if not name or field not in _PLAIN_FIELDS or metric.is_null or metric.HasField("properties"):
                return None
            value = sparkplug.value_of(metric, field, metric.datatype or birth.types.get(name, 0))
            if value is None or not -LARGEST_FLOAT <= value <= LARGEST_FLOAT:
                return None
            own_time = (stamp := metric.timestamp) and stamp != sent_at and device_time(stamp, received, self.tz)
            rows.append(Row(own_time or time, name, value))
        return rows
