"""Moves letters from the outbox to the HTTP receivers."""

import time
from collections.abc import Iterable

from quadwatch.domain.findings import Publication
from quadwatch.metrics.core import Metrics
from quadwatch.notify.courier import Courier
from quadwatch.notify.receiver import Receiver
from quadwatch.store import notices, outbox
from quadwatch.store.database import Database, transaction

MOST_WAITING = 10_000  # for each receiver; the oldest give way


class Deliveries:
    def __init__(self, receivers: Iterable[Receiver], metrics: Metrics) -> None:
        self.couriers = [Courier(receiver) for receiver in receivers]
        self.waiting = {courier.receiver.name: 0 for courier in self.couriers}
        self._reminded: dict[str, float] = {}
        self._results = metrics.counter("notifications", "Attempts to notify a receiver.", "receiver", "result")
        self._waiting = metrics.gauge("notifications_waiting", "Alerts that a receiver has yet to take.", "receiver")
        for name in self.waiting:
            for result in ("delivered", "failed", "dropped"):
                self._results.labels(name, result)

    def queue(self, db: Database, receiver: Receiver, letter: bytes | None, key: str | None = None) -> None:
        if letter:
            outbox.put(db, receiver.name, Publication("", letter), key)

    def poll(self, db: Database) -> None:
        for courier in self.couriers:
            self.settle(db, courier)
            if courier.is_free:
                self._dispatch(db, courier)

    def settle(self, db: Database, courier: Courier) -> None:
        name, done = courier.receiver.name, []
        for letter_id, result in courier.results():
            self._results.labels(name, result).inc()
            if letter_id is not None and result != "failed":
                done.append(letter_id)
        excess = max(notices.letters_waiting(db, name) - len(done) - MOST_WAITING, 0)
        if done or excess:
            with transaction(db):
                outbox.remove(db, done)
                outbox.remove(db, [letter.id for letter in outbox.waiting(db, name, most=excess)])
            self._results.labels(name, "dropped").inc(excess)
        self.waiting[name] = notices.letters_waiting(db, name)
        self._waiting.labels(name).set(self.waiting[name])

    def _dispatch(self, db: Database, courier: Courier) -> None:
        receiver, now = courier.receiver, time.monotonic()
        letters = outbox.waiting(db, receiver.name)
        is_due = receiver.resend_every and now >= self._reminded.get(receiver.name, 0.0)
        if letters:
            courier.carry([(letter.id, letter.payload) for letter in letters])
        elif is_due:  # never ahead of a letter, which could then undo it
            self._reminded[receiver.name] = now + (receiver.resend_every or 0)
            courier.carry((None, letter) for letter in receiver.reminders(notices.firing(db)))
