"""Says so when a filter brings nothing: Mosquitto grants a subscription that its ACL then keeps silent."""

import logging
from collections.abc import Sequence

from quadwatch.domain.names import covers
from quadwatch.domain.rows import Message

log = logging.getLogger(__name__)

PATIENCE = 60.0


class Unheard:
    def __init__(self, filters: Sequence[str], now: float) -> None:
        self._filters, self._deadline = list(filters), now + PATIENCE

    def check(self, messages: list[Message], now: float) -> None:
        if not self._filters:
            return
        self._filters = [one for one in self._filters if not any(covers(one, m.topic) for m in messages)]
        if self._filters and now > self._deadline:
            log.warning(
                "Nothing has arrived on %s for %.0f s. If devices are publishing, check --topic and the broker's ACL: "
                "it may grant a subscription and still withhold every message.",
                *(", ".join(self._filters), PATIENCE),
            )
            self._filters = []
