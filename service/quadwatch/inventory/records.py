"""The inventory's state."""

from msgspec import Struct, field

from quadwatch.domain.corrections import Answer
from quadwatch.domain.meanings import Meaning, Series
from quadwatch.inventory.inference import Learned, Sample
from quadwatch.inventory.partners import Partners
from quadwatch.inventory.pieces import Piece
from quadwatch.inventory.statements import Stack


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
