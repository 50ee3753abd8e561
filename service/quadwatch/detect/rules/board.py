"""What rules read: each series' latest reading, and its present hour and day, in arrays.

A series has a *slot*, which is a column. A number's is its index in the numeric bank. Flags and words have negative
ones, which count from the other end. Series with the same meaning share a *class*, and all that follows from it.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

from quadwatch.detect.numeric.records import FAULTY, IDLE, WORKING
from quadwatch.domain.arrays import Array
from quadwatch.domain.meanings import Meaning, Series
from quadwatch.domain.quantities import about
from quadwatch.domain.times import HOUR

COUNT, TOTAL, LOW, HIGH, BEFORE = range(5)  # of the hour, and again of the day. BEFORE is the last reading before it
DAY_ROWS = 5
# LAST is the last good reading. Still hours are -1 once it has moved. STARTS are those of this hour.
LAST, STEADY_HOURS, ABSENT_HOURS, STILL_HOURS, RAW, TIME, HAS_REPEATED, STARTS = range(10, 18)
_EMPTY = np.array([*(0, 0, np.inf, -np.inf, np.nan) * 2, np.nan, 0, 0, 0, np.nan, np.nan, 0, 0])[:, None]

NOWHERE = -1  # the slot of an optional input that was not found
COLUMNS_AT_ONCE = 8_192  # so many stay in the processor's cache
STEADY_AFTER_HOURS = 48  # only then can a field be missed

# A reading as rules see it. `entry` is its message's place in the batch, and `row` its own among numbers or flags.
EVENT = np.dtype(
    [
        ("slot", "i8"),
        ("entry", "i8"),
        ("time", "f8"),
        ("value", "f8"),
        ("is_broken", "?"),
        ("row", "i8"),
        ("state", "i1"),
    ]
)


class Class(NamedTuple):
    meaning: Meaning
    is_flag: bool

    @property
    def is_held(self) -> bool:
        """Whether a reading holds until the next, however long that takes."""
        is_told = self.meaning.role in ("set_point", "command", "status")
        return self.is_flag or is_told or "held" in about(self.meaning.quantity).traits


def empty(width: int) -> Array:
    return np.repeat(_EMPTY, width, axis=1)


class Columns(Struct):
    table: np.ndarray = field(default_factory=lambda: empty(1))
    flag_columns: int = 1
    flags: dict[Series, int] = {}
    free: list[int] = []
    senders: dict[int, None] = {}  # the devices that have spoken in this hour
    idle: frozenset[str] = frozenset()  # the equipment that did not run for all of the last hour
    faulty: frozenset[str] = frozenset()  # and that for which one of its own rules then held


class Feeds:
    """Numbers each piece of equipment together with what serves it. 0 is no equipment."""

    def __init__(self) -> None:
        self.listed: list[tuple[str, ...]] = [()]
        self._ids: dict[tuple[str, ...], int] = {(): 0}
        self._idle, self._faulty, self._states = frozenset[str](), frozenset[str](), np.zeros(0, np.int8)
        self._resting = np.zeros(0, np.bool_), frozenset[str]()  # the last that were asked for, and the answer

    def id_of(self, feeds: tuple[str, ...]) -> int:
        if (found := self._ids.setdefault(feeds, len(self.listed))) == len(self.listed):
            self.listed.append(feeds)
        return found

    def resting(self, are_resting: Array, before: frozenset[str]) -> frozenset[str]:
        """The pieces of these lists. It gives `before` itself if they are the same, which keeps `states` good."""
        if self._resting[1] is not before or not np.array_equal(self._resting[0], are_resting):
            found = frozenset([self.listed[at + 1][0] for at in np.flatnonzero(are_resting[1:]).tolist()])
            self._resting = are_resting, before if found == before else found
        return self._resting[1]

    def states(self, idle: frozenset[str], faulty: frozenset[str]) -> Array:
        if idle is not self._idle or faulty is not self._faulty:
            self._idle, self._faulty, self._states = idle, faulty, self._states[:0]
        if new := self.listed[len(self._states) :]:
            runs, is_well = (np.fromiter(map(each.isdisjoint, new), np.bool_) for each in (idle, faulty))
            self._states = np.append(self._states, np.where(runs, np.where(is_well, WORKING, FAULTY), IDLE))
        return self._states


class Names:
    """The series in each slot. A pair for each would take four times the room."""

    def __init__(self, width: int) -> None:
        self.devices: list[str | None] = [None] * width
        self._attributes = [""] * width

    def __len__(self) -> int:
        return len(self.devices)

    def __iter__(self) -> Iterator[Series | None]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, slot: int) -> Series | None:
        return None if (device := self.devices[slot]) is None else (device, self._attributes[slot])

    def __setitem__(self, slot: int, series: Series | None) -> None:
        self.devices[slot], self._attributes[slot] = series or (None, "")

    def widen(self, at: int, more: int) -> None:
        self.devices[at:at], self._attributes[at:at] = [None] * more, [""] * more


class Board:
    def __init__(self, state: Columns) -> None:
        self.state, width = state, state.table.shape[1]
        self.names = Names(width)
        self.class_ids, self.owners = np.zeros(width, np.int32), np.zeros(width, np.int32)  # class 0 is no series
        self.followers = np.zeros(width, np.int64)  # the bits of the rules for which the evaluator has something on it
        self.is_held = np.zeros(width, np.bool_)  # as its class says
        self.feed_ids, self.feeds = np.zeros(width, np.int32), Feeds()
        self.peers: tuple[object, tuple[Array, ...]] = None, ()  # the last that were worked out, with what they are of
        self._by_class: dict[Callable[[Meaning], bool], Array] = {}
        self.classes: list[Class] = [Class(Meaning(), False)]
        self._held = [False]  # by class
        self._class_ids: dict[Class, int] = {}

    @property
    def table(self) -> Array:
        return self.state.table

    def class_id(self, own: Class) -> int:
        if (found := self._class_ids.get(own)) is None:
            found = self._class_ids[own] = len(self.classes)
            self.classes.append(own)
            self._held.append(own.is_held)
            self._by_class.clear()
        return found

    def by_class(self, fact: Callable[[Meaning], bool]) -> Array:
        if (found := self._by_class.get(fact)) is None:
            found = self._by_class[fact] = np.array([fact(each.meaning) for each in self.classes])
        return found

    def are_idle(self, slots: Array) -> Array:
        return np.asarray(self.states(slots) == IDLE, float)

    def states(self, slots: Array) -> Array:
        return self.feeds.states(self.state.idle, self.state.faulty)[self.feed_ids[slots]]

    def slots_where(self, is_chosen: Array) -> Array:
        """In rising order."""
        columns, numbers = np.flatnonzero(is_chosen), len(self.names) - self.state.flag_columns
        cut = np.searchsorted(columns, numbers)
        return np.concatenate([columns[cut:] - len(self.names), columns[:cut]])

    def know(self, slot: int, series: Series, owner: int, class_id: int, feeds: tuple[str, ...]) -> None:
        if slot >= len(self.names) - self.state.flag_columns:
            self.make_room(slot)
        self.names[slot], self.owners[slot], self.class_ids[slot] = series, owner, class_id
        if len(self.feeds.listed) > 2 * len(self.names):  # most are of pieces that have gone
            old, self.feeds = self.feeds.listed, Feeds()
            self.feed_ids[:] = [self.feeds.id_of(old[each]) for each in self.feed_ids.tolist()]
        self.is_held[slot], self.feed_ids[slot] = self._held[class_id], self.feeds.id_of(feeds)

    def make_room(self, index: int) -> None:
        if (numbers := len(self.names) - self.state.flag_columns) <= index:
            self._widen(numbers, index + index // 8 + 16 - numbers)

    def new_flag(self, series: Series) -> int:
        state = self.state
        if not state.free:
            more = state.flag_columns // 8 + 16
            self._widen(len(self.names) - state.flag_columns, more)
            state.free = [*range(-state.flag_columns - more, -state.flag_columns)]
            state.flag_columns += more
        slot = state.flags[series] = state.free.pop()
        return slot

    def clear(self, slot: int) -> None:
        if slot < len(self.names) - self.state.flag_columns:
            self.table[:, slot], self.names[slot], self.class_ids[slot] = _EMPTY[:, 0], None, 0
            self.is_held[slot], self.feed_ids[slot] = False, 0

    def add(self, events: Array) -> None:
        table, slots, values = self.table, events["slot"].copy(), events["value"].copy()
        table[RAW][slots], table[TIME][slots] = values, events["time"]
        if np.count_nonzero(is_broken := events["is_broken"]):
            table[ABSENT_HOURS][slots[is_broken]] = -1  # it is there, though broken
            slots, values = slots[~is_broken], values[~is_broken]
        np.add.at(table[COUNT], slots, 1.0)
        np.add.at(table[TOTAL], slots, values)
        np.minimum.at(table[LOW], slots, values)
        np.maximum.at(table[HIGH], slots, values)
        if np.count_nonzero(runs := self.by_class(_tells_of_running)[self.class_ids[slots]]):
            self._count_starts(slots[runs], values[runs])
        table[LAST][slots] = values

    def _count_starts(self, slots: Array, values: Array) -> None:
        order = np.argsort(slots, kind="stable")
        slots, values, before = slots[order], values[order], self.table[LAST][slots[order]]
        before[1:] = np.where(slots[1:] == slots[:-1], values[:-1], before[1:])
        np.add.at(self.table[STARTS], slots[(values > 0) & (before == 0)], 1.0)

    def find_repeats(self, events: Array) -> None:
        """A message whose flags all say what they said before shows that they are not only sent on a change."""
        self._repeating = np.zeros(0, np.int64)
        is_held = self.is_held[events["slot"]]
        if not np.count_nonzero(is_held > self.table[HAS_REPEATED][events["slot"]]):
            return
        held = events.compress(is_held)
        held = held.take(np.argsort(held["slot"], kind="stable"))
        slots, entries, values = held["slot"], held["entry"], held["value"]
        before = np.where(np.diff(slots, prepend=slots[0] - 1) != 0, self.table[RAW][slots], np.roll(values, 1))
        is_new = ~np.isin(entries, entries[values != before]) & (self.table[HAS_REPEATED][slots] == 0)
        self._repeating, first = np.unique(slots[is_new], return_index=True)
        self.table[HAS_REPEATED, self._repeating] = 1 + entries[is_new][first]  # until `keep_repeats`

    def repeats(self, slots: Array, entries: Array | int) -> Array:
        since = self.table[HAS_REPEATED][slots]
        return np.asarray((since > 0) & (since <= entries + 1))

    def keep_repeats(self) -> None:
        self.table[HAS_REPEATED, self._repeating] = 1

    def end_hour(self) -> None:
        """Add the hour to the day. `restart` each once it has been read."""
        starts = range(0, len(self.names), COLUMNS_AT_ONCE)
        unheard = np.concatenate([at + _end_hour(self.table[:, at : at + COLUMNS_AT_ONCE]) for at in starts])
        if len(unheard) and self.state.senders:
            unheard, steady = unheard[np.isin(self.owners[unheard], list(self.state.senders))], self.table[STEADY_HOURS]
            self.table[ABSENT_HOURS, unheard] += 1
            steady[unheard] *= steady[unheard] >= STEADY_AFTER_HOURS
        self.state.senders = {}

    def restart(self, period: float) -> None:
        first = first_row(period)
        self.table[first : first + BEFORE] = _EMPTY[:BEFORE]
        self.table[first + BEFORE], self.table[STARTS] = self.table[LAST], 0

    def _widen(self, at: int, more: int) -> None:
        self.state.table = np.hstack([self.table[:, :at], empty(more), self.table[:, at:]])
        self.names.widen(at, more)
        self.feed_ids = np.insert(self.feed_ids, [at] * more, 0)
        self.is_held = np.insert(self.is_held, [at] * more, False)
        self.class_ids = np.insert(self.class_ids, [at] * more, 0)
        self.owners = np.insert(self.owners, [at] * more, 0)
        self.followers = np.insert(self.followers, [at] * more, 0)


def _end_hour(table: Array) -> Array:
    """Gives the columns that have had readings, but none in this hour."""
    hour, day = table[:DAY_ROWS], table[DAY_ROWS:LAST]
    day[:LOW] += hour[:LOW]
    np.minimum(day[LOW], hour[LOW], out=day[LOW])
    np.maximum(day[HIGH], hour[HIGH], out=day[HIGH])
    is_read, still, steady, absent = hour[COUNT] > 0, table[STILL_HOURS], table[STEADY_HOURS], table[ABSENT_HOURS]
    has_moved = (hour[LOW] < hour[HIGH]) | (np.abs(table[LAST] - hour[BEFORE]) > 0) | (still < 0)
    still[:] = np.where(has_moved, -1, still + is_read)
    is_heard = is_read | (absent < 0)
    steady += is_heard
    absent[is_heard] = 0
    return np.flatnonzero(~is_heard & (steady > 0))


def _tells_of_running(meaning: Meaning) -> bool:
    return meaning.quantity == "running"


def first_row(period: float) -> int:
    return 0 if period == HOUR else DAY_ROWS
