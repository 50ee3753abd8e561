"""What a broker says in its CONNACK that it will take. paho ignores these, and brokers hang up on what exceeds them."""

from dataclasses import dataclass
from typing import Self

from paho.mqtt.properties import Properties

PUBLISH_OVERHEAD = 10  # bytes at most: the fixed header, the topic's length, the packet id and empty properties


@dataclass(frozen=True)
class Limits:
    """The defaults are the standard's, and hold on MQTT 3.1.1."""

    window: int = 65_535  # publications that may wait for their acknowledgement
    qos: int = 1
    retains: bool = True
    packet_bytes: int = 2**28 - 1
    has_identifiers: bool = True  # of subscriptions
    keeps_sessions: bool = True
    keepalive: int = 0  # seconds; 0 leaves it to the client

    @classmethod
    def of(cls, connack: Properties | None) -> Self:
        return cls(
            window=getattr(connack, "ReceiveMaximum", cls.window),
            qos=min(getattr(connack, "MaximumQoS", cls.qos), cls.qos),
            retains=bool(getattr(connack, "RetainAvailable", True)),
            packet_bytes=getattr(connack, "MaximumPacketSize", cls.packet_bytes),
            has_identifiers=bool(getattr(connack, "SubscriptionIdentifierAvailable", True)),
            keeps_sessions=getattr(connack, "SessionExpiryInterval", None) != 0,
            keepalive=getattr(connack, "ServerKeepAlive", cls.keepalive),
        )

    def payload_bytes(self, topic: str) -> int:
        return self.packet_bytes - PUBLISH_OVERHEAD - len(topic.encode(errors="replace"))
