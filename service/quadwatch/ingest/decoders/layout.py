"""The fast path for a topic whose JSON keeps its keys from one message to the next.

The families decode its first messages. From one of those, each member of the JSON is sorted: it is a reading, the time
stamp, or a constant, which is anything that gave no row, such as a name or a unit. The parser is then told that
shape. A later message that has it, with the same constants, can differ only in its values and its time.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw, Struct

from quadwatch.domain.events import Entry
from quadwatch.domain.rows import Row
from quadwatch.ingest.decoders.flat import LARGEST_PAYLOAD, SPECIAL_KEYS, Number
from quadwatch.ingest.decoders.memory import Memory
from quadwatch.ingest.decoders.payload import ENVELOPE, SERIAL_KEYS, Outline, Payload
from quadwatch.ingest.decoders.secrets import storable
from quadwatch.ingest.decoders.stamps import TIME_KEYS, device_time
from quadwatch.ingest.decoders.values import from_text

MAX_SHAPES = 2_000  # past this, topics of further shapes go on taking the long way
MAX_MEMBERS, MAX_CONSTANT_BYTES = 128, 1_024  # of one message
_READING_TYPES = {int: Number, float: Number, bool: bool, str: str}
_NOT_IN_ENVELOPE = (*TIME_KEYS, "attribute")  # with one of these, a message would be timed or read differently


class _Unfit(Exception):
    """More than the values of the readings could change what such a message gives."""


class _Node(NamedTuple):
    """An object or an array. Each member has a type or is a node; one of the type None must be absent or null."""

    members: tuple[tuple[str, Any], ...]
    is_array: bool = False
    allows_others: bool = False


@dataclass
class _Survey:
    """Sorts the members of one message. A member's place is its path in the parsed struct."""

    attributes: list[str]
    readings: list[str] = field(default_factory=list)
    words: list[int] = field(default_factory=list)  # which of the readings are text
    stamps: list[str] = field(default_factory=list)
    constants: list[str] = field(default_factory=list)

    def envelope(self, body: Any, outline: Outline) -> _Node:
        """Of what surrounds the readings, only the members that the outline names are looked at."""
        self.stamps, self.constants = ["m1"], ["m2"]
        first, *deeper = outline.readings
        for key in outline.readings:
            body = body.get(key) if isinstance(body, dict) else None
        node = self.node(body, "", "m0." * len(outline.readings))
        for key in reversed(deeper):
            node = _Node(((key, node),), allows_others=True)
        absent = [(key, None) for key in _NOT_IN_ENVELOPE if key != outline.stamp]
        return _Node(((first, node), (outline.stamp, Any), (outline.sender, Raw), *absent), allows_others=True)

    def node(self, node: Any, prefix: str, place: str) -> _Node:
        if not isinstance(node, dict | list) or len(node) > MAX_MEMBERS:
            raise _Unfit
        if isinstance(node, dict):
            return _Node(tuple(self._members(node, prefix, place)))
        if any(isinstance(child, dict) for child in node):  # which could name themselves
            raise _Unfit
        return _Node(tuple(self._members({str(at): child for at, child in enumerate(node)}, prefix, place)), True)

    def _members(self, node: dict[str, Any], prefix: str, place: str) -> Iterator[tuple[str, Any]]:
        for at, (key, child) in enumerate(node.items()):
            name, here = prefix + key, f"{place}m{at}"
            gave_rows = any(each == name or each.startswith(f"{name}.") for each in self.attributes)
            if key in SPECIAL_KEYS and (gave_rows or key not in ENVELOPE):
                raise _Unfit
            if key in TIME_KEYS:
                if place or self.stamps:
                    raise _Unfit
                self.stamps.append(here)
                yield key, Any
            elif not gave_rows:
                self.constants += [] if key in SERIAL_KEYS else [here]
                yield key, Raw
            elif type(child) in _READING_TYPES:
                self.words += [len(self.readings)] if type(child) is str else []
                self.readings.append(here)
                yield key, _READING_TYPES[type(child)]
            else:
                yield key, self.node(child, f"{name}.", f"{here}.")


class _Shape(NamedTuple):
    """What all the topics of one kind of device share."""

    parse: Callable[[bytes], object]
    members: Callable[[object], tuple[Any, ...]]  # the readings, any stamp, and the constants
    attributes: tuple[tuple[int, str], ...]  # each with its place
    words: tuple[int, ...]
    has_stamp: bool
    first_constant: int


