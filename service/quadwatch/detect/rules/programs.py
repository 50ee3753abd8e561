"""An expression as a list of steps, and the compiled loop that runs it. True is 1, false is 0, and unknown is NaN.

A rule has dozens of operators and a small site has few series, so one call of numpy for each would cost far more than
the arithmetic.
"""

from collections.abc import Sequence
from math import isnan, nan

import numpy as np

from quadwatch.detect.rules import board as rows
from quadwatch.domain.arrays import Array
from quadwatch.methods.compiled import compiled
from quadwatch.rulebook.expressions import Node

_OF_COLUMNS = "input", "low", "high", "mean"
_OF_VALUES = "+", "-", "*", "/", "abs", "min", "max", "not", "and", "or", "if", "otherwise"
_COMPARISONS = "<", "<=", "==", ">", ">=", "!="
_CODES = {op: code for code, op in enumerate(("number", "given", *_OF_COLUMNS, *_OF_VALUES, *_COMPARISONS))}
NUMBER, GIVEN, INPUT, LOW, HIGH, MEAN, ADD, SUBTRACT, MULTIPLY, DIVIDE, ABS, MIN, MAX = range(13)
NOT, AND, OR, IF, OTHERWISE, LESS, AT_MOST, EQUAL, MORE, AT_LEAST = range(13, 23)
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
            for n in range(count):
                if op > MEAN:
                    value = _of_values(op, values[a, n], values[b, n], values[c, n])
                elif op <= GIVEN:
                    value = numbers[a] if op == NUMBER else given[a, first + n]
                else:
                    if op == INPUT:
                        value = nan if is_broken[a, first + n] else raw[a, first + n]
                    else:
                        value = _summed(op, summary, slots[a, first + n], is_held)
                    value = value * factors[a, first + n] + offsets[a, first + n]
                values[step, n] = value
        for n in range(count):
            found[first + n] = values[len(steps) - 1, n]


@compiled
def _summed(op: int, summary: Array, slot: int, is_held: Array) -> float:
    """A reading that holds until the next counts from before the period, too."""
    count = summary[rows.COUNT, slot]
    if op == MEAN and count > 0:
        return float(summary[rows.TOTAL, slot] / count)
    carried = summary[rows.BEFORE, slot] if is_held[slot] else nan
    own = summary[rows.HIGH if op == HIGH else rows.LOW, slot]
    return float(carried if count == 0 or (carried > own if op == HIGH else carried < own) else own)


@compiled
def _of_values(op: int, a: float, b: float, c: float) -> float:
    """Adding 0 times a value makes the answer unknown where that is."""
    if op >= LESS:
        if op <= EQUAL:
            holds = a < b if op == LESS else a <= b if op == AT_MOST else a == b
        else:
            holds = a > b if op == MORE else a >= b if op == AT_LEAST else a != b
        return holds + 0 * (a + b)
    if op == OTHERWISE:
        return b if isnan(a) else a
    if op == AND:
        return 0.0 if a == 0 or b == 0 else 1 + 0 * (a + b)
    if op == OR:
        return 1.0 if abs(a) > 0 or abs(b) > 0 else a + b
    if op == IF:
        return (c if a == 0 else b) + 0 * a
    if op == NOT:
        return (a == 0) + 0 * a
    if op <= MULTIPLY:
        return a + b if op == ADD else a - b if op == SUBTRACT else a * b
    if op == DIVIDE:
        return nan if b == 0 else a / b
    if op == ABS:
        return abs(a)
    return a if isnan(a) or (a < b if op == MIN else a > b) else b
