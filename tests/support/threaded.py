"""A gateway on a thread of the test's own process: it starts at once, and a test can reach inside."""

import threading
from contextlib import closing

from quadwatch.domain.broker import BROKER
from quadwatch.domain.events import Entry
from quadwatch.runtime.clock import Clock
from quadwatch.runtime.engine import Engine
from quadwatch.runtime.wiring import wire
from quadwatch.settings import Settings
from quadwatch.store import log
from quadwatch.store.database import open_for_reading
from support.processes import wait_for

LIMIT = [{"attribute": "co2", "max": 5000}]  # gives an alert with no learning


def logged(folder, kind=Entry, with_broker=False):
    """The broker's own counters come at times of its choosing, so they are left out unless asked for."""
    with closing(open_for_reading(folder)) as db:
        events = [event for page in log.pages(db) for event in page if isinstance(event, kind)]
    return [event for event in events if with_broker or not (isinstance(event, Entry) and event.device == BROKER)]


def stored_values(folder):
    return [row.value for entry in logged(folder) for row in entry.rows]


class GatewayThread:
    """`hooks` are added to every commit."""

    def __init__(self, broker_url, data_dir, ready=True, clock=None, hooks=(), **settings):
        self.settings = Settings(**{"broker": broker_url, "data_dir": data_dir, "timezone": "UTC"} | settings)
        self.data_dir, self._waits, self.error, self._clock, self._hooks = data_dir, ready, None, clock, hooks

    @property
    def pipeline(self):
        return self.engine.pipeline

    def ask(self, question, timeout=120):
        return self.assembly.control.ask(question, timeout)

    def send(self, *items):
        """Commands, events or messages. They are committed when this returns."""
        self.assembly.control.send(*items, timeout=120)

    def metric(self, name, **labels):
        samples = [sample for family in self.assembly.metrics.registry.collect() for sample in family.samples]
        return sum(s.value for s in samples if s.name == f"quadwatch_{name}" and labels.items() <= s.labels.items())

    def wait_until_ready(self):
        wait_for(lambda: self.gateway.is_ready or self.error, what="the gateway")
        assert not self.error

    def wait_for_value(self, value):
        """Messages keep their order, so all that was published before this one has been handled too."""
        wait_for(lambda: value in stored_values(self.data_dir) or self.error, what=f"the value {value}")
        assert not self.error

    def _run(self):
        try:
            with closing(self.engine):
                self.gateway.run()
        except Exception as error:
            self.error = error

    def __enter__(self):
        self.alerts, self.engine = [], Engine(self.settings)
        self.engine.hooks += self._hooks
        self.clock = (self._clock or Clock)(self.pipeline.state.now)
        self.assembly = wire(self.engine, self.alerts.append, self.clock)
        self.db, self.gateway, self.connection = self.engine.db, self.assembly.gateway, self.assembly.connection
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        if self._waits:
            self.wait_until_ready()
        return self

    def stop(self):
        self.gateway.stopping.set()
        self._thread.join(60)
        error, self.error = self.error, None
        return error

    def __exit__(self, *_):
        if error := self.stop():
            raise error
