"""A QoS 1 publisher that costs next to nothing, so that the gateway is what a load measures."""

import socket
import struct

WINDOW = 1_000


def _framed(kind, body):
    length, size = bytearray(), len(body)
    while size > 127:
        length.append(size & 127 | 128)
        size >>= 7
    return bytes([kind, *length, size]) + body


def _raw(payload):
    return payload if isinstance(payload, bytes) else payload.encode()


def publish_packet(topic, payload, packet_id=1, flags=0x02, properties=b""):
    number = struct.pack(">H", packet_id) if flags & 0x06 else b""
    return _framed(0x30 | flags, struct.pack(">H", len(topic)) + topic + number + properties + payload)


class Blaster:
    def __init__(self, port):
        self._socket = socket.create_connection(("127.0.0.1", port), timeout=120)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._answers = self._socket.makefile("rb")
        self._socket.sendall(_framed(0x10, b"\0\4MQTT\4\2\0\0\0\0"))
        assert self._answers.read(4) == b"\x20\2\0\0"

    def send(self, messages):
        """Publish (topic, payload) pairs of text or bytes, and wait until the broker has them all."""
        for start in range(0, len(messages), WINDOW):
            part = messages[start : start + WINDOW]
            self._socket.sendall(
                b"".join(publish_packet(t.encode(), _raw(p), number) for number, (t, p) in enumerate(part, 1))
            )
            if hasattr(socket, "TCP_QUICKACK"):  # or the broker holds its answers back for 40 ms
                self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            assert len(self._answers.read(4 * len(part))) == 4 * len(part), "the broker hung up"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._answers.close()
        self._socket.close()


def send(broker, values, topic="campus/a/1/climate"):
    """Publish each value as the attribute `n`."""
    with Blaster(broker.port) as blaster:
        blaster.send([(topic, f'{{"n": {value}}}') for value in values])
