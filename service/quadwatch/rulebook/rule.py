"""One rule: as it is written, and parsed. docs/reference/rules.md explains the keys."""

import re
from dataclasses import dataclass
from functools import cached_property
from keyword import iskeyword
from string import Formatter
from typing import Any, Literal, NamedTuple

from msgspec import Struct, field, json

from quadwatch.domain.findings import Cause, Use
from quadwatch.domain.kinds import Category, Kind
from quadwatch.domain.rows import Risk
from quadwatch.domain.times import DAY, HOUR, seconds
from quadwatch.rulebook.expressions import Node, Parser, Scale, joined, scale_of
from quadwatch.rulebook.selectors import Selector, selector

MAX_INPUTS, LONGEST_WAIT = 16, 30 * DAY
PERIODS = {"reading": 0.0, "hour": HOUR, "day": DAY}
LATE = ("since", "lasted", "back_within")  # placeholders that only the evaluator can fill

Formula = str | float


class Example(Struct, frozen=True, forbid_unknown_fields=True):
    fires: bool
    readings: dict[str, str]


class Written(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    id: str
    inputs: dict[str, Any]
    optional: tuple[str, ...] = ()
    device: str | None = None
    equipment: tuple[str, ...] = ()
    every: Literal["reading", "hour", "day"] = "reading"
    let: dict[str, Formula] = {}
    limit: float | None = None
    guard: str | None = field(default=None, name="while")
    when: str | None = None
    at_least: Formula | None = None
    at_most: Formula | None = None
    step: float = 0.0
    clear: str | None = None
    wait: str = field(default="0s", name="for")
    excursions: str = ""
    hold: str = "1h"
    accept_after: str | None = None
    risk: Risk = "medium"
    kind: Kind = Kind.RULE
    category: Category | None = None
    danger: Literal["carbon_monoxide"] | None = None
    standing: bool | None = None
    relearn: bool = False
    title: str = ""
    suspects: tuple[str, ...] = ()
    spreads: bool = False
    say: str = ""
    advice: str = ""
    observed: str | None = None
    began: Formula | None = None
    waste: str | dict[Use, str] | None = None
    waste_unit: Literal["kWh", "L"] = "kWh"
    waste_grows_with: str | None = None
    waste_assumes: str = ""
    enabled: bool = True
    examples: tuple[Example, ...] = ()


class Policy(NamedTuple):
    """All that the evaluator needs of a rule. Times are in seconds."""

    id: str
    kind: Kind
    risk: Risk
    wait: float = 0.0
    hold: float = HOUR
    period: float = 0.0
    standing: bool = False
    category: Category | None = None
    accept_after: float | None = None
    excursions: str = ""


class Piece(NamedTuple):
    """Of a sentence: text, and then perhaps something to fill in."""

    text: str
    late: str = ""
    name_of: str = ""  # an input
    value: Node | None = None
    scale: Scale | None = None
    style: str = ""


class Mistake(ValueError):
    def __init__(self, key: str, why: object) -> None:
        super().__init__(f"{key}: {why}")
        self.key = key


@dataclass(eq=False)
class Rule:
    """Raises Mistake."""

    written: Written
    is_shipped: bool = False

    def __post_init__(self) -> None:
        written = self.written
        self.id, self.period = written.id, PERIODS[written.every]
        self.inputs = {name: self._selector(name, given) for name, given in written.inputs.items()}
        if not 0 < len(self.inputs) <= MAX_INPUTS:
            raise Mistake("inputs", f"a rule has from 1 to {MAX_INPUTS}")
        self.subject = next(iter(self.inputs))
        if self.subject in written.optional or not self.inputs.keys() >= set(written.optional):
            raise Mistake("optional", "it names inputs other than the first")
        if any(choice.relation for choice in self.inputs[self.subject].choices):
            raise Mistake("inputs", "the first input cannot be another's partner")
        self._parse_formulas()
        self.sentence = self._sentence(written.say or self._plain_sentence())
        wait, hold, accept_after = (
            self._seconds(*each)
            for each in (("for", written.wait), ("hold", written.hold), ("accept_after", written.accept_after))
        )
        standing = written.risk != "high" if written.standing is None else written.standing
        how = self.period, standing, written.category, accept_after or None, written.excursions
        self.policy = Policy(self.id, written.kind, written.risk, wait, hold, *how)

    @property
    def title(self) -> str:
        return self.written.title or self.id.replace("_", " ").capitalize()

    @property
    def is_by_meaning(self) -> bool:
        """Whether a series' meaning alone says if the rule applies."""
        first = self.inputs[self.subject]
        return len(self.inputs) == 1 and not (
            first.device or first.attribute or self.written.device or self.written.equipment
        )

    @property
    def is_limit(self) -> bool:
        return self.written.when is None

    @cached_property
    def learners(self) -> dict[str, Node]:
        """The functions that remember, inner ones first, by a key that changes only with what they learn."""
        shown = [*self.wastes.values(), *(piece.value for piece in self.sentence)]
        trees = filter(None, (self.guard, self.when, self.clear, *self.band, self.observed, self.began, *shown))
        return {self.key_of(node): node for tree in trees for node in tree.walk() if node.arguments and node.period}

    def key_of(self, learner: Node) -> str:
        learned = learner.arguments[:-1] if learner.op in ("expected", "predicted", "quantile") else learner.arguments
        used = sorted({node.name for node in learner.walk() if node.op == "input"})
        return " ".join(
            [self.id, learner._replace(arguments=learned).written(), *(self.inputs[name].text for name in used)]
        )

    @property
    def fingerprint(self) -> str:
        """It changes with what the rule decides by, and not with its words."""
        trees = [tree and tree.written() for tree in (self.guard, self.when, self.clear)]
        return json.encode((self.written.inputs, self.written.device, trees, self.policy.wait, self.period)).decode()

    def cause(self, device: str, attribute: str) -> Cause:
        """Shipped rules of one kind are degrees of one trouble."""
        is_degree = self.is_shipped and self.written.kind is not Kind.FAULT
        return Cause(self.written.kind, device, attribute, self.written.danger or ("" if is_degree else self.id))

    def _selector(self, name: str, given: object) -> Selector:
        if not name.isidentifier() or iskeyword(name) or name in LATE:
            raise Mistake("inputs", f"{name!r} cannot be a name; use letters, digits and _")
        try:
            return selector(given)
        except ValueError as error:
            raise Mistake("inputs", f"{name}: {error}") from None

    def _parse_formulas(self) -> None:
        written = self.written
        keys = ("limit", "at_least", "at_most", "waste")
        named = written.let | {key: value for key in keys if isinstance(value := getattr(written, key), str | float)}
        self._parser = Parser(self.inputs, named, self.period)
        self.guard, when, clear = map(
            self._parse, ("while", "when", "clear"), (written.guard, written.when, written.clear)
        )
        self.band = self._parse("at_least", written.at_least), self._parse("at_most", written.at_most)
        self.observed, self.began = self._parse("observed", written.observed), self._parse("began", written.began)
        self.wastes = self._parse_wastes()
        subject = Node("input", name=self.subject)
        sides = [(bound, subject) for bound in self.band[:1] if bound] + [
            (subject, bound) for bound in self.band[1:] if bound
        ]
        self.excess = joined("max", [Node("-", side) for side in sides]) if sides else None
        if when is None and self.excess is not None:
            when = Node(">", (self.excess, Node("number")))
            clear = clear or Node("<=", (self.excess, Node("number", number=-written.step / 2)))
        if when is None:
            raise Mistake("when", "it is missing; give a condition, or at_least or at_most")
        if not any(node.op == "input" for node in when.walk()):
            raise Mistake("when", "it names no input")
        low, high = (each.number if each and each.op == "number" else None for each in self.band)
        if low is not None and high is not None and low > high:
            raise Mistake("at_least", "it is above at_most, so every reading would be outside")
        self.when, self.clear = when, clear

    def _parse_wastes(self) -> dict[Use | None, Node]:
        """By what is wasted. None is whatever the first input meters."""
        given = self.written.waste
        formulas: dict[Use | None, str | None] = dict(given.items()) if isinstance(given, dict) else {None: given}
        if self.written.waste_grows_with not in (None, *self.inputs):
            raise Mistake("waste_grows_with", "it names an input")
        if "water" in formulas and len(formulas) > 1:
            raise Mistake("waste", "a rule wastes water or energy, and not both")
        if self.written.waste_unit == "L" and None in formulas:
            formulas = {"water": formulas[None]}
        return {use: node for use, formula in formulas.items() if (node := self._parse("waste", formula))}

    def _parse(self, key: str, formula: Formula | None) -> Node | None:
        try:
            return None if formula is None else self._parser.parse(formula)
        except ValueError as error:
            raise Mistake(key, error) from None

    def _seconds(self, key: str, text: str | None) -> float:
        try:
            found = seconds(text or "0s")
        except ValueError as error:
            raise Mistake(key, error) from None
        if found > LONGEST_WAIT:
            raise Mistake(key, "it is at most 30 days")
        return found

    def _plain_sentence(self) -> str:
        readings = ", ".join(
            f"{{{name}.name}} is {{{name}}}" for name in self.inputs if name not in self.written.optional
        )
        return f"{self.id.replace('_', ' ').capitalize()} {{since}}: {readings}"

    def _sentence(self, text: str) -> list[Piece]:
        try:
            parts = list(Formatter().parse(text))
        except ValueError:
            raise Mistake("say", "a brace is not closed; write {{ or }} for a brace itself") from None
        return [self._piece(plain, name, style or "") for plain, name, style, _ in parts]

    def _piece(self, text: str, name: str | None, style: str) -> Piece:
        if name is None or name in LATE:
            return Piece(text, late=name or "")
        if (found := re.fullmatch(r"(\w+)\.name", name)) and found[1] in self.inputs:
            return Piece(text, name_of=found[1])
        if style not in ("", "hours", "number"):
            raise Mistake("say", f"after a colon comes hours or number, and not {style}")
        value = self._parse("say", name)
        is_difference = name == "limit" and "limit" not in (self.written.at_least, self.written.at_most)
        is_bound = name in ("limit", "at_least", "at_most")
        scale = Scale(self.subject, is_difference) if is_bound else value and scale_of(value)
        return Piece(text, value=value, scale=None if style else scale, style=style)
