"""What families say of devices and series, before it is known what those are called."""

import re
from dataclasses import dataclass
from functools import lru_cache

from msgspec.structs import replace

from quadwatch.domain.meanings import Claim, Context, Meaning, Role, Source
from quadwatch.domain.rows import Value
from quadwatch.domain.units import LONGEST_UNIT, spelled
from quadwatch.ingest.decoders.limits import LONGEST_LABEL
from quadwatch.ingest.decoders.secrets import storable
from quadwatch.ingest.decoders.values import as_name, from_json

Path = tuple[str | int, ...]  # into a JSON payload; empty for a bare value
CACHED_MEANINGS = 4_096


@dataclass(frozen=True, slots=True)
class Description:
    """A claim about whatever a value at this path of this topic is decoded as."""

    topic: str
    path: Path
    claim: Claim  # its `device` is not yet filled in; nor is its `attribute`, which is None for a device's own
    old_topic: str | None = None  # before the device was renamed


@dataclass(frozen=True, slots=True)
class Availability:
    """On `topic`, these two values say whether the device behind `state_topic` is online."""

    state_topic: str
    state_path: Path
    topic: str
    path: Path
    online: str
    offline: str


def of_series(
    source: Source,
    quantity: object = None,
    unit: object = None,
    label: object = None,
    role: Role | None = None,
    context: Context | None = None,
) -> Claim:
    unit = spelled(unit) if isinstance(unit, str) and len(unit) <= LONGEST_UNIT else None
    return Claim(source, "", "", _text(quantity), _text(unit), context, role, _text(label))


def of_flag(claim: Claim, on: object, off: object, is_switch: bool) -> Claim:
    """With the readings that mean on and off, as they will be stored."""
    return replace(claim, on=_reading(on), off=_reading(off), is_switch=is_switch or None)


def _reading(given: object) -> Value | None:
    value = from_json(given)
    return storable(value[:LONGEST_LABEL]) if isinstance(value, str) else value


def of_device(source: Source, name: object = None, building: object = None, room: object = None) -> Claim:
    return Claim(source, "", name=_text(name), building=_text(building), room=_text(room))


class FixedMeanings:
    """What a family's attributes always mean. The first pattern that matches the end of the name counts."""

    def __init__(self, table: dict[str, Meaning]) -> None:
        self._table = [(re.compile(rf"(?:^|\.)(?:{pattern})$"), meaning) for pattern, meaning in table.items()]
        self.of = lru_cache(CACHED_MEANINGS)(self._find)

    def _find(self, attribute: str) -> Meaning | None:
        return next((meaning for pattern, meaning in self._table if pattern.search(attribute)), None)


def _text(given: object) -> str | None:
    text = as_name(given)
    return storable(text[:LONGEST_LABEL]) if text else None
