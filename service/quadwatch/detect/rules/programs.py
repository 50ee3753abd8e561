"""An expression as a list of steps, and the compiled loop that runs it. True is 1, false is 0, and unknown is NaN.

A rule has dozens of operators and a small site has few series, so one call of numpy for each would cost far more than
the arithmetic.
"""

from collections.abc import Sequence
from math import inf, isnan, nan

import numpy as np

from quadwatch.detect.rules import board as rows
from quadwatch.domain.arrays import Array
from quadwatch.methods.compiled import compiled, subroutine
from quadwatch.rulebook.expressions import Node

_OF_COLUMNS = "input", "low", "high", "mean"
_OF_VALUES = "+", "-", "*", "/", "abs", "min", "max", "not", "and", "or", "if", "otherwise"
_COMPARISONS = "<", "<=", "==", ">", ">=", "!="
_CODES = {op: code for code, op in enumerate(("number", "given", *_OF_COLUMNS, *_OF_VALUES, *_COMPARISONS))}
NUMBER, GIVEN, INPUT, LOW, HIGH, MEAN, ADD, SUBTRACT, MULTIPLY, DIVIDE, ABS, MIN, MAX = range(13)
NOT, AND, OR, IF, OTHERWISE, LESS, AT_MOST, EQUAL, MORE, AT_LEAST, OTHER = range(13, 24)
CONDITIONS = "not", "and", *_COMPARISONS  # they give 0, 1 or unknown
BLOCK = 128  # series; the steps' values for so many stay in the processor's cache


class Program:
    """A step is an operator and three places: of earlier steps, or else of an input, a number or a given value."""

    def __init__(self, node: Node, programs: "Programs") -> None:
        self.node, self.is_given = node, node.op not in _CODES
        self.given: list[Program] = []  # the functions that are worked out elsewhere
        numbers: list[float] = []
        places: dict[Node, int] = {}
        steps: list[tuple[int, ...]] = []

        def place(each: Node) -> int:
            if each not in places:
                if each.op == "number":
                    operands = [len(numbers)]
                    numbers.append(each.number)
                elif each.op in _OF_COLUMNS:
                    operands = [programs.inputs.index(each.name or each.arguments[0].name)]
                elif each.op in _CODES:
                    operands = [place(argument) for argument in each.arguments]
                else:
                    operands = [len(self.given)]
                    self.given.append(programs.equal_to(each))
                places[each] = len(steps)
                steps.append((_CODES.get(each.op, GIVEN), *(operands * 3)[:3]))
            return places[each]

        if not self.is_given:
            place(node)
        self.steps, self.numbers = np.array(steps, np.int64), np.array(numbers)


class Programs:
    """Of one rule. Equal expressions have the same program."""

    def __init__(self, inputs: Sequence[str]) -> None:
        self.inputs = inputs
        self._by_value: dict[Node, Program] = {}
        self._by_id: dict[int, tuple[Program, Node]] = {}  # a tree is slow to hash. It is kept, so its id stays its own

    def of(self, node: Node) -> Program:
        """For a node of the rule itself."""
        if (found := self._by_id.get(id(node))) is None:
            found = self._by_id[id(node)] = self.equal_to(node), node
        return found[0]

    def equal_to(self, node: Node) -> Program:
        if (found := self._by_value.get(node)) is None:
            found = self._by_value[node] = Program(node, self)
        return found


@compiled
def run(
    steps: Array,
    numbers: Array,
    given: Array,
    slots: Array,
    factors: Array,
    offsets: Array,
    raw: Array,
    is_broken: Array,
    summary: Array,
    is_held: Array,
    values: Array,
    found: Array,
) -> None:
    """`given` and the five arrays of the inputs have a column for each series. `summary` is of the hour or the day."""
    for first in range(0, len(found), BLOCK):
        count = min(BLOCK, len(found) - first)
        for step in range(len(steps)):
            op, a, b, c = steps[step, 0], steps[step, 1], steps[step, 2], steps[step, 3]
            if op > MEAN:
                _of_values(op, values[a], values[b], values[c], values[step], count)
            elif op == NUMBER:
                for n in range(0 if first else count):
                    values[step, n] = numbers[a]
            elif op == GIVEN:
                for n in range(count):
                    values[step, n] = given[a, first + n]
            else:
                for n in range(count):
                    at, slot = first + n, slots[a, first + n]
                    if op == INPUT:
                        value = nan if is_broken[a, at] else raw[a, at]
                    elif op == MEAN and summary[rows.COUNT, slot] > 0:
                        value = summary[rows.TOTAL, slot] / summary[rows.COUNT, slot]
                    else:
                        own = summary[rows.HIGH if op == HIGH else rows.LOW, slot]
                        value = _extreme(op == HIGH, own, summary[rows.BEFORE, slot] if is_held[slot] else nan)
                    values[step, n] = value * factors[a, at] + offsets[a, at]
        for n in range(count):
            found[first + n] = values[len(steps) - 1, n]


@subroutine
def _extreme(is_high: bool, own: float, carried: float) -> float:
    """A reading that holds until the next is carried into the period. `own` is infinite if none came."""
    return carried if own == (-inf if is_high else inf) or (carried > own if is_high else carried < own) else own


@subroutine
def _of_values(op: int, a: Array, b: Array, c: Array, found: Array, count: int) -> None:
    """Adding 0 times a value makes the answer unknown where that is. No loop branches, so each runs on vectors."""
    if op >= LESS:
        below, same, above = op in (LESS, AT_MOST, OTHER), op in (AT_MOST, EQUAL, AT_LEAST), op >= MORE
        for n in range(count):
            x, y = a[n], b[n]
            found[n] = (below & (x < y) | same & (x == y) | above & (x > y)) + 0 * (x + y)
    elif op >= IF:
        for n in range(count):
            x, y, z = a[n], b[n], c[n]
            found[n] = (z if x == 0 else y) + 0 * x if op == IF else y if isnan(x) else x
    elif op >= NOT:
        for n in range(count):
            x, y = a[n], b[n]
            both = 0.0 if (x == 0) | (y == 0) else 1 + 0 * (x + y)
            either = 1.0 if (abs(x) > 0) | (abs(y) > 0) else x + y
            found[n] = both if op == AND else either if op == OR else (x == 0) + 0 * x
    elif op >= ABS:
        for n in range(count):
            x, y = a[n], b[n]
            found[n] = abs(x) if op == ABS else x if isnan(x) | (x < y if op == MIN else x > y) else y
    elif op == DIVIDE:
        for n in range(count):
            found[n] = a[n] / (nan if b[n] == 0 else b[n])
    else:
        for n in range(count):
            x, y = a[n], b[n]
            found[n] = x + y if op == ADD else x - y if op == SUBTRACT else x * y
