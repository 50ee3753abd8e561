"""Sparkplug B: `spBv1.0/<group>/<type>/<node>[/<device>]`. A birth names and types the metrics that follow."""

import struct
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from quadwatch.domain.errors import Refused
from quadwatch.domain.rows import Row
from quadwatch.ingest.decoders.families.sparkplug_schema import parse
from quadwatch.ingest.decoders.limits import LONGEST_NAME
from quadwatch.ingest.decoders.memory import Memory
from quadwatch.ingest.decoders.payload import Family, Payload, Readings, Topic, long_name

BASE = "spBv1.0"
TYPES = tuple(scope + kind for scope in "ND" for kind in ("BIRTH", "DEATH", "DATA", "CMD"))
_SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}  # by data type
_DATE_TIME = 13
VALUE_FIELDS = frozenset(f"{kind}_value" for kind in ("int", "long", "float", "double", "boolean", "string"))
_UNIT_PROPERTIES = (b"engunit", b"engunits", b"unit", b"units")
MAX_DEVICES = 2_000  # of one node, that its death takes offline


class Birth(Struct, array_like=True):
    session: int = 0  # counts the node's births; each makes its devices' earlier births void
    names: dict[int, str] = {}
    types: dict[str, int] = {}
    bd_seq: int | None = None  # a node's death names the birth that it ends by this number


_UNBORN = Birth()


def owns(topic: Topic) -> bool:
    return topic.levels[0] == BASE


def decode(payload: Payload) -> Readings:
    if len(payload.levels) not in (4, 5) or payload.levels[2] not in TYPES:
        return {}  # a host application's STATE
    _, group, kind, node, *below = payload.levels
    device, message = "/".join([group, node, *below]), parse(payload.data)
    if len(device) > LONGEST_NAME:
        raise long_name()
    time = payload.clock(message.timestamp)
    if kind == "DDEATH":
        return {device: payload.online(False, time)}
    of_node = _latest_birth(payload.memory, f"{group}/{node}")
    if kind == "NDEATH":
        return _death(payload, device, of_node.bd_seq, _bd_seq(message))
    if kind.endswith("BIRTH"):
        birth = Birth(of_node.session + (not below), bd_seq=_bd_seq(message))
        rows = payload.online(True, time) + _rows(payload, message, time, birth, is_birth=True)
        payload.memory.put(birth_key(device), birth)
        _note_birth(payload, f"{group}/{node}", device)
        return {device: rows}
    if kind.endswith("CMD"):
        payload.kind = "command"
    return {device: _rows(payload, message, time, birth_of(payload.memory, f"{group}/{node}", device))}


def birth_key(device: str) -> str:
    return f"sparkplug {device}"


def birth_of(memory: Memory, node: str, device: str) -> Birth:
    """The one that is in force. The device may be the node itself."""
    of_node, own = _latest_birth(memory, node), _latest_birth(memory, device)
    return own if own.session == of_node.session else _UNBORN


def _latest_birth(memory: Memory, device: str) -> Birth:
    return memory.get(birth_key(device), Birth) or _UNBORN


def is_reading(name: str) -> bool:
    return name != "bdSeq" and not name.startswith("Node Control/")


def _bd_seq(message: Any) -> int | None:
    return next((metric.long_value or metric.int_value for metric in message.metrics if metric.name == b"bdSeq"), None)


def _note_birth(payload: Payload, node: str, device: str) -> None:
    key = f"sparkplug-devices {node}"
    born = payload.memory.get(key, list[str]) or []
    if device == node and born:
        payload.memory.put(key, [])
    elif device != node and device not in born and len(born) < MAX_DEVICES:
        payload.memory.put(key, [*born, device])


def _death(payload: Payload, node: str, born_as: int | None, dies_as: int | None) -> Readings:
    """It is a last will: written at connect time, and sent late if the node has connected again meanwhile."""
    if born_as is not None and dies_as is not None and born_as != dies_as:
        return {}
    devices = payload.memory.get(f"sparkplug-devices {node}", list[str]) or []
    return {name: payload.online(False) for name in (node, *devices)}


def _unit(properties: Any) -> str | None:
    pairs = zip(properties.keys, properties.values, strict=False)
    return next((value.text.decode(errors="replace") for key, value in pairs if key.lower() in _UNIT_PROPERTIES), None)


def _rows(payload: Payload, message: Any, time: float, birth: Birth, is_birth: bool = False) -> list[Row]:
    rows, is_any_named, sent_at = [], False, message.timestamp
    for name, metric, field in _named(payload, message, "", birth, is_birth):
        is_any_named, value = True, None
        if field in VALUE_FIELDS and not metric.is_null and is_reading(name):
            value = value_of(metric, field, metric.datatype or birth.types.get(name, 0))
        stamp = metric.timestamp
        own = payload.rows(name, value, payload.clock(stamp, time) if stamp and stamp != sent_at else time)
        if metric.HasField("properties") and (unit := _unit(metric.properties)):
            if own:
                payload.measured_in(own, unit)
            else:  # a birth may have no value for it yet
                payload.unsent_units[name] = unit
        rows += own
    if not is_any_named and not is_birth and message.metrics:
        raise Refused("unknown_alias", "the metrics have only aliases, and no birth has named them")
    return rows


def _named(
    payload: Payload, holder: Any, prefix: str, birth: Birth, is_birth: bool
) -> Iterator[tuple[str, Any, str | None]]:
    """Each metric with its name and its value's field. The members of a template follow it, named below it."""
    for metric in holder.metrics:
        if sent := metric.name:
            name = prefix + sent.decode(errors="replace")
        elif not (metric.HasField("alias") and (name := birth.names.get(metric.alias, ""))):
            payload.count(1)
            continue
        if len(name) > LONGEST_NAME:
            raise long_name()
        if is_birth:
            birth.types[name] = metric.datatype
            if metric.HasField("alias"):
                birth.names[metric.alias] = name
        yield name, metric, (field := metric.WhichOneof("value"))
        if field == "template_value" and not metric.template_value.is_definition:
            yield from _named(payload, metric.template_value, f"{name}/", birth, is_birth)


def value_of(metric: Any, field: str, datatype: int) -> Any:
    if datatype == _DATE_TIME:
        return None
    value = getattr(metric, field)
    if field == "double_value":
        return value
    if field == "string_value":
        return value.decode(errors="replace")
    if field == "float_value":
        return _shortest(value)
    if field in ("int_value", "long_value"):
        width = 32 if field == "int_value" else 64
        if bits := min(_SIGNED_BITS.get(datatype, 0), width):
            value &= (1 << bits) - 1
            return value - (1 << bits) if value >> (bits - 1) else value
        if not datatype and value >> (width - 1):
            return None  # huge or negative: only the birth could tell
    return value


def _shortest(value: float) -> float:
    """21.3 for the 32-bit float 21.299999237060547."""
    short = float(f"{value:.7g}")
    return short if abs(short) < 1e38 and struct.pack("f", short) == struct.pack("f", value) else value


FAMILY = Family("sparkplug-b", decode, owns, BASE)
