"""A pipeline and its notifier on a clock that the test moves. Nothing is sent: a test reads the outbox."""

import json
from contextlib import closing

from quadwatch.domain.commands import Acknowledge
from quadwatch.domain.events import Tick
from quadwatch.metrics import Metrics
from quadwatch.operations.notify.commands import BeginSilence, EndSilence
from quadwatch.operations.notify.deliveries import Deliveries
from quadwatch.operations.notify.notifier import Notifier
from quadwatch.operations.notify.silences import Silence
from quadwatch.operations.reports.enclosures import Enclosures
from quadwatch.runtime.engine import Engine
from quadwatch.settings import Settings
from quadwatch.store import incidents
from support.traffic import MONDAY, message

LIMITS = [
    {"attribute": "heat*", "max": 50},
    {"attribute": "damp", "max": 50, "risk": "medium"},
]
UNUSED = "json://127.0.0.1:9"


def receivers(*names):
    return {"notify": UNUSED, "receivers": dict.fromkeys(names, UNUSED)}


class Desk:
    """It starts at noon on a Monday."""

    def __init__(self, folder, monkeypatch):
        self.now, self.folder, self.engine = MONDAY + 12 * 3600, folder, None
        self.seen_elsewhere = set()  # the fingerprints that another gateway has open
        monkeypatch.setattr("quadwatch.operations.notify.notifier.time", self)
        monkeypatch.setattr(Deliveries, "_dispatch", lambda *_: None)

    def time(self):
        return self.now

    monotonic = time

    def settings(self, **settings):
        return Settings(**{"data_dir": self.folder, "timezone": "UTC", "hard_limits": LIMITS} | settings)

    def start(self, **settings):
        self.close()
        self.engine = Engine(self.settings(**settings))
        self.db = self.engine.db
        self.db.execute("PRAGMA synchronous = OFF")
        self.notifier = Notifier(self.db, self.engine.settings, Metrics(), self.handle, Enclosures, self._is_seen)
        self.engine.hooks.append(lambda db, output: self.notifier.record(db, output))
        self.notifier.poll(self.now)
        return self

    def _is_seen(self, fingerprint, _):
        return fingerprint in self.seen_elsewhere

    def close(self):
        if self.engine:
            with closing(self.engine):
                self.engine = None

    def handle(self, items):
        self.engine.commit(self.engine.process(items))

    def send(self, *items):
        self.handle(items)
        self.notifier.poll(self.now)

    def hear(self, device, **readings):
        self.send(message(self.now, device, readings))

    def wait(self, seconds, step=60):
        end = self.now + seconds
        while self.now < end:
            self.now = min(self.now + step, end)
            self.send(Tick(self.now))

    def open(self):
        return incidents.find(self.db, status="firing", limit=10_000)

    def acknowledge(self, incident, author="ada", **more):
        self.send(Acknowledge(self.now, author, incident.id, incident.risk, **more))

    def silence(self, name="s", **fields):
        whole = {"id": name, "author": "ada", "reason": "works", "starts_at": self.now, "ends_at": self.now + 86_400}
        self.send(BeginSilence(self.now, "ada", Silence(**whole | fields)))

    def end_silence(self, name="s"):
        self.send(EndSilence(self.now, "ada", name))

    def take(self, channel="%", topic="%"):
        """Empties that part of the outbox. Gives each message's channel or topic, and its payload."""
        where = "FROM outbox WHERE channel LIKE ? AND topic LIKE ?"
        found = self.db.execute(f"SELECT channel, topic, payload {where} ORDER BY id", (channel, topic)).fetchall()
        self.db.execute(f"DELETE {where}", (channel, topic))
        return [(topic or channel.split()[-1], json.loads(payload or "null")) for channel, topic, payload in found]

    def notifications(self):
        """Each one's receiver, and the words that lead its title."""
        return [(name, letter["title"].partition(":")[0]) for name, letter in self.take("apprise %")]

    def alerts(self):
        return [alert for _, alert in self.take("mqtt", "alerts/%")]
