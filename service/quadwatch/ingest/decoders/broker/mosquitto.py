"""Mosquitto's log topic, in the wording of 2.0 and 2.1.

A client chooses its id and its login, and Mosquitto prints both unescaped. So a line is read only from its two ends,
which the broker wrote; a line that may have been cut has no such end; and where the middle can be split in two ways,
no name is taken from it.
"""

import re
from typing import NamedTuple

from quadwatch.domain.broker import Activity, ClientEvent

LEVELS = ("$SYS/broker/log/N", "$SYS/broker/log/E")  # a line on M/subscribe starts with a client's own text
CUT_AT = 999  # bytes
MAX_SESSIONS, MAX_SOCKETS, MAX_COMPARED = 100_000, 20_000, 500
WAITING_FROM, SOCKET_TIMEOUT = 5.0, 100.0  # seconds without a CONNECT; Mosquitto hangs up after 90
NO_ID = "<unknown>"

_STAMP = re.compile(r"[\d\[][\d\-+T:./,Z\] ]{0,40}: ")
_PEER = r"(?P<address>[\w.:%/-]{1,108}):(?P<port>\d{1,5})"
_OPENED = re.compile(rf"New connection from {_PEER} on port \d+\.")
_CONNECTED = re.compile(rf"New (?:client|bridge) connected from {_PEER} as (?P<rest>.*)", re.DOTALL)
_FLAGS = re.compile(r" \(p\d+, c\d, k\d+")
_LOGIN = re.compile(r"(?:, u'(.*)')?\)\.", re.DOTALL)
_WITH_PEER = re.compile(rf"(?P<id>.*) \[{_PEER}\]", re.DOTALL)
_ENDINGS = {
    "disconnected": Activity.DISCONNECT,
    "been disconnected by administrative action": Activity.DISCONNECT,
    "closed its connection": Activity.CONNECTION_LOST,
    "has exceeded timeout, disconnecting": Activity.CONNECTION_LOST,
    "disconnected due to out of memory": Activity.CONNECTION_LOST,
    "disconnected due to QoS too high or retain not supported": Activity.CONNECTION_LOST,
    "already connected, closing old connection": Activity.TAKEN_OVER,
    "disconnected, not authorised": Activity.LOGIN_REFUSED,
    "disconnected due to malformed packet": Activity.BAD_PACKET,
    "disconnected due to protocol error": Activity.BAD_PACKET,
    "disconnected due to oversize packet": Activity.BAD_PACKET,
    "disconnected due to oversize payload": Activity.BAD_PACKET,
}
_REASONS = {  # only 2.1 gives these, and it always adds the address
    "session taken over": Activity.TAKEN_OVER,  # also when a client that had left resumes its session
    "administrative action": Activity.DISCONNECT,
    "bad username or password": Activity.LOGIN_REFUSED,
    "bad authentication method": Activity.LOGIN_REFUSED,
    "client banned": Activity.LOGIN_REFUSED,
    "oversize payload": Activity.BAD_PACKET,
    "topic alias invalid": Activity.BAD_PACKET,
    "used disallowed feature (QoS too high, retain not supported, or bad AUTH method)": Activity.CONNECTION_LOST,
    "not authorised": Activity.LOGIN_REFUSED,
    "malformed packet": Activity.BAD_PACKET,
    "protocol error": Activity.BAD_PACKET,
    "oversize packet": Activity.BAD_PACKET,
    "connection closed by client": Activity.CONNECTION_LOST,
    "exceeded timeout": Activity.CONNECTION_LOST,
}
_BAD_SOCKET = "bad socket read/write: "  # the library's own words follow, mostly with a full stop
_REASON = rf"{'|'.join(map(re.escape, _REASONS))}|(?:{_BAD_SOCKET})?[\w ,/-]{{1,80}}"
_ENDED = re.compile(
    rf"Client (?P<id>.*) (?:(?P<ending>{'|'.join(_ENDINGS)})\.|disconnected: (?P<reason>{_REASON})\.?)", re.DOTALL
)

Peer = tuple[str, str]  # an address and a port


class _Session(NamedTuple):
    login: str
    peer: Peer


