"""Topic filters that give each message once."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from zlib import crc32

from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from quadwatch.domain.names import covers


def overlap(one: str, other: str) -> bool:
    ones, others = one.split("/"), other.split("/")
    for a, b in zip(ones, others, strict=False):
        if "#" in (a, b):
            return True
        if a != b and "+" not in (a, b):
            return False
    return ones[len(others) :] + others[len(ones) :] in ([], ["#"])


def identifier(topic_filter: str) -> int:
    """The same at every start, since queued messages carry it."""
    return crc32(topic_filter.encode()) % 0xFFFFFFF + 1


class Filters:
    def __init__(self, wanted: Iterable[str], earlier: Sequence[str] = ()) -> None:
        """`earlier` are the filters that the broker's session may still hold."""
        unique = list(dict.fromkeys(wanted))
        needed = [one for one in unique if not any(other != one and covers(other, one) for other in unique)]
        # Earlier filters come first: only they can have brought what is already queued.
        self.current = [one for one in earlier if one in needed] + [one for one in needed if one not in earlier]
        self.removed = [one for one in earlier if one not in needed]
        self.overlap = any(overlap(*pair) for pair in combinations(needed, 2))

    def is_copy(self, topic: str, properties: bytes) -> bool:
        """MQTT 5 sends a message once for each filter that it matches. The first filter's is the one to keep."""
        matching = [identifier(one) for one in self.current if covers(one, topic)]
        if len(matching) < 2 or len(properties) < 2:
            return False
        parsed = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
        try:
            parsed.unpack(properties)  # type: ignore[no-untyped-call]
        except Exception:  # the publisher wrote most of them
            return False
        brought_by = set(getattr(parsed, "SubscriptionIdentifier", ()))
        return bool(brought_by) and brought_by <= set(matching[1:])
