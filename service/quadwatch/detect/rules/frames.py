"""Works out an expression for many series at once. True is 1, false is 0, and unknown is NaN."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from quadwatch.detect.contract import Site
from quadwatch.detect.rules import board as rows
from quadwatch.detect.rules.board import NOWHERE, Board, first_row
from quadwatch.detect.rules.programs import BLOCK, Program, Programs, run
from quadwatch.domain.arrays import Array
from quadwatch.domain.meanings import Meaning
from quadwatch.domain.times import HOUR
from quadwatch.inventory.records import Record
from quadwatch.rulebook.expressions import Node

LEAST_PEERS = 5  # rooms
_NONE_GIVEN, _UNKNOWN = np.zeros((0, 0)), Record("")


class Column(NamedTuple):
    """One input, for each series that the rule is asked about. Several inputs have a row each."""

    slots: Array
    factor: Array  # these two turn a reading into its quantity's unit
    offset: Array
    raw: Array
    is_broken: Array


class Recall(Protocol):
    def __call__(self, node: Node, frame: "Frame") -> Array: ...


@dataclass
class Frame:
    site: Site
    board: Board
    programs: Programs
    columns: Column  # all inputs, the subject first
    now: Array | float
    period: float
    recall: Recall  # what a function that learns has learned
    _known: dict[Program, Array] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.subjects: Array = self.columns.slots[0]

    @cached_property
    def inputs(self) -> dict[str, Column]:
        return dict(zip(self.programs.inputs, map(Column, *self.columns), strict=True))

    def over(self, period: float) -> "Frame":
        return replace(self, period=period, _known={})

    def only(self, chosen: Array) -> "Frame":
        """It keeps what was worked out, since some of that rests on the others."""
        return replace(
            self,
            columns=Column(*[each.take(chosen, axis=1) for each in self.columns]),
            now=self.now[chosen] if isinstance(self.now, np.ndarray) else self.now,
            _known={program: values[chosen] for program, values in self._known.items()},
        )

    def each(self, node: Node) -> Array:
        return self._value(self.programs.of(node))

    def stored(self, row: int, column: Column) -> Array:
        return np.asarray(self.board.table[row][column.slots])

    def summed(self, row: int, column: Column) -> Array:
        return self.stored(first_row(self.period) + row, column)

    def by_class(self, column: Column, fact: Callable[[Meaning], bool]) -> Array:
        return np.asarray(self.board.by_class(fact)[self.board.class_ids[column.slots]])

    def run(self, program: Program, columns: Column) -> Array:
        given = np.array([self._value(each) for each in program.given]) if program.given else _NONE_GIVEN
        summary = self.board.table[first_row(self.period) :]
        values, found = np.empty((len(program.steps), BLOCK)), np.empty(columns.slots.shape[1])
        run(program.steps, program.numbers, given, *columns, summary, self.board.is_held, values, found)
        return found

    def _value(self, program: Program) -> Array:
        if (found := self._known.get(program)) is None:
            if not program.is_given:
                found = self.run(program, self.columns)
            elif (node := program.node).period:
                found = self.recall(node, self)
            else:
                found = OF_INPUTS[node.op](self, self.inputs[node.arguments[0].name])
            self._known[program] = found
        return found


def _summary(op: str) -> Callable[[Frame, Column], Array]:
    program = Programs(["only"]).of(Node(op, (Node("input", name="only"),)))
    return lambda frame, column: frame.run(program, Column(*(each[None] for each in column)))


low, high, mean = map(_summary, ("low", "high", "mean"))


def _is_energy(meaning: Meaning) -> bool:
    return meaning.quantity == "energy"


def _is_counter(meaning: Meaning) -> bool:
    return meaning.is_counter


def _is_in_plant(meaning: Meaning) -> bool:
    return meaning.context == "plant"


def _rise(frame: Frame, column: Column) -> Array:
    return np.asarray((frame.stored(rows.LAST, column) - frame.summed(rows.BEFORE, column)) * column.factor)


def _kilowatts(frame: Frame, column: Column) -> Array:
    is_energy, is_counter = frame.by_class(column, _is_energy), frame.by_class(column, _is_counter)
    used = np.where(is_counter, _rise(frame, column), frame.summed(rows.TOTAL, column) * column.factor)
    is_known = (used >= 0) & (frame.summed(rows.COUNT, column) > 0)
    return np.where(is_energy, np.where(is_known, used * HOUR / frame.period, np.nan), mean(frame, column))


def _hours_missing(frame: Frame, column: Column) -> Array:
    return np.asarray(frame.stored(rows.ABSENT_HOURS, column) * (frame.stored(rows.STEADY_HOURS, column) > 0))


def _among_peers(frame: Frame, column: Column) -> tuple[Array, ...]:
    """The median of each one's building, and the median distance from that. Several rules ask the same."""
    means = mean(frame, column)
    if frame.board.peers[0] != (asked := (np.max(frame.now, initial=0), column.slots.tobytes(), means.tobytes())):
        found, places = np.full((2, len(means)), np.nan), np.flatnonzero(~np.isnan(means))
        buildings = _buildings(frame, column.slots[places])
        places, buildings = places[buildings >= 0], buildings[buildings >= 0]
        found[0, places] = _medians(means[places], buildings)
        found[1, places] = _medians(np.abs(means[places] - found[0, places]), buildings)
        frame.board.peers = asked, tuple(found)
    return frame.board.peers[1]


