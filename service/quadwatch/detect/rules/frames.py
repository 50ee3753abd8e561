"""Works out an expression for many series at once. True is 1, false is 0, and unknown is NaN."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import numpy as np

from quadwatch.detect.contract import Site
from quadwatch.detect.rules import board as rows
from quadwatch.detect.rules.board import NOWHERE, Board, Class, first_row
from quadwatch.domain.arrays import Array
from quadwatch.domain.times import HOUR
from quadwatch.rulebook.expressions import Node

LEAST_PEERS = 5  # rooms


class Column(NamedTuple):
    """One input, for each series that the rule is asked about."""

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
    inputs: dict[str, Column]  # the subject first
    now: Array | float
    period: float
    recall: Recall  # what a function that learns has learned
    _known: dict[Node, Array] = field(default_factory=dict)

    @property
    def subjects(self) -> Array:
        return next(iter(self.inputs.values())).slots

    def over(self, period: float) -> "Frame":
        return replace(self, period=period, _known={})

    def only(self, chosen: Array) -> "Frame":
        """It keeps what was worked out, since some of that rests on the others."""
        inputs = {name: Column(*(each[chosen] for each in column)) for name, column in self.inputs.items()}
        known = {node: values[chosen] if np.ndim(values) else values for node, values in self._known.items()}
        return replace(
            self, inputs=inputs, now=self.now[chosen] if isinstance(self.now, np.ndarray) else self.now, _known=known
        )

    def each(self, node: Node) -> Array:
        values = self.value(node)
        return values if np.ndim(values) else np.full(len(self.subjects), values)

    def value(self, node: Node) -> Array:
        """A constant stays one number."""
        if node.op == "number":
            return np.asarray(node.number)
        if (found := self._known.get(node)) is None:
            if node.op == "input":
                column = self.inputs[node.name]
                found = np.where(column.is_broken, np.nan, column.raw * column.factor + column.offset)
            elif node.period:
                found = self.recall(node, self)
            elif node.op in OF_INPUTS:
                found = OF_INPUTS[node.op](self, self.inputs[node.arguments[0].name])
            else:
                found = OF_VALUES[node.op](*map(self.value, node.arguments))
            self._known[node] = found
        return found

    def stored(self, row: int, column: Column) -> Array:
        return np.asarray(self.board.table[row][column.slots])

    def summed(self, row: int, column: Column) -> Array:
        return self.stored(first_row(self.period) + row, column)

    def by_class(self, column: Column, fact: Callable[[Class], bool]) -> Array:
        return np.asarray(np.array([fact(each) for each in self.board.classes])[self.board.class_ids[column.slots]])


def _compared(compare: np.ufunc) -> Callable[[Array, Array], Array]:
    return lambda a, b: compare(a, b) + 0 * (a + b)


def _otherwise(first: Array, second: Array) -> Array:
    return np.where(np.isnan(first), second, first)


OF_VALUES: dict[str, Callable[..., Array]] = {
    **{"+": np.add, "-": np.subtract, "*": np.multiply, "abs": np.abs, "min": np.minimum, "max": np.maximum},
    **{"<": _compared(np.less), "<=": _compared(np.less_equal), "==": _compared(np.equal)},
    **{">": _compared(np.greater), ">=": _compared(np.greater_equal), "!=": _compared(np.not_equal)},
    "/": lambda a, b: a / np.where(b == 0, np.nan, b),
    "not": lambda a: (a == 0) + 0 * a,
    "and": lambda a, b: np.where((a == 0) | (b == 0), 0.0, 1 + 0 * (a + b)),
    "or": lambda a, b: np.where((np.abs(a) > 0) | (np.abs(b) > 0), 1.0, a + b),
    "if": lambda test, a, b: np.where(test == 0, b, a) + 0 * test,
    "otherwise": _otherwise,
}


def _extreme(frame: Frame, column: Column, row: int, pick: np.ufunc) -> Array:
    found = np.where(frame.summed(rows.COUNT, column) > 0, frame.summed(row, column), np.nan)
    carried = np.where(frame.by_class(column, lambda own: own.is_held), frame.summed(rows.BEFORE, column), np.nan)
    return np.asarray(pick(found, carried) * column.factor + column.offset)


def low(frame: Frame, column: Column) -> Array:
    return _extreme(frame, column, rows.LOW, np.fmin)


def high(frame: Frame, column: Column) -> Array:
    return _extreme(frame, column, rows.HIGH, np.fmax)


def mean(frame: Frame, column: Column) -> Array:
    own = frame.summed(rows.TOTAL, column) / frame.summed(rows.COUNT, column) * column.factor + column.offset
    return np.where(np.isnan(own), low(frame, column), own) if np.isnan(own).any() else own


def _rise(frame: Frame, column: Column) -> Array:
    return np.asarray((frame.stored(rows.LAST, column) - frame.summed(rows.BEFORE, column)) * column.factor)


def _kilowatts(frame: Frame, column: Column) -> Array:
    is_energy = frame.by_class(column, lambda own: own.meaning.quantity == "energy")
    is_counter = frame.by_class(column, lambda own: own.meaning.is_counter)
    used = np.where(is_counter, _rise(frame, column), frame.summed(rows.TOTAL, column) * column.factor)
    is_known = (used >= 0) & (frame.summed(rows.COUNT, column) > 0)
    return np.where(is_energy, np.where(is_known, used * HOUR / frame.period, np.nan), mean(frame, column))


def _hours_missing(frame: Frame, column: Column) -> Array:
    return np.asarray(frame.stored(rows.ABSENT_HOURS, column) * (frame.stored(rows.STEADY_HOURS, column) > 0))


def _among_peers(frame: Frame, column: Column, measure: Callable[[Array], float]) -> Array:
    means, found, buildings = mean(frame, column), np.full(len(column.slots), np.nan), defaultdict(list)
    for place in np.flatnonzero(~np.isnan(means)).tolist():
        name, _ = frame.board.names[column.slots[place]] or ("", "")
        if (record := frame.site.inventory.state.records.get(name)) and record.building:
            buildings[record.building].append((place, record.zone))
    for members in buildings.values():
        places, zones = zip(*members, strict=True)
        if len(set(zones)) >= LEAST_PEERS:
            found[list(places)] = measure(means[list(places)])
    return found


OF_INPUTS: dict[str, Callable[[Frame, Column], Array]] = {
    **{"low": low, "high": high, "mean": mean, "rise": _rise, "kilowatts": _kilowatts, "hours_missing": _hours_missing},
    "has": lambda frame, column: 1.0 * (column.slots != NOWHERE),
    "broken": lambda frame, column: column.is_broken + 0 * column.raw,
    "idle": lambda frame, column: frame.stored(rows.IDLE, column),
    "idle_duct": lambda frame, column: (
        frame.stored(rows.IDLE, column) * frame.by_class(column, lambda own: own.meaning.context == "plant")
    ),
    "readings": lambda frame, column: frame.summed(rows.COUNT, column),
    "hours_unread": lambda frame, column: (frame.now - frame.stored(rows.TIME, column)) / HOUR,
    "hours_still": lambda frame, column: frame.stored(rows.STILL_HOURS, column).clip(0),
    "peers": lambda frame, column: _among_peers(frame, column, lambda means: float(np.median(means))),
    "peer_spread": lambda frame, column: _among_peers(
        frame, column, lambda means: float(np.median(np.abs(means - np.median(means))))
    ),
}
