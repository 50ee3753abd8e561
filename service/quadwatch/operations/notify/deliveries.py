"""Moves payloads from the outbox to the HTTP receivers."""

import time
from collections.abc import Iterable

from quadwatch.domain.findings import Publication
from quadwatch.metrics import Metrics
from quadwatch.operations.notify import notices
from quadwatch.operations.notify.receiver import Receiver
from quadwatch.operations.notify.sender import Sender
from quadwatch.store import outbox
from quadwatch.store.database import Database, transaction

MAX_WAITING = 10_000  # for each receiver; the oldest give way


class Deliveries:
    def __init__(self, receivers: Iterable[Receiver], metrics: Metrics) -> None:
        self.senders = [Sender(receiver) for receiver in receivers]
        self.waiting = {sender.receiver.name: 0 for sender in self.senders}
        self._reminded: dict[str, float] = {}
        self._results = metrics.counter("notifications", "Attempts to notify a receiver.", "receiver", "result")
        self._waiting = metrics.gauge("notifications_waiting", "Alerts that a receiver has yet to take.", "receiver")
        for name in self.waiting:
            for result in ("delivered", "failed", "dropped"):
                self._results.labels(name, result)

    def queue(self, db: Database, receiver: Receiver, payload: bytes | None, key: str | None = None) -> None:
        if payload:
            outbox.put(db, receiver.name, Publication("", payload), key)

    def poll(self, db: Database) -> None:
        for sender in self.senders:
            self.settle(db, sender)
            if sender.is_free:
                self._dispatch(db, sender)

    def settle(self, db: Database, sender: Sender) -> None:
        name, done = sender.receiver.name, []
        for outbox_id, result in sender.results():
            self._results.labels(name, result).inc()
            if outbox_id is not None and result != "failed":
                done.append(outbox_id)
        excess = max(notices.count_waiting(db, name) - len(done) - MAX_WAITING, 0)
        if done or excess:
            with transaction(db):
                outbox.remove(db, done)
                outbox.remove(db, [queued.id for queued in outbox.waiting(db, name, most=excess)])
            self._results.labels(name, "dropped").inc(excess)
        self.waiting[name] = notices.count_waiting(db, name)
        self._waiting.labels(name).set(self.waiting[name])

    def _dispatch(self, db: Database, sender: Sender) -> None:
        receiver, now = sender.receiver, time.monotonic()
        payloads = outbox.waiting(db, receiver.name)
        is_due = receiver.resend_every and now >= self._reminded.get(receiver.name, 0.0)
        if payloads:
            sender.send_in_order([(queued.id, queued.payload) for queued in payloads])
        elif is_due:  # never ahead of a payload, which could then undo it
            self._reminded[receiver.name] = now + (receiver.resend_every or 0)
            sender.send_in_order((None, payload) for payload in receiver.reminders(notices.firing(db)))
