"""Takes the outbox to the broker. A payload stays there until the broker has confirmed it."""

import time
from typing import Any

from msgspec import DecodeError, json

from quadwatch.ingest.mqtt.connection import Connection
from quadwatch.store import outbox
from quadwatch.store.database import Database, transaction

FLUSH_TIME = 2.0
DETAILS = ("conditions", "evidence", "devices")  # an alert's lists


def shortened(payload: bytes, most_bytes: int) -> bytes:
    """An alert that is too large for the broker loses the ends of its lists, and says so."""
    if len(payload) <= most_bytes:
        return payload
    try:
        alert = json.decode(payload, type=dict[str, Any])
    except DecodeError:
        return payload
    alert["shortened"] = True
    while len(payload) > most_bytes and (lists := [name for name in DETAILS if alert.get(name)]):
        longest = max(lists, key=lambda name: len(json.encode(alert[name])))
        alert[longest] = alert[longest][: len(alert[longest]) // 2]
        payload = json.encode(alert)
    return payload


class OutboxPublisher:
    def __init__(self, db: Database, connection: Connection, prefix: str) -> None:
        self._db, self._connection, self._prefix = db, connection, prefix
        self._sent_up_to = self._round = 0

    def deliver(self) -> None:
        connection = self._connection
        if connection.rounds != self._round:  # send again all that is not confirmed
            self._sent_up_to, self._round = 0, connection.rounds
        if connection.room > 0:
            for queued in outbox.waiting(self._db, outbox.MQTT, self._sent_up_to, connection.room):
                if queued.id not in connection.delivered:
                    topic = f"{self._prefix}/{queued.topic}"
                    payload = shortened(queued.payload, connection.limits.payload_bytes(topic))
                    connection.publish(topic, payload, bool(queued.retain), queued.id)
                self._sent_up_to = queued.id
        if connection.delivered:
            with transaction(self._db):
                outbox.remove(self._db, connection.delivered)
            connection.delivered.clear()

    def flush(self) -> None:
        """At a stop. Messages that come meanwhile are not acknowledged, so the broker keeps them."""
        deadline = time.monotonic() + FLUSH_TIME
        self.deliver()
        while self._connection.is_sending and time.monotonic() < deadline:
            self._connection.receive(0.05)
            self.deliver()