def _buildings(frame: Frame, slots: Array) -> Array:
    """A number for each one's building, or -1 if that has too few of their rooms."""
    records, devices = frame.site.inventory.state.records, frame.board.names.devices
    zones: defaultdict[str | None, set[str]] = defaultdict(set)
    own = [records.get(devices[slot] or "", _UNKNOWN) for slot in slots.tolist()]
    for record in own:
        if len(some := zones[record.building]) < LEAST_PEERS:
            some.add(record.zone)
    numbers = {name: n if name and len(some) >= LEAST_PEERS else -1 for n, (name, some) in enumerate(zones.items())}
    return np.array([numbers[record.building] for record in own], np.int64)


def _medians(values: Array, groups: Array) -> Array:
    """For each value, that of its group."""
    rising, counts = np.argsort(values), np.bincount(groups)
    narrow = groups[rising].astype(np.min_scalar_type(len(counts)))  # up to 16 bits, the sort is a radix sort
    ordered = values[rising[np.argsort(narrow, kind="stable")]]
    middles = counts.cumsum() - counts + [(counts - 1) // 2, counts // 2]
    below, above = ordered.take(middles, mode="clip")  # a group with no values is not asked for
    return np.asarray((below + above) / 2)[groups]


OF_INPUTS: dict[str, Callable[[Frame, Column], Array]] = {
    **{"rise": _rise, "kilowatts": _kilowatts, "hours_missing": _hours_missing},
    "has": lambda frame, column: 1.0 * (column.slots != NOWHERE),
    "broken": lambda frame, column: column.is_broken + 0 * column.raw,
    "idle": lambda frame, column: frame.board.are_idle(column.slots),
    "idle_duct": lambda frame, column: frame.board.are_idle(column.slots) * frame.by_class(column, _is_in_plant),
    "readings": lambda frame, column: frame.summed(rows.COUNT, column),
    "hours_unread": lambda frame, column: (frame.now - frame.stored(rows.TIME, column)) / HOUR,
    "starts": lambda frame, column: frame.stored(rows.STARTS, column),
    "hours_still": lambda frame, column: frame.stored(rows.STILL_HOURS, column).clip(0),
    "peers": lambda frame, column: _among_peers(frame, column)[0],
    "peer_spread": lambda frame, column: _among_peers(frame, column)[1],
}


def reads_latest(node: Node) -> bool:
    """Whether it may need an input's latest reading, and not only what the board has summed up."""
    if node.op in ("input", "broken"):
        return True
    return node.op not in ("low", "high", "mean", *OF_INPUTS) and any(map(reads_latest, node.arguments))


def compile_kernel() -> None:
    """Or else the first rule that is asked would wait for it."""
    nothing = np.zeros((1, 0))
    columns = Column(nothing.astype(np.int64), nothing, nothing, nothing, nothing > 0)
    run(np.zeros((0, 4), np.int64), nothing[0], nothing, *columns, nothing, columns.is_broken[0], nothing, nothing[0])
