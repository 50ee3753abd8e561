"""Asks the broker again for retained messages, which may hold an alarm that began while the gateway was away."""

import time
from collections.abc import Iterable
from math import inf

from quadwatch.ingest.mqtt.connection import Connection

CAUGHT_UP_BELOW, LONGEST_WAIT = (
    100,
    30.0,
)  # messages in a batch; seconds. They must not crowd a backlog out of its queue
SETTLE_TIME = 1.0  # seconds after a topic's last change, so that no live message comes twice
MAX_WAITING = 1_000


class Recaller:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._filters: list[str] = []
        self._filters_by = inf
        self._topics: dict[str, float] = {}  # with when each is due, in that order
        self._has_asked_all, self._asked = False, set[str]()

    def begin(self, filters: Iterable[str]) -> None:
        """At each connection, with the filters whose retained messages it does not bring by itself."""
        self._filters, self._filters_by = list(filters), time.monotonic() + LONGEST_WAIT
        self._has_asked_all, self._asked = False, set()

    @property
    def has_asked(self) -> bool:
        """For the filters of `begin`."""
        return not self._filters

    def want(self, topics: Iterable[str]) -> None:
        for topic in topics:
            self._topics.pop(topic, None)
            if len(self._topics) < MAX_WAITING and not {"+", "#"} & set(topic):
                self._topics[topic] = time.monotonic() + SETTLE_TIME

    def is_answer(self, topic: str) -> bool:
        """For a retained message."""
        is_asked = topic in self._asked
        self._asked.discard(topic)
        return is_asked or self._has_asked_all

    def ask(self, batch_size: int) -> None:
        if not (self._filters or self._topics) or not self._connection.subscribed:
            return
        now = time.monotonic()
        if self._filters and (batch_size < CAUGHT_UP_BELOW or now >= self._filters_by):
            for each in self._filters:
                self._connection.ask_retained(each)
            self._filters, self._has_asked_all = [], True
        for topic in [topic for topic, due in self._topics.items() if due <= now]:
            del self._topics[topic]
            self._asked = self._asked if len(self._asked) < MAX_WAITING else set()
            self._asked.add(topic)
            self._connection.ask_retained(topic)
