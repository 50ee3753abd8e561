"""The inventory's state."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, TypeVar

from msgspec import Raw, Struct, field, msgpack
from msgspec.structs import asdict

from quadwatch.domain.corrections import Answer
from quadwatch.domain.devices import Device
from quadwatch.domain.equipment import Equipment
from quadwatch.domain.meanings import Meaning, Relation, Series
from quadwatch.inventory import inference, recognition
from quadwatch.inventory.inference import Learned, Sample
from quadwatch.inventory.partners import Partners
from quadwatch.inventory.pieces import Piece
from quadwatch.inventory.statements import Stack
from quadwatch.inventory.words import CACHED_NAMES

LARGEST_SHARED, SORTS_SHARED = 200, 4_096  # series of a device; different tables
OWN = ""  # in place of a partner's device, where that is the same
_text = lru_cache(CACHED_NAMES)(str)
Shared = TypeVar("Shared")


class Record(Struct, array_like=True, gc=False):
    """A device as of the last review."""

    zone: str
    room: str | None = None  # with its building, and in lower case like the next
    building: str | None = None
    meanings: dict[str, Meaning] = {}
    learned: dict[str, Learned] = {}
    partners: dict[str, Partners] = {}
    pieces: dict[str, Piece] = {}  # by the id of their equipment
    stated_building: str | None = None  # by the user
    is_placed: bool = False  # by anything other than its zone

    def compact(self, name: str) -> None:
        """Hold once what like devices have alike. After that, its tables and lists may be replaced but not changed."""
        self.zone = _text(self.zone)
        self.room, self.building = self.room and _text(self.room), self.building and _text(self.building)
        self.meanings = _shared(_meanings, *self.meanings.items())
        self.learned = _shared(_learned, *self.learned.items())
        self.pair(name, self.partners)
        self.pieces = {name if id == name else _text(id): piece for id, piece in self.pieces.items()}
        for id, piece in self.pieces.items():
            piece.equipment = Equipment(id, _text(piece.equipment.kind), _text(piece.equipment.name))
            piece.home = _text(piece.home)
            piece.attributes = _shared(_names, *piece.attributes)
            piece.served_by = _shared(_names, *piece.served_by)

    def pair(self, name: str, partners: Mapping[str, Partners]) -> None:
        found = [
            (attribute, relation, OWN if device == name else _text(device), key)
            for attribute, some in partners.items()
            for relation, (device, key) in some.items()
        ]
        self.partners = _shared(_partners, *found)


def _shared(make: Callable[..., Shared], *items: object) -> Shared:
    return make(*items) if len(items) > LARGEST_SHARED else _made_once(make, *items)


@lru_cache(SORTS_SHARED)
def _made_once(make: Callable[..., Any], *items: object) -> Any:
    return make(*items)


def _meanings(*items: tuple[str, Meaning]) -> dict[str, Meaning]:
    return {attribute: recognition.shared(meaning) for attribute, meaning in items}


def _learned(*items: tuple[str, Learned]) -> dict[str, Learned]:
    return {attribute: inference.shared(learned) for attribute, learned in items}


def _partners(*items: tuple[str, Relation, str, str]) -> dict[str, Partners]:
    found: dict[str, Partners] = {}
    for attribute, relation, device, key in items:
        found.setdefault(attribute, {})[relation] = device, _text(key)
    return found


def _names(*names: str) -> list[str]:
    return list(names)


class UnitChange(Struct, array_like=True):
    """A series is scored in its first unit, whatever it is sent in now."""

    first: str
    sent: str
    claimed: str  # it becomes `sent` once the readings agree
    last: float | None = None  # the last reading until then, in the first unit


class Retained(Struct, array_like=True, gc=False):
    """A device of which only retained messages have come. It is listed, and not judged."""

    zone: str
    topic: str
    attributes: list[str] = []


class Facts(Struct):
    records: dict[str, Record] = {}
    statements: dict[str, dict[str, Stack]] = {}  # by device, and attribute
    answers: list[Answer] = []  # a later one stands above an earlier one
    new_statements: int = 0  # since those about silent series were counted
    unit_changes: dict[str, dict[str, UnitChange]] = {}
    retained: dict[str, Retained] = {}
    samples: dict[str, dict[str, Sample]] = field(default_factory=dict, name="studies")
    waiting: dict[str, set[str]] = {}  # devices for the next review, with the series whose samples are to be judged
    outdoor: dict[str, Series] = {}  # by building
    scales: dict[str, int] = {}  # how many temperatures are in each unit
    basis: int = 0  # a checksum of the table of words and the spreadsheet that the records follow
    next_review: float = 0.0  # the earliest time for one between ticks
    is_behind: bool = False  # the last review left devices waiting


class _Stored(Facts):
    records: dict[str, Raw] = {}  # type: ignore[assignment]


def loaded(data: bytes, devices: Mapping[str, Device]) -> Facts:
    """Each record is made compact before the next is read, since Python could not give back the room between them."""

    def known(name: str) -> str:
        return device.name if (device := devices.get(name)) else name

    stored, decode = msgpack.decode(data, type=_Stored), msgpack.Decoder(Record).decode
    facts = Facts(**asdict(stored))
    facts.records, facts.samples = {}, {known(name): samples for name, samples in stored.samples.items()}
    for name, raw in zip(map(known, stored.records), stored.records.values(), strict=True):
        record = facts.records[name] = decode(raw)
        record.compact(name)
        if (device := devices.get(name)) and device.zone == record.zone:
            record.zone = device.zone
    return facts
