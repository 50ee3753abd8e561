"""A message as the families see it."""

import re
from collections.abc import Iterator
from datetime import tzinfo
from typing import Any

import msgspec

from quadwatch.decoders.stamps import TIME_KEYS, device_time
from quadwatch.decoders.values import from_json
from quadwatch.domain.errors import Refused
from quadwatch.domain.rows import Message, Row

Readings = dict[str, list[Row]]  # by device
DEVICE_KEYS = ("device", "device_id", "deviceId")
COMMAND_LEVELS = ("set", "cmd", "command")
ENVELOPE = frozenset((*TIME_KEYS, *DEVICE_KEYS, "msg_id", "seq", "unit"))
_STRING_OR_NAN = re.compile(r'("(?:[^"\\]|\\.)*+")|-?\b(?:nan|inf|infinity)\b', re.IGNORECASE)


class Payload:
    def __init__(self, message: Message, zone: tzinfo) -> None:
        self.received, self.zone = message.received, zone
        head, _, last = message.topic.rpartition("/")
        self.kind, self.topic = ("command", head) if head and last in COMMAND_LEVELS else ("data", message.topic)
        try:
            self.text = message.payload.decode("utf-8-sig").strip(" \t\r\n\0")
        except UnicodeDecodeError:
            raise Refused("binary", "the payload is not UTF-8 text") from None
        self.json: Any = _parse(self.text) if self.text.startswith(("{", "[")) else None

    def time(self, body: dict[str, Any], default: float | None = None) -> float:
        for key in TIME_KEYS:
            if key in body:
                return device_time(body[key], self.received, self.zone)
        return default or self.received

    def rows(self, name: str, node: Any, time: float) -> Iterator[Row]:
        """A row for each leaf, named by its path."""
        if isinstance(node, dict):
            if "value" in node and node.keys() <= {"value", "unit"}:
                yield from self.rows(name, node["value"], time)
                return
            for key, child in node.items():
                if key not in ENVELOPE:
                    yield from self.rows(f"{name}.{key}" if name else key, child, time)
        elif isinstance(node, list):
            for index, child in enumerate(node):
                if is_named(child):
                    own = device_time(child["t"], self.received, self.zone) if "t" in child else self.time(child, time)
                    yield from self.rows(
                        str(child.get("name", child.get("id"))), child.get("value", child.get("v")), own
                    )
                else:
                    yield from self.rows(f"{name}.{index}" if name else str(index), child, time)
        elif (value := from_json(node)) is not None:
            yield Row(time, name, value, self.kind)


def is_named(node: Any) -> bool:
    return isinstance(node, dict) and ("name" in node or "id" in node) and ("value" in node or "v" in node)


def _parse(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        try:
            return msgspec.json.decode(_STRING_OR_NAN.sub(lambda match: match[1] or "null", text))
        except (msgspec.DecodeError, RecursionError) as error:
            raise Refused("bad_json", str(error)) from None
