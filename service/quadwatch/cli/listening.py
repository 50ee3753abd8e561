"""What `record` and `discover` share."""

import signal
import threading
from collections.abc import Iterator
from math import inf

import click

from quadwatch.domain.rows import Message
from quadwatch.ingest.mqtt.tap import Tap

SECONDS = click.FloatRange(min=0, min_open=True)
count = click.option("--count", type=click.IntRange(min=1), help="Stop after this many messages.")


def listen(tap: Tap, duration: float | None, most: int | None) -> Iterator[list[Message]]:
    """Ctrl-C and SIGTERM end it as the duration does."""
    stopping, left = threading.Event(), most
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())

    def is_done() -> bool:
        return stopping.is_set() or left == 0 or tap.seconds >= (duration or inf)

    for messages in tap.listen(is_done):
        yield messages[:left]
        left = left and max(left - len(messages), 0)
