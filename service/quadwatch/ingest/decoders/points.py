"""A point's value as building automation sends it: with Niagara's or BACnet's status, or with a register's factor."""

import re
from functools import lru_cache
from typing import Any

from quadwatch.domain.units import BACNET_UNITS
from quadwatch.ingest.decoders.limits import LONGEST_NAME

# Niagara writes a point's status in braces, by itself or after the value, and then perhaps the priority in force.
FLAGS = re.compile(
    r"\{ ?((?:ok|null|fault|down|stale|disabled|alarm|unackedAlarm|overridden|start|hidden|modified"
    r"|interpolated|outOfOrder|[, ])*)\}(?: @ \w+)?$"
)
LONGEST_FLAGS = 80
PRESENT_VALUE_KEYS = ("presentValue", "present_value", "present-value", "PresentValue", "Present_Value")
OBJECT_NAME_KEYS = ("objectName", "object_name", "object-name", "ObjectName", "Object_Name")
VALUE_KEYS = ("value", "val", "curVal", *PRESENT_VALUE_KEYS)
FACTORS = (0.001, 0.01, 0.1, 1, 10, 100, 1_000)  # any other is more likely a reading, such as a power factor
_STATUS_BITS = ("inalarm", "fault", "overridden", "outofservice")  # in BACnet's order
_RELIABLE = ("0", "nofaultdetected", "reliable", "none", "")
_INVALID = re.compile(r"null|fault|down|stale|disabled|hidden|outofservice|^bad|^invalid", re.IGNORECASE)
_OBJECT_ID = re.compile(r"(?:(?:analog|binary|multistate)(?:input|output|value)|(?:[ab]|ms?)[iov])\d+$")


@lru_cache(256)
def is_invalid(status: str) -> bool:
    """Whether a status, as Niagara, Haystack or OPC gives it, says that its value is no reading."""
    return _INVALID.search(status) is not None


def split_status(text: str) -> tuple[str, str]:
    """The value and its flags. A status by itself is a value like any other.

    >>> split_status("72.1 °F {overridden} @ 8"), split_status("{ok}")
    (('72.1 °F', 'overridden'), ('{ok}', ''))
    """
    flags = FLAGS.search(text[-LONGEST_FLAGS:]) if "{" in text else None
    value = text.removesuffix(flags[0]).rstrip() if flags else ""
    return (value, flags[1] or "ok") if flags and value else (text, "")


def is_reading(value: object, status: str) -> bool:
    """A contact that is in alarm is heard even if its point is also at fault, since it may be a smoke detector's."""
    is_contact = isinstance(value, bool | str) and not re.match(r"[-+\u2212.\d]", str(value))
    return not is_invalid(status) or ("alarm" in status.lower() and (is_contact or (type(value) is int and value == 1)))


def honoured(node: dict[str, Any]) -> dict[str, Any]:
    """An object with one of `VALUE_KEYS`, whose value is None if its status disowns it, and has its factor applied."""
    key = next(key for key in VALUE_KEYS if key in node)
    if key in PRESENT_VALUE_KEYS and isinstance(unit := node.get("units"), int | str):
        node = node | {"units": BACNET_UNITS.get(_letters(str(unit)[:LONGEST_FLAGS]), unit)}
    if not is_reading(node[key], _status(node)):
        return node | {key: None}
    if has_factor(node) and (number := _number(node[key])) is not None:
        scaled = float(f"{number * float(node['factor']):.12g}")
        # Its bounds are in the register's scale too, and are no readings.
        return {name: each for name, each in node.items() if name not in ("factor", "min", "max")} | {key: scaled}
    return node


def has_factor(node: dict[str, Any]) -> bool:
    return "factor" in node and _number(node["factor"]) in FACTORS


def object_name(node: dict[str, Any]) -> str:
    """Of a BACnet object that has a value, or else empty."""
    name = next((node[key] for key in OBJECT_NAME_KEYS if key in node), "")
    return name.strip() if isinstance(name, str) and present_value_key(node) else ""


def present_value_key(node: dict[str, Any]) -> str:
    return next((key for key in PRESENT_VALUE_KEYS if key in node), "")


def is_own_topic(levels: list[str], name: str) -> bool:
    """Whether a topic is for one object alone: it ends in the object's name, in analogInput_3 or in AI/3."""
    endings = [_letters("".join(levels[-count:])) for count in (1, 2)]
    return any(map(_OBJECT_ID.match, endings)) or _letters(name[:LONGEST_NAME]) in endings


def _status(node: dict[str, Any]) -> str:
    """The flags that are set, in whichever way the gateway spells them."""
    flags = []
    for key, given in node.items():
        name = _letters(key[:LONGEST_FLAGS])
        if name == "statusflags":
            flags += _bits(given)
        elif name == "outofservice" and _is_set(given):
            flags.append(name)
        elif name == "reliability" and present_value_key(node):
            flags += [] if _letters(str(given)[:LONGEST_FLAGS]) in _RELIABLE else ["fault"]
        elif isinstance(given, str) and (name == "curstatus" or (name == "status" and FLAGS.match(given))):
            flags.append(given[:LONGEST_FLAGS])
    return ",".join(flags)


def _bits(given: object) -> list[str]:
    """From {"fault": true}, [0, 1, 0, 0], ["fault"], "0100", "{F,T,F,F}" or "in-alarm;fault"."""
    if isinstance(given, dict):
        given = [name for name, bit in given.items() if _is_set(bit)]
    elif isinstance(given, str):
        given = list(given) if re.fullmatch("[01]{4}", given) else re.findall(r"[\w-]+", given[:LONGEST_FLAGS])
    if not isinstance(given, list):  # gateways pack the bits of a number in either order
        return []
    named = {_letters(each[:LONGEST_FLAGS]) for each in given if isinstance(each, str)}
    return [name for at, name in enumerate(_STATUS_BITS) if name in named or any(map(_is_set, given[at : at + 1]))]


def _is_set(bit: object) -> bool:
    return bit.lower() in ("1", "true", "t") if isinstance(bit, str) else bit == 1


def _number(given: object) -> float | None:
    is_number = type(given) in (int, float, str) and re.fullmatch(r"-?\d{1,15}(\.\d+)?", str(given))
    return float(str(given)) if is_number else None


@lru_cache(1_024)
def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()
