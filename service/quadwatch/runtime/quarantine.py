"""Topics whose messages broke the pipeline. Finding one costs seconds, so its like is refused for a while."""

from collections.abc import Iterable, Sequence

from quadwatch.domain.events import Event
from quadwatch.domain.rows import Message, Rejection
from quadwatch.domain.times import MINUTE

LASTS = 10 * MINUTE
DETAIL = "a message on this topic caused an error in the gateway; its log has the details"


class Quarantine:
    def __init__(self) -> None:
        self._until: dict[str, float] = {}

    def add(self, topics: Iterable[str], now: float) -> None:
        self._until |= dict.fromkeys(topics, now + LASTS)

    def screen(self, items: Sequence[Message | Rejection | Event], now: float) -> list[Message | Rejection | Event]:
        self._until = {topic: until for topic, until in self._until.items() if until > now}
        if not self._until:
            return list(items)
        return [
            Rejection(item.received, item.topic, "internal_error", DETAIL, "")
            if isinstance(item, Message) and item.topic in self._until
            else item
            for item in items
        ]
