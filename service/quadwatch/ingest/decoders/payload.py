"""A message as the families see it, and the conventions that they share."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

import msgspec

from quadwatch.domain.errors import Refused
from quadwatch.domain.meanings import Claim
from quadwatch.domain.rows import Message, Row
from quadwatch.ingest.decoders import points
from quadwatch.ingest.decoders.descriptions import Availability, Description, FixedMeanings, Path
from quadwatch.ingest.decoders.limits import (
    DEEPEST,
    LARGEST_DOCUMENT,
    LARGEST_FLOAT,
    LARGEST_INT,
    LARGEST_PAYLOAD,
    LONGEST_NAME,
    MAX_DESCRIPTIONS,
    MAX_FIELDS,
    SMALLEST_INT,
)
from quadwatch.ingest.decoders.memory import Memory
from quadwatch.ingest.decoders.secrets import Secrecy, is_secret, secrecy
from quadwatch.ingest.decoders.stamps import TIME_KEYS, device_time
from quadwatch.ingest.decoders.units import UNIT_ENDINGS, UNIT_KEYS, labelled
from quadwatch.ingest.decoders.values import BLANK, as_name, from_json, unit_in

Readings = dict[str, list[Row]]  # by device
Body = dict[str, Any]
DEVICE_KEYS = ("device", "device_id", "deviceId")
COMMAND_LEVELS = ("set", "cmd", "command")
SERIAL_KEYS = ("msg_id", "msgId", "message_id", "messageId", "seq")
ENVELOPE = frozenset((*TIME_KEYS, *DEVICE_KEYS, *UNIT_KEYS, *SERIAL_KEYS))
_TIME_KEYS = frozenset(TIME_KEYS)
_VALUE_KEYS = frozenset(points.VALUE_KEYS)
MAX_UNIT_KEYS = 32  # of one object; each costs a look at all its rows
_NAMING_KEYS = ("name", "key", "id", "param", "parameter", "setting", "field", "property", "attribute", "type")
_OWN_NAME_KEYS = ("name", "id", "code")
_CLEARED_BY_NONE = re.compile("alarm|alert|warning|fault|smoke|gas|leak", re.IGNORECASE)  # elsewhere it is no reading
_STRING_OR_NAN = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|[-+]?\b(?:nan|inf|infinity)\b', re.IGNORECASE | re.DOTALL)
_decode_sound_json = msgspec.json.Decoder().decode
_decode_json = msgspec.json.Decoder(float_hook=float).decode  # the hook makes 1e999 infinite, not an error


@dataclass(frozen=True, slots=True)
class Topic:
    """`levels` are without a last level that marks a command."""

    levels: list[str]
    kind: str = "data"
    command: str | None = None  # that level
    is_forced: bool = False  # a rule names the family, so the topic need not prove it

    @classmethod
    def of(cls, levels: list[str], is_forced: bool = False) -> "Topic":
        if len(levels) > 1 and levels[-1] in COMMAND_LEVELS:
            return cls(levels[:-1], "command", levels[-1], is_forced)
        return cls(levels, "data", None, is_forced)


@dataclass(frozen=True, slots=True)
class Family:
    """`decode` answers None to pass the message on, and {} for one that it understands and that holds no rows."""

    name: str
    decode: Callable[["Payload"], Readings | None]
    owns: Callable[[Topic], bool] | None = None  # asked once for each topic; None for a family of any topic
    base: str | None = None  # its usual first level, for which a rule can name another
    meanings: FixedMeanings | None = None


@dataclass(frozen=True, slots=True)
class Outline:
    """A family's word that it named each row by its path, whatever the value. It opens the fast path of `layout.py`.

    If the readings are in an envelope, the rest says all that the family took from that.
    """

    readings: tuple[str, ...] = ()  # their path
    stamp: str = ""  # the key of their time
    sender: str = ""  # the key of all that is said of the device
    remembered: str = ""  # the key in the memory that the device's name rests on


BY_PATH = Outline()


class Payload:
    def __init__(self, message: Message, topic: Topic, tz: tzinfo, memory: Memory) -> None:
        self.received, self.levels, self.kind = message.received, topic.levels, topic.kind
        self.is_forced, self.tz, self.memory = topic.is_forced, tz, memory
        self._data, self._fields = message.payload, 0
        self._text: str | None = None  # by hand, since cached_property takes a lock
        self._json: Body | list[Any] | None = None
        self.sent_topic = message.topic  # with the site's own base, and any command level
        # What the family finds besides rows:
        self.units: list[tuple[Row, object]] = []
        self.unsent_units: dict[str, str] = {}  # by the name of an attribute that has no row
        self.labels: dict[str, object] = {}  # what a message calls its attributes
        self.about: Claim | None = None  # the device that sent it
        self.descriptions: list[Description] = []  # of what is sent on other topics
        self.availabilities: list[Availability] = []
        self.shows_life = False  # even with no rows
        self.outline: Outline | None = None

    @property
    def topic(self) -> str:
        return "/".join(self.levels)

    @property
    def data(self) -> bytes:
        if len(self._data) > LARGEST_PAYLOAD:
            raise Refused("too_large", f"{len(self._data)} bytes; a payload may have {LARGEST_PAYLOAD}")
        return self._data

    @property
    def text(self) -> str:
        if self._text is None:
            self._text = _text(self.data)
        return self._text

    @property
    def json(self) -> Body | list[Any] | None:
        """None for a bare value."""
        if self._json is None:
            if self._data[:1] == b"{":
                try:
                    self._json = _decode_sound_json(self.data)
                except (ValueError, RecursionError):
                    self._json = parse_json(self.text)
            elif self.text.startswith(("{", "[")):
                self._json = parse_json(self.text)
        return self._json

    @property
    def body(self) -> Body:
        """The JSON object, or an empty one."""
        parsed = self._json or self.json
        return parsed if type(parsed) is dict else {}

    def document(self) -> Any:
        """The JSON of a discovery message, or None. An empty one only withdraws an earlier one, so none is an error."""
        if len(self._data) > LARGEST_DOCUMENT:
            raise Refused("too_large", f"{len(self._data)} bytes; a discovery message may have {LARGEST_DOCUMENT}")
        try:
            return parse_json(_text(self._data))
        except Refused:
            return None

    def describe(self, topic: str, path: Path, claim: Claim, old_topic: str | None = None) -> None:
        if len(self.descriptions) >= MAX_DESCRIPTIONS:
            raise Refused("too_many_fields", f"a message may describe {MAX_DESCRIPTIONS} series")
        self.descriptions.append(Description(topic, path, claim, old_topic))

    def measured_in(self, rows: list[Row], unit: object) -> list[Row]:
        if unit:
            self.units += [(row, unit) for row in rows]
        return rows

    def mentions(self, word: bytes) -> bool:
        """A look that cannot refuse the message, for a family that is asked before the topic's own."""
        return len(self._data) <= LARGEST_PAYLOAD and word in self._data

    def clock(self, stamp: object, default: float | None = None) -> float:
        return device_time(stamp, self.received, self.tz) or default or self.received

    def time(self, body: Body, default: float | None = None) -> float:
        for key in () if _TIME_KEYS.isdisjoint(body) else TIME_KEYS:
            if key in body and (time := device_time(body[key], self.received, self.tz)):
                return time
        return default or self.received

    def online(self, is_online: bool, time: float | None = None) -> list[Row]:
        return [Row(time or self.received, "online", is_online, self.kind)]

    def availability(self, word: object) -> list[Row]:
        word = word.lower() if isinstance(word, str) else None
        return self.online(word == "online") if word in ("online", "offline") else []

    def whole(self, name: str, under: str | None = None) -> list[Row]:
        """A bare value as `name`, or JSON by its paths, which begin with `under` if that is given."""
        body = self.body
        if self._json is None or is_wrapper(body):
            value = self.text if self._json is None else body["value"]
            if name in ENVELOPE:
                return self.availability(value)
            return self.availability(value) or self.rows(name, body or value, self.received)
        return self.rows(name if under is None else under, self._json, self.received)

    def rows(self, name: str, node: Any, time: float) -> list[Row]:
        """A row for each leaf, named by its path."""
        if type(node) is float and -LARGEST_FLOAT <= node <= LARGEST_FLOAT and self._fields < MAX_FIELDS:
            self._fields += 1
            return [Row(time, name, node, self.kind)]
        found: list[Row] = []
        self._walk(name, node, time, found, 0)
        return found

    def fields(self, body: Body, time: float) -> list[Row]:
        """The rows of a reading part whose envelope gives the time."""
        return self.rows("", body if _TIME_KEYS.isdisjoint(body) else without(body, *TIME_KEYS), time)

    def count(self, fields: int) -> None:
        self._fields += fields
        if self._fields > MAX_FIELDS:
            raise Refused("too_many_fields", f"a message may have {MAX_FIELDS} fields")

    def _walk(self, name: str, node: Any, time: float, found: list[Row], depth: int) -> None:
        if len(name) > LONGEST_NAME:
            raise long_name()
        if not isinstance(node, (dict, list)):
            self.count(not depth)
            value = from_json(node)
            if value is None and type(node) is str and node.lower() == "none" and _CLEARED_BY_NONE.search(name):
                value = node
            if value is not None:
                found.append(Row(time, name, value, self.kind))
                if type(node) is str and type(value) in (int, float) and node.strip("-.0123456789"):
                    self.measured_in(found[-1:], unit_in(node))
            return
        if depth >= DEEPEST:
            raise _too_deep()
        self.count(len(node))
        prefix, first = f"{name}." if name else "", len(found)
        if isinstance(node, list):
            for index, child in enumerate(node):
                if is_named(child):
                    own_name = _own_name(child)
                    if secrecy(name) is Secrecy.ALWAYS:
                        own_name = prefix + own_name
                    own_time = self.clock(child.get("t"), self.time(child, time))
                    self._walk_value(own_name, child, own_time, found, depth + 1)
                else:
                    self._walk(f"{prefix}{index}", child, time, found, depth + 1)
            return
        time = self.time(node, time)
        if not _VALUE_KEYS.isdisjoint(node):
            if name and is_wrapper(node):
                self._walk_value(name, node, time, found, depth + 1)
                return
            if "value" in node and _holds_a_secret(node):
                node = node | {"value": None}
            if name and points.has_factor(node):
                self._walk_value(name, node, time, found, depth + 1)
                return
            if label := points.object_name(node):
                self.labels[prefix + points.present_value_key(node)] = label
            node = points.honoured(node)
        unit_keys = []
        for key, child in node.items():
            if key not in ENVELOPE:
                kind = type(child)
                if (kind is float and -LARGEST_FLOAT <= child <= LARGEST_FLOAT) or (
                    kind is int and SMALLEST_INT <= child <= LARGEST_INT
                ):  # the commonest leaf, without a call
                    found.append(Row(time, prefix + key, child, self.kind))
                elif kind is str and key.endswith(UNIT_ENDINGS):
                    unit_keys.append(key)
                else:
                    self._walk(prefix + key, child, time, found, depth + 1)
                continue
            if key in UNIT_KEYS:
                unit_keys.append(key)
            if (key in UNIT_KEYS and isinstance(child, dict | list)) or (key == "device" and depth):
                # Here the word may name a machine. Its numbers are readings; its texts are labels.
                inner: list[Row] = []
                self._walk(prefix + key, child, time, inner, depth + 1)
                found += (row for row in inner if not isinstance(row.value, str))
        for key in unit_keys[:MAX_UNIT_KEYS]:
            self.units += labelled(node, key, prefix, found[first:])

    def _walk_value(self, name: str, holder: Body, time: float, found: list[Row], depth: int) -> None:
        first = len(found)
        holder = holder if _VALUE_KEYS.isdisjoint(holder) else points.honoured(holder)
        value = next((holder[key] for key in ("value", "v", *points.VALUE_KEYS) if key in holder), None)
        self._walk(name, value, time, found, depth)
        self.measured_in(found[first:], next((holder[key] for key in UNIT_KEYS if key in holder), None))


