"""Queues what opens, updates and ends an alert. At a receiver that joins by fingerprint, that alert may be shared.

The first ending would close it for both gateways. So each holds its own back while another still sees the trouble,
and sends it when that one is done or gone. It is held and not dropped, since both mostly end at the same moment.
"""

from collections.abc import Callable, Iterable

from msgspec import json

from quadwatch.domain.incidents import Incident
from quadwatch.domain.rows import Risk
from quadwatch.operations.notify.deliveries import queue
from quadwatch.operations.notify.notification_log import Occasion
from quadwatch.operations.notify.receiver import Receiver
from quadwatch.store.database import Database, transaction

SeenElsewhere = Callable[[str, Risk], bool]  # whether another gateway has that fingerprint open, at that risk or more
_decode = json.Decoder(Occasion).decode


class SharedAlerts:
    def __init__(self, db: Database, receivers: Iterable[Receiver], is_seen_elsewhere: SeenElsewhere) -> None:
        self._db, self._is_seen_elsewhere = db, is_seen_elsewhere
        self._receivers = {each.queue: each for each in receivers}

    def fire(self, receiver: Receiver, incident: Incident, payload: bytes | None, occasion: Occasion) -> None:
        """An earlier incident's ending goes first: a trouble that comes anew must not hide in an answered alert."""
        if payload:
            self._release(incident.fingerprint, receiver.queue, unless_of=incident.id)
            queue(self._db, receiver, payload, [occasion])

    def end(self, receiver: Receiver, incident: Incident, payload: bytes | None, occasion: Occasion) -> None:
        if payload and receiver.joins_alerts and self._is_seen_elsewhere(incident.fingerprint, incident.risk):
            columns = incident.fingerprint, receiver.queue, incident.risk, payload, json.encode(occasion)
            self._db.execute("INSERT OR REPLACE INTO held_endings VALUES (?, ?, ?, ?, ?)", columns)
        else:
            queue(self._db, receiver, payload, [occasion])

    def release_what_is_over(self) -> None:
        held = self._db.execute("SELECT fingerprint, queue, risk FROM held_endings").fetchall()
        if over := [
            (fingerprint, name) for fingerprint, name, risk in held if not self._is_seen_elsewhere(fingerprint, risk)
        ]:
            with transaction(self._db):
                for fingerprint, name in over:
                    self._release(fingerprint, name)

    def _release(self, fingerprint: str, name: str, unless_of: str | None = None) -> None:
        where, key = "FROM held_endings WHERE fingerprint = ? AND queue = ?", (fingerprint, name)
        for payload, stored in self._db.execute(f"SELECT payload, occasion {where}", key).fetchall():
            self._db.execute(f"DELETE {where}", key)
            if (occasion := _decode(stored)).incident != unless_of and name in self._receivers:
                queue(self._db, self._receivers[name], payload, [occasion])
