"""Where brokers tell of themselves. These messages are not traffic, and the gateway works without them.

They are subscribed to at QoS 0, so that they take no room in the queue that waits for an absent gateway.

RabbitMQ and NATS let any client publish there, and nothing that a broker publishes proves which one it is. So when
the first such message comes, the gateway tries to publish there itself, and believes only a broker that refuses.
"""

import logging
import time
from math import inf

from quadwatch.ingest.mqtt.outgoing import Outgoing, Sending
from quadwatch.ingest.mqtt.refusals import NOT_AUTHORIZED
from quadwatch.ingest.mqtt.wire import Packet

log = logging.getLogger(__name__)

SYSTEM = b"$SYS/"
MOSQUITTO_LOG = "$SYS/broker/log/#"
MOSQUITTO_COUNTERS = (
    "$SYS/broker/uptime",
    "$SYS/broker/clients/connected",
    "$SYS/broker/load/connections/1min",
    "$SYS/broker/load/sockets/1min",
    "$SYS/broker/publish/messages/dropped",
)
EMQX_CLIENTS = ("$SYS/brokers/+/clients/+/connected", "$SYS/brokers/+/clients/+/disconnected")
SYSTEM_FILTERS = (MOSQUITTO_LOG, *MOSQUITTO_COUNTERS, *EMQX_CLIENTS)
PROBE = "$SYS/quadwatch/probe"
REFUSALS = (NOT_AUTHORIZED, "Topic name invalid")
MAX_HELD = 10_000  # messages that wait for the broker's answer
ASK_AGAIN_AFTER = 3600.0  # seconds, if it was not a refusal


class SystemTopics:
    def __init__(self) -> None:
        self._asked_at = -inf
        self.begin()

    def begin(self) -> None:
        """At each connection, since another broker may have taken the address."""
        self._is_protected, self._is_asking = False, False
        self._held: list[Packet] = []

    @property
    def has_released(self) -> bool:
        return self._is_protected and bool(self._held)

    def screen(self, packets: list[Packet], outgoing: Outgoing | None) -> list[Packet]:
        """Leaves out those that cannot be believed. `outgoing` is None if the broker could not say that it refuses."""
        if self._is_protected:
            held, self._held = self._held, []
            return held + packets if held else packets
        if not (system := [packet for packet in packets if packet[2].startswith(SYSTEM)]):
            return packets
        if outgoing and time.monotonic() >= self._asked_at + ASK_AGAIN_AFTER:
            self._asked_at, self._is_asking = time.monotonic(), True
            outgoing.add(Sending(PROBE, b"", retain=False))
        if self._is_asking:
            self._held += system[: MAX_HELD - len(self._held)]
        return [packet for packet in packets if not packet[2].startswith(SYSTEM)]

    def answer(self, reason: str) -> None:
        self._is_protected, self._is_asking = reason in REFUSALS, False
        if self._is_protected:
            self._asked_at = -inf
        else:
            self._held = []
            log.warning("The broker lets clients publish below $SYS, so what comes from there is not believed.")
