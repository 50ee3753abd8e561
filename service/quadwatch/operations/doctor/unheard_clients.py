"""Tells a quiet site from one whose devices connect and are not heard, by Mosquitto's counters."""

from contextlib import suppress

from quadwatch.domain.errors import QuadwatchError
from quadwatch.ingest.mqtt.probe import Probe
from quadwatch.settings.broker import BrokerSettings

CONNECTED, PUBLISHED = "$SYS/broker/clients/connected", "$SYS/broker/load/publish/received/1min"
OWN_CLIENTS = 2  # the doctor and a gateway
LEAST_PUBLISHED = 5.0  # messages a minute; a gateway's own are fewer
ANSWER_TIME = 1.0  # seconds


def unheard_clients(settings: BrokerSettings) -> str | None:
    """In words. On a connection of its own, since some brokers hang up on a subscription to $SYS."""
    with suppress(QuadwatchError, ValueError), Probe(settings) as probe:
        probe.subscribe([CONNECTED, PUBLISHED])
        probe.wait(lambda: {CONNECTED, PUBLISHED} <= probe.counters.keys(), ANSWER_TIME)
        clients, published = (float(probe.counters.get(each, 0)) for each in (CONNECTED, PUBLISHED))
        if clients > OWN_CLIENTS or published >= LEAST_PUBLISHED:
            return f"the broker has {clients:.0f} clients connected and takes {published:.0f} messages a minute"
    return None