def is_wrapper(node: Body) -> bool:
    return "value" in node and all(key == "value" or key in ENVELOPE for key in node)


def is_named(node: Any) -> bool:
    return isinstance(node, dict) and bool(_own_name(node))


def _own_name(node: Body) -> str:
    if not ("value" in node or "v" in node):
        return points.object_name(node)
    return next(filter(None, (as_name(node.get(key)) for key in _OWN_NAME_KEYS)), "")


def part(node: Any, *path: str) -> Body:
    """The object at a path, or an empty one."""
    for key in path:
        node = node.get(key) if isinstance(node, dict) else None
    return node if isinstance(node, dict) else {}


def objects(node: Any) -> list[Body]:
    """The objects in a list, or none."""
    return [item for item in node if isinstance(item, dict)] if isinstance(node, list) else []


def without(body: Body, *keys: str) -> Body:
    kept = body.copy()
    for key in keys:
        if key in kept:
            del kept[key]
    return kept


def claimed_device(body: Body) -> str | None:
    return next((name for key in DEVICE_KEYS if key in body and (name := as_name(body[key]))), None)


def signed(rows: list[Row], principal: object) -> list[Row]:
    if name := as_name(principal):
        for row in rows:
            row.principal = name
    return rows


def long_name() -> Refused:
    return Refused("name_too_long", f"a name may have {LONGEST_NAME} characters")


def _too_deep() -> Refused:
    return Refused("too_deep", f"JSON may nest {DEEPEST} deep")


def _holds_a_secret(node: Body) -> bool:
    """As in {"setting": "password", "value": "..."}."""
    names = (node.get(key) for key in _NAMING_KEYS)
    levels = {secrecy(name[:LONGEST_NAME]) for name in names if isinstance(name, str)} - {Secrecy.NONE}
    value = from_json(node["value"])
    return any(value is None or is_secret(level, value) for level in levels)


def _text(data: bytes) -> str:
    try:
        text = data.decode().removeprefix("\ufeff").strip(BLANK)
    except UnicodeDecodeError:
        raise Refused("binary", "the payload is not UTF-8 text") from None
    if text.startswith('"') and not text.startswith('"['):
        with suppress(msgspec.DecodeError):
            return str(_decode_json(text)).strip(BLANK)
    return text


def parse_json(text: str) -> Any:
    try:
        try:
            return _decode_json(text)
        except msgspec.DecodeError:
            return _decode_json(_STRING_OR_NAN.sub(lambda match: match[1] or "null", text))
    except RecursionError:
        raise _too_deep() from None
    except msgspec.DecodeError as error:
        raise Refused("bad_json", str(error)) from None
