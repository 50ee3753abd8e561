"""Topics whose messages have tripped a bug. Finding one costs seconds, so its like is set apart for a while.

At first they are still stored, and judged by hard limits alone. Only if that fails too are they rejected.
"""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from quadwatch.domain.rows import Message, Rejection
from quadwatch.domain.times import MINUTE
from quadwatch.ingest.decoders.secrets import masked_topic
from quadwatch.runtime.committer import Item

LASTS = 10 * MINUTE
DETAIL = "a message on this topic caused an error in the gateway; its log has the details"


class Quarantine:
    def __init__(self) -> None:
        self._topics: dict[str, tuple[float, bool]] = {}  # until when, and whether they are rejected

    def add(self, culprits: Iterable[Message], now: float) -> None:
        self._topics |= {message.topic: (now + LASTS, message.limits_only) for message in culprits}

    def screen(self, items: Sequence[Item], now: float) -> list[Item]:
        self._topics = {topic: term for topic, term in self._topics.items() if term[0] > now}
        return list(map(self._screened, items) if self._topics else items)

    def _screened(self, item: Item) -> Item:
        if not isinstance(item, Message) or item.topic not in self._topics:
            return item
        if self._topics[item.topic][1]:
            return Rejection(item.received, masked_topic(item.topic), "internal_error", DETAIL, "")
        return replace(item, limits_only=True)
