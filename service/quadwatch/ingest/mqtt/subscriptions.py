"""The subscriptions of one connection, each followed until it is answered."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from paho.mqtt.client import Client
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from quadwatch.domain.names import covers
from quadwatch.ingest.mqtt.client import V5
from quadwatch.ingest.mqtt.filters import Filters, identifier
from quadwatch.ingest.mqtt.neighbours import ANNOUNCEMENTS, USUAL_PREFIXES, state_filters
from quadwatch.ingest.mqtt.system_topics import SYSTEM_FILTERS


class Request(NamedTuple):
    filters: tuple[str, ...]
    is_needed: bool = False  # the gateway cannot work without it


class Subscriptions:
    def __init__(self, client: Client, avoided: Container[object]) -> None:
        self._client, self._avoided = client, avoided
        self.unanswered: dict[int | None, Request] = {}  # by packet id, oldest first
        self.refused: dict[str, str] = {}  # the reason, by needed filter
        self.has_answer = False
        self._filters, self._has_identifiers = Filters(()), False

    @property
    def are_made(self) -> bool:
        return not self.unanswered and not self.refused

    def make(self, filters: Filters, has_identifiers: bool, retained: Sequence[str]) -> None:
        """`retained` are filters whose retained messages are wanted again."""
        client, is_v5 = self._client, self._client.protocol == V5
        self._filters, self._has_identifiers, uncovered = filters, has_identifiers, self._uncovered
        self._ask(uncovered([f"{ANNOUNCEMENTS}+"]))  # first, so that they come before the neighbours' retained topics
        for one in filters.current:
            packet_id = self._subscribe(one, SubscribeOptions.RETAIN_SEND_IF_NEW_SUB)
            self.unanswered[packet_id] = Request((one,), is_needed=True)
        for one in filters.removed:
            if (request := Request((one,))) not in self._avoided:
                self.unanswered[client.unsubscribe(one)[1]] = request
        self.follow(state_filters(USUAL_PREFIXES))
        self._ask(uncovered(SYSTEM_FILTERS) if is_v5 else ())
        self._ask(retained if is_v5 else uncovered(retained))  # on 3.1.1 every subscription brings them again

    def follow(self, extras: Sequence[str]) -> None:
        self._ask(self._uncovered(extras))

    def _uncovered(self, extras: Sequence[str]) -> list[str]:
        return [extra for extra in extras if not any(covers(one, extra) for one in self._filters.current)]

    def ask_retained(self, topic_filter: str) -> None:
        """Have the broker send again what it retains there. The subscriptions stay as they are."""
        if topic_filter in self._filters.current:
            self._subscribe(topic_filter, SubscribeOptions.RETAIN_SEND_ON_SUBSCRIBE)
        elif any(covers(one, topic_filter) for one in self._filters.current):
            self._client.subscribe(topic_filter, 0)
            self._client.unsubscribe(topic_filter)

    def _subscribe(self, topic_filter: str, retain_handling: int) -> int | None:
        if self._client.protocol != V5:
            return self._client.subscribe(topic_filter, 1)[1]
        properties = Properties(PacketTypes.SUBSCRIBE)  # type: ignore[no-untyped-call]
        if self._filters.overlap and self._has_identifiers:
            properties.SubscriptionIdentifier = identifier(topic_filter)
        options = SubscribeOptions(1, noLocal=True, retainHandling=retain_handling)
        return self._client.subscribe(topic_filter, options=options, properties=properties)[1]

    def answer(self, packet_id: int, reasons: Sequence[ReasonCode]) -> None:
        self.has_answer = True
        if (request := self.unanswered.pop(packet_id, None)) and request.is_needed and reasons[0].is_failure:
            self.refused[request.filters[0]] = str(reasons[0])

    def _ask(self, extras: Sequence[str]) -> None:
        if extras and (request := Request(tuple(extras))) not in self._avoided:
            self.unanswered[self._client.subscribe([(one, 0) for one in extras])[1]] = request
