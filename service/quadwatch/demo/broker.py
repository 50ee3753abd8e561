"""A small MQTT 3.1.1 broker inside this process, on loopback. It keeps nothing, so it suits only the demo."""

import asyncio
import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from amqtt.broker import Broker
from amqtt.session import Session
from anyio.from_thread import start_blocking_portal

HOST = "127.0.0.1"


class _Broker(Broker):  # type: ignore[misc]
    async def _publish_retained_messages_for_subscription(
        self, subscription: tuple[str, int], session: Session
    ) -> None:
        """amqtt 0.12 sends a new client the retained messages of everyone's subscriptions.

        `mosquitto_pub` leaves without reading them, which resets the connection and loses what it published.
        """
        if any(subscriber is session for subscriber, _ in self._subscriptions.get(subscription[0], ())):
            await super()._publish_retained_messages_for_subscription(subscription, session)


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Yields the broker's URL."""
    logging.getLogger("amqtt").setLevel(logging.CRITICAL)  # it warns of every client that tries MQTT 5 or just leaves
    with socket.create_server((HOST, 0)) as probe:
        address = f"{HOST}:{probe.getsockname()[1]}"
    with start_blocking_portal() as portal:
        broker = portal.call(_start, address)
        try:
            yield f"mqtt://{address}"
        finally:
            portal.call(_stop, broker)


async def _start(address: str) -> Broker:
    broker = _Broker(
        {
            "listeners": {"default": {"type": "tcp", "bind": address}},
            "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
        }
    )
    await broker.start()
    return broker


async def _stop(broker: Broker) -> None:
    # A client that is still connected must not hold up the exit.
    await asyncio.wait([asyncio.create_task(broker.shutdown())], timeout=3)
