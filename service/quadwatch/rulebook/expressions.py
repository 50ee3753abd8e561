"""A rule's expressions. They are parsed into a tree of the few things that they may hold, and never run as Python."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from math import isfinite, nan
from typing import Literal, NamedTuple

from quadwatch.domain.times import DAY, HOUR, seconds

LONGEST_EXPRESSION, MAX_NODES, LONGEST_WINDOW = 1_000, 2_000, 168  # characters; with its names written out; periods

Argument = Literal["input", "value", "number", "window"]


class Function(NamedTuple):
    arguments: tuple[Argument, ...]
    about: str
    keeps_unit: bool = False
    needs_period: bool = False  # it sums up an hour or a day
    learns_each: float = 0.0  # seconds; the period that its arguments are taken over, unless it has a window


_OF_PERIOD: tuple[Argument, ...] = ("input",)
FUNCTIONS = {
    "abs": Function(("value",), "Its size", keeps_unit=True),
    "min": Function(("value", "value"), "The lesser", keeps_unit=True),
    "max": Function(("value", "value"), "The greater", keeps_unit=True),
    "otherwise": Function(("value", "value"), "The first, or the second while that is unknown", keeps_unit=True),
    "has": Function(("input",), "Whether an optional input was found"),
    "broken": Function(("input",), "Whether the reading is impossible, or an error code"),
    "idle": Function(("input",), "Whether its equipment, or what serves that, did not run for all of the last hour"),
    "idle_duct": Function(("input",), "The same, for a point in a duct or a pipe, and false for a room's"),
    "hours_unread": Function(("input",), "The hours since its last reading"),
    "hours_missing": Function(("input",), "The hours in which its device spoke without it, after two steady days"),
    "hours_still": Function(("input",), "The hours that it has been heard for, if it has never moved, or else 0"),
    "starts": Function(("input",), "How often a status or a command to run has gone from off to on in this hour"),
    "low": Function(_OF_PERIOD, "The lowest reading of the hour or the day", True, True),
    "high": Function(_OF_PERIOD, "The highest", True, True),
    "mean": Function(_OF_PERIOD, "The mean", True, True),
    "rise": Function(_OF_PERIOD, "How far it has risen in the hour or the day", True, True),
    "readings": Function(_OF_PERIOD, "How many readings came", needs_period=True),
    "kilowatts": Function(_OF_PERIOD, "The mean load, from a power, a meter's total or amounts of energy", False, True),
    "peers": Function(
        _OF_PERIOD, "The median of the means of its building's like series, given five rooms", True, True
    ),
    "peer_spread": Function(_OF_PERIOD, "Their median distance from that", needs_period=True),
    "lowest": Function(("value", "window"), "The lowest of the last hours or days", keeps_unit=True),
    "highest": Function(("value", "window"), "The highest", keeps_unit=True),
    "sum": Function(("value", "window"), "Their sum. A condition counts as 1 while it holds"),
    "count": Function(("value", "window"), "In how many of them it was known"),
    "quantile": Function(("value", "window", "number"), "What that share of them lies below", keeps_unit=True),
    "peak": Function(("value",), "The highest of all hours so far", True, learns_each=HOUR),
    "streak": Function(("value",), "For how many hours in a row it has held", learns_each=HOUR),
    "usual": Function(("input",), "Its level in its first 14 days, known from the first hour", True, learns_each=HOUR),
    "usual_low": Function(("input",), "Its lowest of the last 14 good days, once it has had 7", True, learns_each=DAY),
    "usual_high": Function(("input",), "The same for its highest", True, learns_each=DAY),
    "longest_run": Function(("input",), "In hours, if it has stood for 97% of a week or more", learns_each=HOUR),
    "predicted": Function(
        ("value", "value", "value", "value", "number"),
        "The first from the next three, plus so many usual errors. It takes 36 hours, and is unknown on new ground",
        learns_each=HOUR,
    ),
    "expected": Function(
        ("value", "value", "number"),
        "A day's load, from the kind of day and an outdoor temperature, plus so many usual errors, after three weeks",
        learns_each=DAY,
    ),
}
_OPERATORS: dict[type[ast.AST], str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.And: "and", ast.Or: "or", ast.Not: "not"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
}
CONSTANTS = {"unknown": nan, "true": 1.0, "false": 0.0, "on": 1.0, "off": 0.0}


class Node(NamedTuple):
    op: str  # "number", "input", "if", an operator or a function
    arguments: tuple["Node", ...] = ()
    name: str = ""  # of an input
    number: float = 0.0  # also the length of a window, in periods
    period: float = 0.0  # seconds, of a function that learns

    def walk(self) -> Iterator["Node"]:
        """Inner ones first."""
        for argument in self.arguments:
            yield from argument.walk()
        yield self

    def written(self) -> str:
        inner = ",".join(each.written() for each in self.arguments)
        return (
            f"{self.op}({inner})" if inner else self.name or f"{self.number:g}{f'x{self.period:g}' * bool(self.period)}"
        )


class Scale(NamedTuple):
    """A value is shown in the unit of this input."""

    input: str
    is_difference: bool = False


def scale_of(node: Node) -> Scale | None:
    if node.op == "input":
        return Scale(node.name)
    keeps_unit = FUNCTIONS[node.op].keeps_unit if node.op in FUNCTIONS else node.op in ("+", "-", "*", "/", "if")
    scales = [scale for each in node.arguments[node.op == "if" :] if keeps_unit and (scale := scale_of(each))]
    if not scales or (node.op in ("*", "/") and len(scales) > 1):
        return None
    levels = [each for each in scales if not each.is_difference]
    is_difference = node.op == "rise" or not levels or (node.op == "-" and len(levels) > 1)
    return Scale((levels or scales)[0].input, is_difference)


class Parser:
    """For one rule. Raises ValueError with the cause."""

    def __init__(self, inputs: Collection[str], named: Mapping[str, str | float], period: float) -> None:
        self._inputs, self._named, self._period = inputs, named, period
        self._open: list[str] = []
        self._nodes = 0

    def parse(self, text: str | float) -> Node:
        self._nodes = 0
        return self._parse(text, self._period)

    def _parse(self, text: str | float, period: float) -> Node:
        if len(text := " ".join(str(text).split())) > LONGEST_EXPRESSION:
            raise ValueError(f"an expression may have {LONGEST_EXPRESSION} characters")
        try:
            return self._node(ast.parse(text, mode="eval").body, period)
        except SyntaxError:
            if re.search(r"\b(AND|OR|NOT)\b", text):
                raise ValueError("write and, or and not in lower case") from None
            hint = "numbers have no unit, and a comparison is written ==, <, <=, >, >= or !="
            raise ValueError(f"cannot read {text!r}; {hint}") from None
        except (RecursionError, MemoryError):
            raise ValueError("it is nested too deeply") from None

    def _node(self, tree: ast.expr, period: float) -> Node:
        self._nodes += 1
        if self._nodes > MAX_NODES:
            raise ValueError("it is too long, with its names written out")
        match tree:
            case ast.Constant(value=int() | float() as number) if abs(number) < 1e300 and isfinite(number):
                return Node("number", number=float(number))
            case ast.Name(id=name):
                return self._name(name, period)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                inner, factor = self._node(operand, period), -1.0 if isinstance(sign, ast.USub) else 1.0
                is_number = inner.op == "number"
                return (
                    Node("number", number=factor * inner.number)
                    if is_number
                    else Node("*", (Node("number", number=factor), inner))
                )
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return Node("not", (self._node(operand, period),))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return Node(_OPERATORS[type(op)], (self._node(left, period), self._node(right, period)))
            case ast.BoolOp(values=values) if any(isinstance(each, ast.Constant) for each in values):
                raise ValueError("a number stands alone beside and or or; write out each comparison")
            case ast.BoolOp(op=op, values=values):
                return joined(_OPERATORS[type(op)], [self._node(each, period) for each in values])
            case ast.Compare(left=left, ops=ops, comparators=rest) if all(type(op) in _OPERATORS for op in ops):
                sides = [self._node(each, period) for each in (left, *rest)]
                return joined("and", [Node(_OPERATORS[type(op)], (sides[n], sides[n + 1])) for n, op in enumerate(ops)])
            case ast.IfExp(test=test, body=body, orelse=other):
                return Node("if", tuple(self._node(each, period) for each in (test, body, other)))
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                return self._call(name, arguments, period)
        raise ValueError(f"{ast.unparse(tree)} is not allowed; use numbers, inputs, + - * /, comparisons, and, or, not")

    def _name(self, name: str, period: float) -> Node:
        if name in self._inputs:
            return Node("input", name=name)
        if name in self._open:
            raise ValueError(f"{name} is defined by itself")
        if name in self._named:
            self._open.append(name)
            try:
                return self._parse(self._named[name], period)
            finally:
                self._open.pop()
        if name in CONSTANTS:
            return Node("number", number=CONSTANTS[name])
        raise ValueError(f"{name} is no input of this rule{nearest(name, [*self._inputs, *self._named])}")

    def _call(self, name: str, given: list[ast.expr], period: float) -> Node:
        if (function := FUNCTIONS.get(name)) is None:
            raise ValueError(f"there is no function {name}{nearest(name, FUNCTIONS)}")
        if len(given) != len(function.arguments):
            raise ValueError(f"write {name}({', '.join(function.arguments)})")
        if function.needs_period and not period:
            raise ValueError(f'{name}() sums up an hour or a day, so the rule needs every = "hour" or "day"')
        window = _window(given[1]) if "window" in function.arguments else None
        own, arguments = window.period if window else function.learns_each, []
        for kind, tree in zip(function.arguments, given, strict=True):
            node = window if window and kind == "window" else self._node(tree, own or period)
            if kind in ("input", "number") and node.op != kind:
                raise ValueError(f"{name}() takes {'the name of an input' if kind == 'input' else 'a plain number'}")
            if name == "quantile" and kind == "number" and not 0 <= node.number <= 1:
                raise ValueError("a quantile's share is from 0 to 1")
            arguments.append(node)
        return Node(name, tuple(arguments), period=own)


def joined(op: str, nodes: list[Node]) -> Node:
    return nodes[0] if len(nodes) == 1 else Node(op, (joined(op, nodes[:-1]), nodes[-1]))


def nearest(name: str, known: Collection[str]) -> str:
    return "".join(f"; the nearest is {each}" for each in get_close_matches(name, list(known), 1, 0.4))


def _window(tree: ast.expr) -> Node:
    text = tree.value if isinstance(tree, ast.Constant) and isinstance(tree.value, str) else ""
    period = DAY if "d" in text or "w" in text else HOUR
    try:
        count = seconds(text) / period
    except ValueError:
        count = 0
    if count % 1 or not 1 <= count <= LONGEST_WINDOW:
        raise ValueError(f"a window is up to {LONGEST_WINDOW} whole hours or days, in quotes, such as '24h' or '7d'")
    return Node("number", number=count, period=period)