class MosquittoLog:
    """Remembers enough of earlier lines to give later ones their login and address."""

    def __init__(self) -> None:
        self._sessions: dict[str, _Session] = {}
        self._sockets: dict[Peer, float] = {}  # opened and not yet logged in, oldest first
        self._ended_unnamed = 0  # of those; the log does not say which

    def read(self, payload: bytes, now: float) -> ClientEvent | None:
        line, is_whole = payload[:CUT_AT].decode(errors="replace"), len(payload) < CUT_AT
        line = line[stamp.end() :] if (stamp := _STAMP.match(line)) else line
        self._expire(now)
        if found := _OPENED.fullmatch(line):
            self._sockets[found["address"], found["port"]] = now
        elif found := _CONNECTED.fullmatch(line):
            return self._connected((found["address"], found["port"]), found["rest"], is_whole)
        elif is_whole and (found := _ENDED.fullmatch(line)):
            return self._ended(found["id"], found["ending"], found["reason"])
        elif line.startswith(f"Bad socket read/write on client {NO_ID}: "):
            self._end_socket(None)
        return None

    def waiting_sockets(self, now: float) -> int:
        self._expire(now)
        return max(0, sum(now - opened >= WAITING_FROM for opened in self._sockets.values()) - self._ended_unnamed)

    def _connected(self, peer: Peer, rest: str, is_whole: bool) -> ClientEvent:
        self._sockets.pop(peer, None)
        client_id, *after = _FLAGS.split(rest)
        if not (is_whole and len(after) == 1 and (login := _LOGIN.fullmatch(after[0]))):
            if _WITH_PEER.fullmatch(client_id):  # so that its ending is not taken for another's
                self._remember(client_id, _Session("", peer))
            return ClientEvent(Activity.DISGUISED_CONNECT, address=peer[0])
        self._remember(client_id, _Session(login[1] or "", peer))
        return ClientEvent(Activity.CONNECT, client_id, login[1] or "", peer[0])

    def _remember(self, client_id: str, session: _Session) -> None:
        self._sessions.pop(client_id, None)
        self._sessions[client_id] = session
        if len(self._sessions) > MAX_SESSIONS:
            del self._sessions[next(iter(self._sessions))]

    def _ended(self, client_id: str, ending: str | None, reason: str | None) -> ClientEvent | None:
        activity = _ENDINGS.get(ending or "") or _REASONS.get(reason or "", Activity.CONNECTION_LOST)
        peer, has_peer = None, reason in _REASONS or (reason or "").startswith(_BAD_SOCKET)
        if ending in (None, "disconnected") and (split := _WITH_PEER.fullmatch(client_id)):
            # On 2.0 the brackets would be part of an id, made to look like another client's.
            told, session = (split["address"], split["port"]), self._sessions.get(split["id"])
            is_unnamed = split["id"] == split["address"] and told in self._sockets
            if (
                has_peer
                or (is_unnamed and client_id not in self._sessions)
                or (client_id not in self._sessions and session and session.peer == told)
            ):
                client_id, peer = split["id"], told
        session = self._sessions.get(client_id)
        if session and peer in (None, session.peer) and (peer or activity is not Activity.LOGIN_REFUSED):
            del self._sessions[client_id]
            return ClientEvent(activity, client_id, session.login, session.peer[0])
        if reason and activity is Activity.TAKEN_OVER:  # no open connection was ended
            return None
        has_no_id = client_id in (NO_ID, peer and peer[0])  # before a login, 2.1 gives the address in its place
        if peer or has_no_id or activity is Activity.LOGIN_REFUSED:
            return ClientEvent(activity, "" if has_no_id else client_id, address=self._end_socket(peer))
        return ClientEvent(activity, client_id)

    def _end_socket(self, peer: Peer | None) -> str:
        """Its address. On 2.0 that is known only if every socket that it could be has the same one."""
        if peer:
            self._sockets.pop(peer, None)
            return peer[0]
        self._ended_unnamed += 1
        first = next(iter(self._sockets), ("", ""))[0]
        return first if len(self._sockets) <= MAX_COMPARED and all(first == each for each, _ in self._sockets) else ""

    def _expire(self, now: float) -> None:
        sockets = self._sockets
        while sockets and (len(sockets) > MAX_SOCKETS or now - next(iter(sockets.values())) > SOCKET_TIMEOUT):
            del sockets[next(iter(sockets))]
            self._ended_unnamed = max(0, self._ended_unnamed - 1)
        if self._ended_unnamed >= len(sockets):
            sockets.clear()
            self._ended_unnamed = 0
