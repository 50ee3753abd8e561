"""Turns messages on $SYS into entries of the device `$SYS/broker`."""

import re
from hashlib import blake2b
from math import inf

from quadwatch.domain.broker import BROKER, CLIENTS, UPTIME, WAITING_SOCKETS, ClientEvent
from quadwatch.domain.events import Entry
from quadwatch.domain.rows import Message, Row
from quadwatch.domain.times import MINUTE
from quadwatch.ingest.decoders import secrets
from quadwatch.ingest.decoders.broker import emqx, mosquitto
from quadwatch.ingest.decoders.limits import LONGEST_NAME

COUNTERS = {
    "$SYS/broker/uptime": UPTIME,
    "$SYS/broker/clients/connected": CLIENTS,
    "$SYS/broker/load/connections/1min": "connections_per_minute",
    "$SYS/broker/load/sockets/1min": "sockets_per_minute",
    "$SYS/broker/publish/messages/dropped": "dropped_messages",
}
COUNTERS_EVERY = MINUTE
_NUMBER = re.compile(rb"(\d{1,15}(?:\.\d{1,6})?)(?: seconds)?")


class BrokerReports:
    def __init__(self) -> None:
        self._log = mosquitto.MosquittoLog()
        self._counters: dict[str, float] = {}
        self._counted_at = -inf

    def entries(self, message: Message) -> list[Entry]:
        topic, now, family, event = message.topic, message.received, "mosquitto", None
        if topic in COUNTERS:
            rows = self._count(COUNTERS[topic], message)
        else:
            if topic in mosquitto.LEVELS and not message.retain:
                event = self._log.read(message.payload, now)
            elif topic.startswith(emqx.PREFIX) and not message.retain:
                family, event = "emqx", emqx.read(topic, message.payload)
            rows = _storable(event).rows(now) if event else []
        return [Entry(now, BROKER, BROKER, BROKER, family, 0, rows, record=message.record)] if rows else []

    def _count(self, name: str, message: Message) -> list[Row]:
        """Mosquitto sends a counter only when it changes. The uptime always does, so it brings the others along."""
        if not (number := _NUMBER.fullmatch(message.payload)):
            return []
        now, value = message.received, float(number[1])
        has_restarted = name == UPTIME and value < self._counters.get(UPTIME, 0)
        self._counters[name] = value
        if name != UPTIME or message.retain or (now - self._counted_at < COUNTERS_EVERY and not has_restarted):
            return []
        self._counted_at, self._counters[WAITING_SOCKETS] = now, self._log.waiting_sockets(now)
        return [Row(now, name, value) for name, value in self._counters.items()]


def _storable(event: ClientEvent) -> ClientEvent:
    """Some services take a token for a login. Such a login, or any very long name, is replaced by its digest."""
    names = (name if len(name) <= LONGEST_NAME else _digest(name) for name in event[1:])
    event = ClientEvent(event.activity, *names)
    return event if secrets.storable(event.login) == event.login else event._replace(login=_digest(event.login))


def _digest(name: str) -> str:
    return f"digest:{blake2b(name.encode(errors='replace'), digest_size=8).hexdigest()}"
