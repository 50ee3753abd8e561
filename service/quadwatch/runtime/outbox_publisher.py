"""Takes the outbox to the broker. A payload stays there until the broker has confirmed it."""

import time

from quadwatch.ingest.mqtt.connection import Connection
from quadwatch.store import outbox
from quadwatch.store.database import Database, transaction

FLUSH_TIME = 2.0


class OutboxPublisher:
    def __init__(self, db: Database, connection: Connection, prefix: str) -> None:
        self._db, self._connection, self._prefix = db, connection, prefix
        self._sent_up_to = self._connects = 0

    def deliver(self) -> None:
        connection = self._connection
        if connection.connects != self._connects:  # send again all that is not confirmed
            self._sent_up_to, self._connects = 0, connection.connects
        if connection.room > 0:
            for queued in outbox.waiting(self._db, outbox.MQTT, self._sent_up_to, connection.room):
                if queued.id not in connection.delivered:
                    connection.publish(f"{self._prefix}/{queued.topic}", queued.payload, bool(queued.retain), queued.id)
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
