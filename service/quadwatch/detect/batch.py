"""The readings of the entries that are judged together."""

from bisect import bisect_right
from dataclasses import dataclass, field

from quadwatch.domain.arrays import Array
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry
from quadwatch.domain.rows import Row


@dataclass
class Batch:
    """A position in it is the number of entries that came before."""

    entries: list[Entry] = field(default_factory=list)
    senders: list[int] = field(default_factory=list)  # each entry's device id
    numbers: bytearray = field(default_factory=bytearray)  # READING records
    rows: list[Row] = field(default_factory=list)  # of those
    ends: list[int] = field(default_factory=list)  # for each entry, the number of those up to its last
    flags: list[tuple[int, Device, Row]] = field(default_factory=list)  # rows that are no numbers, by their entry
    admitted: list[tuple[Device, str]] = field(default_factory=list)  # series that have had their first number
    ticks: list[tuple[int, float]] = field(default_factory=list)  # each one's position and time
    states: Array | None = None  # of each number's equipment, once the rules have seen the batch

    def entry_of(self, place: int) -> int:
        return bisect_right(self.ends, place)

    def numbers_before(self, position: int) -> int:
        return self.ends[position - 1] if position else 0
