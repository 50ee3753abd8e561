"""Turns descriptions into claims. It decodes a made-up message, so the names are those that real ones will get."""

from collections.abc import Callable, Iterator

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from quadwatch.domain.events import Entry
from quadwatch.domain.meanings import Claim
from quadwatch.ingest.decoders.descriptions import Availability, Description, Path
from quadwatch.ingest.decoders.memory import Memory
from quadwatch.ingest.decoders.payload import Payload
from quadwatch.ingest.decoders.values import from_json, from_text

_READING = 0.5  # too small to be taken for a secret


class Will(Struct, array_like=True):
    """What an announced availability topic means."""

    device: str | None  # None where several share it: it is then their bridge's, and says little of each
    path: list[str | int]
    online: str
    offline: str

    def says_online(self, payload: Payload) -> bool | None:
        node: object = payload.json if self.path else payload.text
        for step in self.path:
            node = node.get(step) if isinstance(node, dict) else None
        value, online = from_json(node), from_text(self.online)
        return value == online if value is not None and value in (online, from_text(self.offline)) else None


class Discovery:
    def __init__(self, try_out: Callable[[str, bytes], list[Entry]], memory: Memory) -> None:
        self._try_out, self._memory = try_out, memory

    def claims(self, descriptions: list[Description]) -> Iterator[tuple[Claim, str]]:
        """Each with the topic of its readings."""
        for each in descriptions:
            if not (series := self._series(each.topic, each.path)):
                continue
            claim = replace(each.claim, device=series[0], attribute=None if each.claim.attribute is None else series[1])
            if each.old_topic and (old := self._series(each.old_topic, each.path)) and old[0] != claim.device:
                claim = replace(claim, renamed_from=old[0])
            yield claim, each.topic

    def remember(self, announced: Availability) -> None:
        series = self._series(announced.state_topic, announced.state_path)
        if not series or announced.topic.partition("/")[0] != announced.state_topic.partition("/")[0]:
            return  # or anyone could tie a device's life to a stranger's topic
        key = f"will {announced.topic}"
        known = self._memory.get(key, Will)
        device = series[0] if known is None or known.device == series[0] else None
        if (will := Will(device, list(announced.path), announced.online, announced.offline)) != known:
            self._memory.put(key, will)

    def will(self, topic: str) -> Will | None:
        return self._memory.get(f"will {topic}", Will)

    def _series(self, topic: str, path: Path) -> tuple[str, str] | None:
        for entry in self._try_out(topic, _payload_with(path)):
            for row in entry.rows:
                if row.value == _READING:
                    return entry.device, row.attribute
        return None


def _payload_with(path: Path) -> bytes:
    node: object = _READING
    for step in reversed(path):
        node = {step: node} if isinstance(step, str) else [*[None] * step, node]
    return msgspec.json.encode(node)
