"""Reads messages and writes acknowledgements in bulk. paho does the rest of the protocol.

paho makes three reads and one write for each message, which alone cost more than scoring and storing it.
"""

import time
from io import BytesIO

import numpy as np
from paho.mqtt.client import DISCONNECT, PINGREQ, PUBACK, PUBLISH
from paho.mqtt.enums import MQTTErrorCode, MQTTProtocolVersion

from quadwatch.ingest.mqtt.client import PollingClient

READ_BYTES = 1 << 16  # more than a TLS record, so that none is left half read
LARGEST_PACKET = 1 << 24  # the rest of a larger one is skipped, and the decoder refuses what is left
RETAIN, QOS, DUP = 0x01, 0x06, 0x08
_PUBACK_HEAD = PUBACK << 24 | 2 << 16  # its type and length; the packet id fills the last two bytes

Packet = tuple[int, int, bytes, bytes, bytes]  # flags, packet id (0 at QoS 0), topic, properties, payload


class Malformed(ConnectionError):
    pass


class Splitter:
    """Cuts a stream of bytes, however it arrives, into messages and other packets."""

    def __init__(self, has_properties: bool) -> None:
        self._has_properties = has_properties
        self._rest = bytearray()
        self._needed = self._skip = 0

    def feed(self, data: bytes, messages: list[Packet]) -> bytes:
        """Append the whole messages, and return the other whole packets."""
        if self._skip:
            data, self._skip = data[self._skip :], max(self._skip - len(data), 0)
        if self._rest:
            self._rest += data
            if len(self._rest) < self._needed:
                return b""
            data = bytes(self._rest)
        others, start, size, has_properties = b"", 0, len(data), int(self._has_properties)
        self._needed = 0
        while start + 1 < size:
            flags, length, at = data[start], data[start + 1], start + 2
            if length > 127 and at < size and data[at] < 128:  # two bytes, as for most JSON
                length, at = length - 128 + data[at] * 128, at + 1
            elif length > 127:
                length, at = _number(data, start + 1)
            end = at + (length if length < LARGEST_PACKET else LARGEST_PACKET)
            if end > size:
                self._needed = end - start
                break
            if flags & 0xF0 == PUBLISH:
                if length < 2:
                    raise Malformed("the broker sent a malformed message")
                topic_end = at + 2 + data[at] * 256 + data[at + 1]
                topic, at = data[at + 2 : topic_end], topic_end + 2 if flags & QOS else topic_end
                if (body := at + has_properties) > end:
                    raise Malformed("the broker sent a malformed message")
                packet_id = data[topic_end] * 256 + data[topic_end + 1] if at != topic_end else 0
                if has_properties and data[at]:
                    body = sum(_number(data, at))
                messages.append((flags, packet_id, topic, data[at:body], data[body:end]))
            else:
                others += data[start:end]
            start = end
            if length > LARGEST_PACKET:
                start += length - LARGEST_PACKET
                self._skip = max(start - size, 0)
        self._rest = bytearray(data[start:])
        return others


def _number(data: bytes, at: int) -> tuple[int, int]:
    """A variable byte integer, and where it ends. If it is incomplete, that is past the data."""
    number = 0
    for place, byte in enumerate(data[at : at + 4]):
        number |= (byte & 127) << 7 * place
        if byte < 128:
            return number, at + place + 1
    if at + 4 <= len(data):
        raise Malformed("the broker sent a malformed length")
    return 0, len(data) + 1


class BulkClient(PollingClient):
    _pinged_at: float | None = None
    _is_heard = True  # since the last ping
    _splitter: Splitter | None = None
    _others = BytesIO()

    def read(self, messages: list[Packet]) -> MQTTErrorCode:
        """Take what the socket has. Packets other than messages reach paho's callbacks."""
        self._splitter = self._splitter or Splitter(self.protocol == MQTTProtocolVersion.MQTTv5)
        try:
            data = super()._sock_recv(READ_BYTES)
            others = self._splitter.feed(data, messages)
        except BlockingIOError:
            return MQTTErrorCode.MQTT_ERR_SUCCESS
        self._others, self._is_heard = BytesIO(others), True
        while self._others.tell() < len(others):
            if code := self.loop_read():
                return code
        return MQTTErrorCode.MQTT_ERR_SUCCESS if data else MQTTErrorCode.MQTT_ERR_CONN_LOST

    def acknowledge(self, packet_ids: list[int]) -> None:
        self._packet_queue(PUBACK, (np.array(packet_ids) | _PUBACK_HEAD).astype(">u4").tobytes(), 0, 1)

    def keep_alive(self, seconds: float) -> bool:
        """Pings, and answers whether the broker is still there.

        Any data count as its answer. The real one waits behind all that the broker has to send, maybe for minutes.
        """
        now = time.monotonic()
        self._pinged_at = self._pinged_at or now
        if not self._is_heard:
            return now - self._pinged_at < seconds or self.wait(0)
        if now - self._pinged_at >= seconds / 2:
            self._pinged_at, self._is_heard = now, False
            self._packet_queue(PINGREQ, bytes([PINGREQ, 0]), 0, 0)
        return True

    def say_goodbye(self) -> None:
        """Unlike `disconnect`, it leaves the socket open, so that what is on its way can still be read."""
        self._packet_queue(PINGREQ, bytes([DISCONNECT, 0]), 0, 0)  # paho would close after a packet marked DISCONNECT

    def _sock_recv(self, bufsize: int) -> bytes:
        if not (data := self._others.read(bufsize)):
            raise BlockingIOError
        return data
