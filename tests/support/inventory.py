"""An inventory driven as the pipeline drives it, without the detectors."""

from contextlib import closing

from quadwatch.domain.events import Described, Entry
from quadwatch.domain.names import parent
from quadwatch.domain.rows import Row
from quadwatch.domain.times import DAY
from quadwatch.inventory.inventory import Inventory
from quadwatch.inventory.registry import Registry
from quadwatch.runtime import replay
from quadwatch.runtime.engine import Engine
from quadwatch.settings import Settings


class Bench:
    def __init__(self, **settings):
        self.now, self.registry = 0, Registry()
        self.inventory = Inventory(Settings(timezone="UTC", **settings), self.registry.devices)

    def send(self, device, values, zone=None):
        """Gives the series that the next review reports."""
        rows = [Row(self.now, attribute, value) for attribute, value in values.items()]
        entry = Entry(self.now, device, device, zone or parent(device), "json", 10, rows)
        self.inventory.observe(entry, self.registry.admit(entry))
        return self.review()

    def review(self):
        return self.inventory.review(self.now) if self.inventory.is_due(self.now) else []

    def claim(self, *claims):
        return self.inventory.apply(Described(self.now, list(claims)))

    def run(self, days, messages_at):
        end = self.now + days * DAY
        while self.now < end:
            for device, values in messages_at(self.now):
                self.send(device, values)
            self.now += 600


def learn(folder, messages):
    with closing(Engine(Settings(data_dir=folder, timezone="UTC"))) as engine:
        list(replay.replay(engine, messages))
