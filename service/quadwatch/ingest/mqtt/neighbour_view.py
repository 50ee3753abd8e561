"""Which other gateways are online, and what they have open, as their retained topics say."""

import time
from collections import Counter
from collections.abc import Iterable
from math import inf
from typing import Annotated

from msgspec import DecodeError, Meta, Raw, Struct, json

from quadwatch.domain.events import Neighbour
from quadwatch.domain.rows import RANK, Message, Risk
from quadwatch.ingest.mqtt.neighbours import LONGEST_PREFIX, MAX_NEIGHBOURS

MAX_OPEN = 20_000  # incidents, of all neighbours together
LONGEST_ID = 64
RETAINED_TIME = 5.0  # seconds after asking for retained messages, by which they have come
_STATUSES = {b"online": "online", b"offline": "offline", b"": "retired"}


class _Alert(Struct):
    fingerprint: Annotated[str, Meta(max_length=LONGEST_ID)]
    risk: Risk
    silence: Raw = Raw()


_decode = json.Decoder(_Alert).decode


class NeighbourView:
    def __init__(self, own_prefix: str, online_before: Iterable[str]) -> None:
        self._own, self.online = own_prefix, set(online_before)
        self.begin()

    def begin(self) -> None:
        """At each connection. What was cleared meanwhile would never be heard of, so all is read afresh."""
        self._statuses: dict[str, str] = {}
        self._open: dict[tuple[str, str], tuple[str, str, Risk]] = {}  # by prefix and id
        self._counts: Counter[tuple[str, str, Risk]] = Counter()  # by prefix, fingerprint and risk
        self._whole_at = inf

    def settle(self, has_asked: bool) -> None:
        """`has_asked` says that the retained messages have been asked for on a connection that is still up."""
        self._whole_at = min(self._whole_at, time.monotonic() + RETAINED_TIME) if has_asked else inf
        if time.monotonic() >= self._whole_at:
            self.online &= self._statuses.keys()

    def sees(self, fingerprint: str, risk: Risk) -> bool:
        """Until the view is whole, a neighbour that was online may see anything."""
        if time.monotonic() < self._whole_at:
            return bool(self.online and fingerprint)
        risks = [each for each in RANK if RANK[each] >= RANK[risk]]
        return any(self._counts[prefix, fingerprint, each] for prefix in self.online for each in risks)

    def read(self, outputs: Iterable[Message]) -> list[Neighbour]:
        """Gives the changes of status."""
        changes = []
        for message in outputs:
            start, _, last = message.topic.rpartition("/")
            prefix = start if last == "status" else start.removesuffix("/active")
            if prefix == self._own or len(prefix) > LONGEST_PREFIX:
                continue
            if last == "status":
                changes += self._note_status(prefix, message)
            elif prefix != start and len(last) <= LONGEST_ID:
                self._note_incident(prefix, last, message.payload)
        return changes

    def _note_status(self, prefix: str, message: Message) -> list[Neighbour]:
        status, known = _STATUSES.get(message.payload), self._statuses.get(prefix)
        if status in (None, known) or (known is None and len(self._statuses) >= MAX_NEIGHBOURS):
            return []
        self._statuses[prefix] = str(status)
        (self.online.add if status == "online" else self.online.discard)(prefix)
        return [Neighbour(message.received, prefix, str(status))]

    def _note_incident(self, prefix: str, incident_id: str, payload: bytes) -> None:
        if old := self._open.pop((prefix, incident_id), None):
            self._counts[old] -= 1
            if not self._counts[old]:
                del self._counts[old]
        try:
            alert = _decode(payload)
        except (DecodeError, UnicodeError, RecursionError):  # cleared, or of a version without fingerprints
            return
        if not alert.silence and len(self._open) < MAX_OPEN:
            self._open[prefix, incident_id] = seen = prefix, alert.fingerprint, alert.risk
            self._counts[seen] += 1
