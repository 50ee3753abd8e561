"""Interrupts a gateway again and again under load, and compares what it stored and announced with what was sent."""

import random
import threading
import time
from collections import Counter, defaultdict
from contextlib import closing

from quadwatch.store import incidents, log
from quadwatch.store.database import open_for_reading
from support.blaster import Blaster
from support.processes import Peer, wait_for
from support.threaded import logged

BROKER = "allow_anonymous true\nmax_queued_messages 1000000"
MAX_AHEAD = 6_000  # messages that the load may be ahead of the store
ROUND, FAULT_EVERY = 200, 5


class Load(threading.Thread):
    """Numbered readings, each published twice, as a device may. Now and then a new room breaks a hard limit."""

    def __init__(self, port, folder):
        super().__init__(daemon=True)
        self.port, self.folder, self.stopping = port, folder, threading.Event()
        self.sent, self.faulty, self.total = Counter(), set(), 0

    def run(self):
        with Blaster(self.port) as blaster, closing(open_for_reading(self.folder)) as db:
            number = 0
            while not self.stopping.wait(0.02):
                if self.total - log.end(db) > MAX_AHEAD:
                    continue
                number += 1
                readings = [(f"load/a/{n % 50}/meter", "n", number * ROUND + n) for n in range(ROUND // 2)]
                if number % FAULT_EVERY == 0:
                    readings.append((f"load/b{number}/1/climate", "co2", 9000))
                    self.faulty.add(readings[-1][0])
                readings = [reading for reading in readings for _ in range(2)]
                blaster.send([(topic, f'{{"{name}": {value}}}') for topic, name, value in readings])
                self.sent.update((topic, value) for topic, _, value in readings)
                self.total += len(readings)


def survive(port, folder, start, interrupt, times, longest=0.3):
    """`start` returns once the gateway has stored something new, or is ready. Gives the counts of what went wrong."""
    rng = random.Random(0)
    with Peer(port, "quadwatch/alerts/#") as peer:
        start()
        load = Load(port, folder)
        load.start()
        try:
            for _ in range(times):
                before = log_end(folder)
                wait_for(lambda: log_end(folder) > before + 1, what="more messages")  # noqa: B023
                time.sleep(rng.uniform(0, longest))
                interrupt()
                start()
        finally:
            load.stopping.set()
            load.join()
        peer.publish("load/last/1/climate", {"co2": 9001})
        load.sent["load/last/1/climate", 9001] = 1
        load.faulty.add("load/last/1/climate")
        wait_for(lambda: any("load/last/1/climate" in alert["devices"] for alert in peer.alerts()), what="the end")
        announced = defaultdict(set)
        for alert in peer.alerts():
            for device in alert["devices"] if alert["kind"] == "limit" else ():
                announced[device].add(alert["id"])
    stored = Counter((entry.topic, row.value) for entry in logged(folder) for row in entry.rows)
    with closing(open_for_reading(folder)) as db:
        kinds = Counter(incident.kind for incident in incidents.since(db, 0))
    totals = {"messages": load.sent.total(), "faults": len(load.faulty)}
    return totals, {
        "lost": (load.sent - stored).total(),
        "stored twice": (stored - load.sent).total(),
        "faults not announced": len(load.faulty - announced.keys()),
        "incidents opened twice": max(kinds["limit"] - len(load.faulty), sum(len(i) > 1 for i in announced.values())),
        "false reports of loss": kinds["ingest_gap"],
    }


def log_end(folder):
    with closing(open_for_reading(folder)) as db:
        return log.end(db)
