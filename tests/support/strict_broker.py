"""A stand-in for brokers that cannot be installed. It speaks just enough MQTT 5 to enforce the rules it is given."""

import select
import socketserver
import threading
from contextlib import suppress

from support.blaster import publish_packet

CONNECT, PUBLISH, SUBSCRIBE, PINGREQ, DISCONNECT = 1, 3, 8, 12, 14
HAS_WILL, NOT_AUTHORIZED = 0x04, 0x87
IDLE_TIME = 0.02  # seconds without a packet, after which it acknowledges


class StrictBroker:
    """It keeps no session. `hangs_up_on` are parts of packets, and `refuses` are filters."""

    def __init__(self, *, refusal=0, connack=b"", window=65_535, hangs_up_on=(), refuses=(), takes_wills=True):
        self.refusal, self.connack, self.window, self.takes_wills = refusal, connack, window, takes_wills
        self.hangs_up_on, self.refuses, self.answers_pings, self.confirms = hangs_up_on, refuses, True, True
        self.published, self.pings, self.client = [], 0, None

    def send(self, topic, payload):
        self.client.sendall(publish_packet(topic.encode(), payload.encode(), flags=0, properties=b"\0"))

    def _serve(self, sock):
        self.client, owed = sock, []
        with sock.makefile("rb", buffering=0) as stream, suppress(OSError, IndexError):
            while len(owed) <= self.window:
                if owed and not select.select([sock], [], [], IDLE_TIME)[0]:
                    sock.sendall(b"".join(owed))
                    owed.clear()
                kind, body = _packet(stream)
                if kind == DISCONNECT or (kind != CONNECT and any(part in body for part in self.hangs_up_on)):
                    return
                if kind == PUBLISH:
                    end = 2 + int.from_bytes(body[:2])
                    self.published.append(body[2:end].decode())
                    owed += [b"\x40\2" + body[end : end + 2]] * self.confirms
                else:
                    sock.sendall(self._answer(kind, body))

    def _answer(self, kind, body):
        if kind == CONNECT:
            code = NOT_AUTHORIZED if body[7] & HAS_WILL and not self.takes_wills else self.refusal
            return bytes([0x20, 3 + len(self.connack), 0, code, len(self.connack)]) + self.connack
        if kind == SUBSCRIBE:
            codes, rest = b"", body[3 + body[2] :]
            while rest:
                end = 2 + int.from_bytes(rest[:2])
                codes += bytes([NOT_AUTHORIZED if rest[2:end].decode() in self.refuses else rest[end] & 3])
                rest = rest[end + 1 :]
            return bytes([0x90, 3 + len(codes), *body[:2], 0]) + codes
        self.pings += kind == PINGREQ
        return b"\xd0\0" if kind == PINGREQ and self.answers_pings else b""

    def __enter__(self):
        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), lambda sock, *_: self._serve(sock))
        self._server.daemon_threads = True
        self.url = f"mqtt://127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def _packet(stream):
    kind, length, body = stream.read(1)[0] >> 4, 0, b""
    for shift in range(0, 28, 7):
        byte = stream.read(1)[0]
        length |= (byte & 127) << shift
        if byte < 128:
            break
    while len(body) < length and (part := stream.read(length - len(body))):
        body += part
    return kind, body
