"""Tells a redelivery of a stored message from a new message.

The broker's DUP flag alone is not enough: after a crash it also marks messages that were never stored.
"""

from collections import deque
from collections.abc import Iterable

from quadwatch.domain.rows import Message
from quadwatch.mqtt.connection import Batch

REMEMBERED = 32_768  # half the packet ids, so that an id's next use is not taken for this one


class Receipts:
    def __init__(self, stored: Iterable[int] = ()) -> None:
        self._recent = deque(stored, REMEMBERED)

    def new_messages(self, batch: Batch) -> list[Message]:
        messages = batch.messages
        if batch.redelivered:
            known = set(self._recent)
            repeats = {id(message) for message in batch.redelivered if message.receipt in known}
            messages = [message for message in messages if id(message) not in repeats]
        self._recent.extend([message.receipt for message in messages if message.receipt])
        return messages
