"""Tells a redelivery of a stored message from a new message, and notices the messages that never came.

A receipt is a delivery's packet id and a hash of its content. The broker's DUP flag alone is not enough: after a
crash it also marks messages that were never stored.

Mosquitto numbers a client's messages before it drops those that overflow the queue, so a loss shows as a jump in
the ids. The standard promises no order of ids, so jumps count only with a broker that has been seen to count.

Other brokers start again at 1: RabbitMQ with each connection, and NATS whenever nothing is in flight. An id then says
nothing. What is left to go by is that a connection's first redeliveries repeat the end of what was stored, in order.
Where that could be chance, as with a sensor that always says the same, a repeat is preferred to a loss.
"""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import takewhile
from operator import eq
from zlib import crc32

import numpy as np

from quadwatch.ingest.mqtt.wire import DUP, RETAIN, Packet

PACKET_IDS = 65_535
REMEMBERED = 32_768  # half the packet ids, so that an id's next use is not taken for this one
COUNTS_AFTER = 20  # ids in a row
REUSED_UP_TO = 4_096  # a broker that hands out the lowest free id stays below this
CONVINCING_RUN = 8  # contents in a row, found in just one place
_RETAINED, _CONTENT = 1 << 48, 0xFFFFFFFF


@dataclass
class Sorted:
    new: list[Packet] = field(default_factory=list)
    receipts: list[int] = field(default_factory=list)  # of the new ones, to store with them
    lost: int = 0
    lost_is_exact: bool = True
    lost_between_connections: bool = False  # an overflow would show only after the queued messages


class Receipts:
    def __init__(self, stored: Iterable[int] = ()) -> None:
        self._recent = deque(stored, REMEMBERED)
        self._last = self._run = 0
        self._counts: bool | None = None
        self._starts_over = False
        self._is_resumed = True  # and no message has come yet
        self._is_first = False  # the next new message is its connection's first
        self._expected: deque[int] = deque()  # the contents of the repeats that are still to come
        self._follow(list(self._recent), Sorted())

    def resume(self) -> None:
        """The session goes on, on a new connection."""
        self._is_resumed = True

    def sort(self, packets: list[Packet]) -> Sorted:
        result, known = Sorted(), set[int]()
        if self._is_resumed and (numbered := [packet for packet in packets if packet[1]]):
            self._is_resumed, self._is_first = False, True
            self._expected = self._overlap(numbered) if numbered[0][1] == 1 else deque()
        for packet in packets:
            flags, packet_id, topic, _, payload = packet
            if packet_id:
                receipt = packet_id << 32 | crc32(payload, crc32(topic))
                if flags & RETAIN:
                    receipt |= _RETAINED
                if self._expected:
                    if flags & DUP and self._expected.popleft() == receipt & _CONTENT:
                        continue
                    self._expected.clear()
                if flags & DUP and not self._starts_over:
                    known = known or set(self._recent)
                    if receipt in known:
                        continue
                result.receipts.append(receipt)
            result.new.append(packet)
        self._recent.extend(result.receipts)
        self._follow(result.receipts, result)
        return result

    def _overlap(self, packets: list[Packet]) -> deque[int]:
        """The end of the stored contents that these redeliveries begin with, if that can hardly be chance."""
        again = [crc32(packet[4], crc32(packet[2])) for packet in takewhile(lambda packet: packet[0] & DUP, packets)]
        stored = [receipt & _CONTENT for receipt in self._recent]
        starts = [
            at
            for at, content in enumerate(stored if len(again) > 1 else ())
            if content == again[0] and all(map(eq, stored[at : at + CONVINCING_RUN], again))
        ]
        end = stored[starts[0] :] if len(starts) == 1 else []
        is_convincing = len(again) >= min(len(end), CONVINCING_RUN) and len(set(end[: len(again)])) > 1
        return deque(end if is_convincing else ())

    def _follow(self, receipts: list[int], result: Sorted) -> None:
        if not receipts:
            return
        chain, counted = [self._last, *receipts], 0
        ids = np.array(chain, np.int64) >> 32 & 0xFFFF
        for at in np.flatnonzero(ids[1:] != ids[:-1] % PACKET_IDS + 1).tolist():
            if chain[at]:  # the very first id follows none
                self._count_on(at - counted)
                self._jump(chain[at], int(ids[at + 1]), self._is_first and at == 0, result)
                counted = at + 1
        self._count_on(len(receipts) - counted)
        self._last, self._is_first = receipts[-1], False

    def _count_on(self, in_a_row: int) -> None:
        self._run += in_a_row
        self._starts_over &= self._run < REMEMBERED

    def _jump(self, last: int, packet_id: int, is_first: bool, result: Sorted) -> None:
        before = last >> 32 & 0xFFFF
        self._starts_over |= packet_id == 1
        if packet_id <= before <= REUSED_UP_TO:
            self._counts = False
        elif self._run >= (COUNTS_AFTER if self._counts is None else REUSED_UP_TO):
            self._counts = True
        # What is dropped from the end of a burst of retained messages is old state, not traffic.
        if self._counts and not self._starts_over and not last & _RETAINED:
            missing = (packet_id - before - 1) % PACKET_IDS
            # A large step may as well be a step back, by a broker that crashed and lost an unknown number.
            result.lost += missing if missing < REMEMBERED else 1
            result.lost_is_exact &= missing < REMEMBERED
            result.lost_between_connections |= is_first
        self._run = 0
