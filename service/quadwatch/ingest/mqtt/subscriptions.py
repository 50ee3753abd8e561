"""The subscriptions of one connection, each followed until it is answered."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from paho.mqtt.client import Client
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from quadwatch.ingest.mqtt.client import V5
from quadwatch.ingest.mqtt.filters import Filters, covers, identifier
from quadwatch.ingest.mqtt.neighbours import ANNOUNCEMENTS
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

    @property
    def are_made(self) -> bool:
        return not self.unanswered and not self.refused

    def make(self, filters: Filters, has_identifiers: bool, retained: Sequence[str]) -> None:
        """`retained` are filters whose retained messages are wanted again."""
        client, is_v5 = self._client, self._client.protocol == V5

        def uncovered(extras: Sequence[str]) -> list[str]:
            return [extra for extra in extras if not any(covers(one, extra) for one in filters.current)]

        self._ask(uncovered([f"{ANNOUNCEMENTS}+"]))  # first, so that they come before the neighbours' retained topics
        for one in filters.current:
            if is_v5:
                properties = Properties(PacketTypes.SUBSCRIBE)  # type: ignore[no-untyped-call]
                if filters.overlap and has_identifiers:
                    properties.SubscriptionIdentifier = identifier(one)
                options = SubscribeOptions(1, noLocal=True, retainHandling=SubscribeOptions.RETAIN_SEND_IF_NEW_SUB)
                _, packet_id = client.subscribe(one, options=options, properties=properties)
            else:
                _, packet_id = client.subscribe(one, 1)
            self.unanswered[packet_id] = Request((one,), is_needed=True)
        for one in filters.removed:
            if (request := Request((one,))) not in self._avoided:
                self.unanswered[client.unsubscribe(one)[1]] = request
        self._ask(uncovered(SYSTEM_FILTERS) if is_v5 else ())
        self._ask(retained if is_v5 else uncovered(retained))  # on 3.1.1 every subscription brings them again

    def answer(self, packet_id: int, reasons: Sequence[ReasonCode]) -> None:
        self.has_answer = True
        if (request := self.unanswered.pop(packet_id, None)) and request.is_needed and reasons[0].is_failure:
            self.refused[request.filters[0]] = str(reasons[0])

    def _ask(self, extras: Sequence[str]) -> None:
        if extras and (request := Request(tuple(extras))) not in self._avoided:
            self.unanswered[self._client.subscribe([(one, 0) for one in extras])[1]] = request
