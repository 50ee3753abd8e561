"""What families remember from one message to a later one, across restarts."""

from typing import Any, TypeVar

from msgspec import msgpack

MAX_BYTES = 16 << 20
Kept = TypeVar("Kept")


class Memory:
    """When it is full, what was used longest ago goes first."""

    def __init__(self, stored: dict[str, bytes]) -> None:
        self.changes: dict[str, bytes | None] = {}
        self.is_frozen = False  # while it is, nothing is put
        self._stored = dict(stored)
        self._parsed: dict[str, Any] = {}
        self._bytes = sum(len(key) + len(data) for key, data in stored.items())

    def get(self, key: str, kind: type[Kept]) -> Kept | None:
        if (data := self.use(key)) is None:
            return None
        if key not in self._parsed:
            self._parsed[key] = msgpack.decode(data, type=kind)
        kept: Kept = self._parsed[key]
        return kept

    def use(self, key: str) -> bytes | None:
        """The value as it is stored."""
        if (data := self._stored.pop(key, None)) is not None:
            self._stored[key] = data
        return data

    def put(self, key: str, value: object) -> None:
        if self.is_frozen:
            return
        self._drop(key)
        data = self._stored[key] = self.changes[key] = msgpack.encode(value)
        self._bytes += len(key) + len(data)
        while self._bytes > MAX_BYTES:
            self._drop(next(iter(self._stored)))

    def _drop(self, key: str) -> None:
        if key in self._stored:
            self._bytes -= len(key) + len(self._stored.pop(key))
            self._parsed.pop(key, None)
            self.changes[key] = None
