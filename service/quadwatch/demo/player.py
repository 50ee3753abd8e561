"""Plays a campus in real time."""

import threading
import time
from collections.abc import Callable, Sequence

from quadwatch.demo.campus import REPORT_EVERY, Campus
from quadwatch.demo.faults import Fault, traffic
from quadwatch.domain.rows import Message

STEP = 0.1


def play(
    campus: Campus,
    faults: Sequence[Fault],
    since: float,
    publish: Callable[[Message], None],
    announce: Callable[[Fault], None],
    stopping: threading.Event,
) -> None:
    """Publish all that falls due from `since` on. `announce` is told of each fault as it begins."""
    while not stopping.wait(STEP):
        now = time.time()
        since = max(since, now - REPORT_EVERY)  # waking from sleep is no reason to flood the broker
        for fault in faults:
            if since <= fault.start < now:
                announce(fault)
        for message in traffic(campus, faults, since, now):
            publish(message)
        since = max(since, now)