class Layout(Struct, gc=False):
    """The rows that the topic gives, but for their time and values."""

    device: str
    zone: str
    family: str
    kind: str
    shape: _Shape
    constants: tuple[Raw, ...]
    tz: tzinfo
    memory: Memory
    remembered: tuple[str, bytes] | None  # what the device's name rests on

    def rows(self, data: bytes, received: float) -> list[Row] | None:
        """None leaves the message to the families."""
        parse, members, attributes, words, has_stamp, first_constant = self.shape
        try:
            values = members(parse(data)) if len(data) <= LARGEST_PAYLOAD else None
        except (ValueError, RecursionError):
            return None
        if values is None or values[first_constant:] != self.constants:
            return None
        if self.remembered and self.memory.use(self.remembered[0]) != self.remembered[1]:
            return None
        time, kind = received, self.kind
        if has_stamp:
            if not (stamp := values[first_constant - 1]):  # a family may look elsewhere then
                return None
            time = device_time(stamp, received, self.tz) or received
        rows = []
        for at, name in attributes:  # quicker than a comprehension over `zip`
            rows.append(Row(time, name, values[at], kind))
        for at in words:
            if (value := _word(values[at])) is None:
                return None
            rows[at].value = value
        return rows


class Layouts:
    def __init__(self) -> None:
        self._shapes: dict[object, _Shape] = {}

    def learned(self, payload: Payload, outline: Outline, entry: Entry) -> Layout | None:
        """From a message that the families have decoded. None unless the fast path gives the very same rows."""
        if not 0 < len(entry.rows) <= MAX_MEMBERS or entry.sent_as or entry.size > LARGEST_PAYLOAD:
            return None
        try:
            shape = self._shape(payload.body, outline, [row.attribute for row in entry.rows])
            found = shape.members(shape.parse(payload.data))[shape.first_constant :]
        except (_Unfit, ValueError):
            return None
        constants = tuple(map(Raw.copy, found))  # or they would keep the whole payload
        if sum(map(len, constants)) > MAX_CONSTANT_BYTES:
            return None
        key, memory = outline.remembered, payload.memory
        remembered = (key, memory.use(key) or b"") if key else None
        layout = Layout(
            entry.device, entry.zone, entry.family, payload.kind, shape, constants, payload.tz, memory, remembered
        )
        return layout if layout.rows(payload.data, payload.received) == entry.rows else None

    def _shape(self, body: object, outline: Outline, attributes: list[str]) -> _Shape:
        survey = _Survey(attributes)
        node = survey.envelope(body, outline) if outline.readings else survey.node(body, "", "")
        places = (*survey.readings, *survey.stamps, *survey.constants)
        if (shape := self._shapes.get(key := (node, places, *attributes))) is None:
            if len(self._shapes) >= MAX_SHAPES or len(survey.readings) != len(attributes):
                raise _Unfit
            members = attrgetter(*places) if len(places) > 1 else _alone(attrgetter(*places))
            parse, first_constant = msgspec.json.Decoder(_struct(node)).decode, len(places) - len(survey.constants)
            named, words = tuple(enumerate(attributes)), tuple(survey.words)
            shape = self._shapes[key] = _Shape(parse, members, named, words, bool(survey.stamps), first_constant)
        return shape


def _struct(node: _Node) -> type[Struct]:
    fields: list[Any] = [
        (f"m{at}", None, None) if kind is None else (f"m{at}", _struct(kind) if isinstance(kind, _Node) else kind)
        for at, (_, kind) in enumerate(node.members)
    ]
    keys = {f"m{at}": key for at, (key, _) in enumerate(node.members)}
    return msgspec.defstruct(
        "Node", fields, rename=keys, array_like=node.is_array, forbid_unknown_fields=not node.allows_others, gc=False
    )


def _alone(member: Callable[[object], object]) -> Callable[[object], tuple[object]]:
    return lambda parsed: (member(parsed),)


@lru_cache(4_096)
def _word(text: str) -> bool | str | None:
    """None for a number, which may name a unit, and for what gives no row."""
    value = from_text(text)
    return value if type(value) is bool else storable(value) if type(value) is str else None
