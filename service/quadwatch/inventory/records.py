"""The inventory's state."""

from functools import lru_cache

from msgspec import Struct, field

from quadwatch.domain.corrections import Answer
from quadwatch.domain.equipment import Equipment
from quadwatch.domain.meanings import Meaning, Series
from quadwatch.inventory import inference, recognition
from quadwatch.inventory.inference import Learned, Sample
from quadwatch.inventory.partners import Partners
from quadwatch.inventory.pieces import Piece
from quadwatch.inventory.statements import Stack
from quadwatch.inventory.words import CACHED_NAMES

LARGEST_SHARED, SORTS_SHARED = 200, 1_024  # series of a device; different devices
_text = lru_cache(CACHED_NAMES)(str)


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
        """Hold once what like devices have alike. `meanings` and a piece's `attributes` must not be changed after."""
        name, self.zone = _text(name), _text(self.zone)
        self.room, self.building = self.room and _text(self.room), self.building and _text(self.building)
        self.meanings = (_meanings if self._is_small else _meanings.__wrapped__)(*self.meanings.items())
        for attribute, learned in self.learned.items():
            self.learned[attribute] = inference.shared(learned)
        for partners in self.partners.values():
            partners |= {relation: (_text(device), _text(key)) for relation, (device, key) in partners.items()}
        self.pieces = {_text(id): piece for id, piece in self.pieces.items()}
        for id, piece in self.pieces.items():
            piece.equipment = Equipment(id, _text(piece.equipment.kind), _text(piece.equipment.name))
            piece.home = _text(piece.home)
            piece.attributes = _attributes(*piece.attributes) if self._is_small else piece.attributes

    @property
    def _is_small(self) -> bool:
        return len(self.meanings) <= LARGEST_SHARED


@lru_cache(SORTS_SHARED)
def _meanings(*items: tuple[str, Meaning]) -> dict[str, Meaning]:
    return {attribute: recognition.shared(meaning) for attribute, meaning in items}


@lru_cache(SORTS_SHARED)
def _attributes(*names: str) -> list[str]:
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
