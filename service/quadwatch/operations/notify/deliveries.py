"""Queues payloads for the receivers, and moves them from the outbox to their senders."""

import logging
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import json

from quadwatch.domain.findings import Publication
from quadwatch.metrics import Metrics
from quadwatch.operations.notify import channel, notices, notification_log
from quadwatch.operations.notify.notification_log import Occasion
from quadwatch.operations.notify.notifications import Notification
from quadwatch.operations.notify.receiver import Receiver
from quadwatch.operations.notify.receivers import Receivers
from quadwatch.operations.notify.sender import Sender
from quadwatch.settings.routes import DEFAULT
from quadwatch.store import outbox
from quadwatch.store.database import Database, transaction

log = logging.getLogger(__name__)

MAX_WAITING = 10_000  # for each receiver; the oldest give way


class ReceiverState(NamedTuple):
    name: str
    waiting: int
    problem: str | None


def queue(db: Database, receiver: Receiver, payload: bytes | None, occasions: Iterable[Occasion]) -> None:
    if payload:
        outbox_id = outbox.put(db, receiver.queue, Publication("", payload))
        for occasion in occasions:
            notification_log.add(db, occasion, receiver.name, outbox_id)


def post(db: Database, channels: Iterable[Receiver], notification: Notification, occasions: Sequence[Occasion]) -> None:
    for each in channels:
        queue(db, each, json.encode(notification), occasions)


class Deliveries:
    def __init__(self, metrics: Metrics) -> None:
        self.senders: list[Sender] = []
        self.waiting: dict[str, int] = {}
        self._heir: Receiver | None = None  # of the notifications for receivers that the settings no longer have
        self._reminded: dict[str, float] = {}
        self._results = metrics.counter("notifications", "Attempts to notify a receiver.", "receiver", "result")
        self._waiting = metrics.gauge("notifications_waiting", "Alerts that a receiver has yet to take.", "receiver")

    def use(self, receivers: Receivers) -> None:
        """A receiver that keeps its name keeps its sender, so nothing that is on its way is sent twice."""
        old, senders = {sender.receiver.name: sender for sender in self.senders}, []
        for receiver in receivers.all:
            senders.append(sender := old.pop(receiver.name, None) or Sender(receiver))
            sender.use(receiver)
            self._waiting.labels(receiver.name).set(self.waiting.setdefault(receiver.name, 0))
            for result in ("delivered", "failed", "dropped"):
                self._results.labels(receiver.name, result)
        for name in old:
            self._waiting.remove(name)
        self.senders, self._heir = senders, next(iter(receivers.named(DEFAULT)), None)

    def states(self) -> list[ReceiverState]:
        """For any thread."""
        return [ReceiverState(s.receiver.name, self.waiting[s.receiver.name], s.problem) for s in self.senders]

    def failing(self) -> dict[str, float]:
        """For how many seconds each receiver has taken nothing."""
        starts = ((sender.receiver.name, sender.failing_since) for sender in self.senders)
        return {name: time.monotonic() - since for name, since in starts if since is not None}

    def poll(self, db: Database) -> None:
        if self._heir:
            self._pass_on(db, self._heir)
            self._heir = None
        sizes = outbox.sizes(db) if self.senders else {}
        for sender in self.senders:
            self._settle(db, sender, sizes.get(sender.receiver.queue, 0))
            if sender.is_free:
                self._dispatch(db, sender)

    def _pass_on(self, db: Database, heir: Receiver) -> None:
        served = {sender.receiver.queue for sender in self.senders}
        for name, count in outbox.sizes(db).items():
            kind, _, receiver = name.partition(" ")
            if kind == channel.KIND and name not in served:
                log.warning("The receiver %s is gone. Its %d waiting messages go to %s.", receiver, count, heir.name)
                with transaction(db):
                    notification_log.readdress(db, name, heir.name)
                    outbox.move(db, name, heir.queue)

    def _settle(self, db: Database, sender: Sender, waiting: int) -> None:
        receiver = sender.receiver
        done: dict[str, list[int]] = {"delivered": [], "dropped": []}
        for outbox_id, result in sender.results():
            self._results.labels(receiver.name, result).inc()
            if outbox_id is not None and result in done:
                done[result].append(outbox_id)
        waiting = max(waiting - sum(map(len, done.values())), 0)
        if (excess := max(waiting - MAX_WAITING, 0)) or any(done.values()):
            with transaction(db):
                for outcome, ids in done.items():
                    _remove(db, ids, outcome)
                _remove(db, [queued.id for queued in outbox.waiting(db, receiver.queue, most=excess)], "dropped")
            self._results.labels(receiver.name, "dropped").inc(excess)
        self.waiting[receiver.name] = waiting - excess
        self._waiting.labels(receiver.name).set(waiting - excess)

    def _dispatch(self, db: Database, sender: Sender) -> None:
        receiver, now = sender.receiver, time.monotonic()
        payloads = outbox.waiting(db, receiver.queue)
        is_due = receiver.resend_every and now >= self._reminded.get(receiver.name, 0.0)
        if payloads:
            sender.send_in_order([(queued.id, queued.payload) for queued in payloads])
        elif is_due:  # never ahead of a payload, which could then undo it
            self._reminded[receiver.name] = now + (receiver.resend_every or 0)
            sender.send_in_order((None, payload) for payload in receiver.reminders(notices.firing(db)))


def _remove(db: Database, outbox_ids: list[int], result: str) -> None:
    outbox.remove(db, outbox_ids)
    notification_log.settle(db, outbox_ids, result, time.time())
