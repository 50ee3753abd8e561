"""Which series a rule's input stands for: words for its meaning, such as "room temperature", or its names."""

from functools import cache, lru_cache
from importlib.resources import files
from tomllib import loads
from typing import NamedTuple, get_args

from quadwatch.domain.meanings import Context, Meaning, Relation, Role
from quadwatch.domain.patterns import name_pattern
from quadwatch.domain.quantities import QUANTITIES, Trait, about
from quadwatch.rulebook.expressions import nearest

FLAG_PARTS = ("low_flag", "ok_flag")
MADE_PARTS = (*FLAG_PARTS, "hot_water", "chilled_water", "battery")  # beside those in the table of words
_ROLES, _RELATIONS = frozenset(get_args(Role)), frozenset(get_args(Relation))
_OTHER_WORDS = (
    "any",
    "raw",
    "upstream",
    "flag",
    "number",
    "counter",
    "no_part",
    "supply",
    "return",
)


class Choice(NamedTuple):
    """All of its words must hold, and none of those that it excludes."""

    words: frozenset[str]
    excluded: frozenset[str] = frozenset()
    relation: Relation | None = None  # it is that partner of the first input

    def fits(self, meaning: Meaning, is_flag: bool) -> bool:
        facts = _facts(meaning, is_flag)
        if not (self.words & _ROLES or self.relation or "any" in self.words):
            is_only_told = meaning.role == "command" and "commanded" in facts
            if meaning.role not in ("measured", "status", "housekeeping") and not is_only_told:
                return False
        return self.words <= facts and not self.excluded & facts

    @property
    def names_quantity(self) -> bool:
        return any(word in QUANTITIES for word in self.words)

    @property
    def converts(self) -> bool:
        """What is chosen by its name alone is read as it is sent."""
        return "raw" not in self.words and (self.names_quantity or "any" not in self.words)


class Selector(NamedTuple):
    choices: tuple[Choice, ...]  # the first that fits counts
    text: str
    device: str | None = None  # patterns
    attribute: str | None = None

    def choice(self, device: str, attribute: str, meaning: Meaning, is_flag: bool) -> Choice | None:
        if self.device is not None and not name_pattern(self.device).match(device):
            return None
        if self.attribute is not None and not name_pattern(self.attribute).match(attribute):
            return None
        return _first_fitting(self.choices, meaning, is_flag)


@lru_cache(16_384)
def _first_fitting(choices: tuple[Choice, ...], meaning: Meaning, is_flag: bool) -> Choice | None:
    return next((each for each in choices if each.fits(meaning, is_flag)), None)


def selector(given: object) -> Selector:
    """Raises ValueError."""
    table = {"is": given} if isinstance(given, str) else given
    if (
        not isinstance(table, dict)
        or not table
        or not all(isinstance(text, str) and text.strip() for text in table.values())
    ):
        raise ValueError('expected words such as "room temperature", or a table such as { attribute = "SF-S" }')
    if unknown := table.keys() - {"is", "device", "attribute"}:
        raise ValueError(f"{min(unknown)} is none of is, device and attribute")
    text = " on ".join(filter(None, (table.get("attribute") or table.get("is") or "any series", table.get("device"))))
    choices = tuple(map(_choice, table.get("is", "any").lower().split(",")))
    return Selector(choices, text, table.get("device"), table.get("attribute"))


def _choice(text: str) -> Choice:
    words, relation = text.split(), None
    if words[:1] == ["its"]:
        if (relation := next((each for each in get_args(Relation) if [each] == words[1:2]), None)) is None:
            raise ValueError(f"after its comes one of {', '.join(sorted(_RELATIONS))}")
        del words[:2]
    elif not words:
        raise ValueError("there is no word between two commas")
    for n in range(len(words) - 2, -1, -1):  # as in "supply air"
        words[n : n + 2] = [pair] if (pair := "_".join(words[n : n + 2])) in known_words() else words[n : n + 2]
    for word in (word.removeprefix("-") for word in words):
        if word not in known_words():
            raise ValueError(f"{word} is no quantity, context, part or role{nearest(word, known_words())}")
    excluded = frozenset(word[1:] for word in words if word.startswith("-"))
    return Choice(frozenset(word for word in words if not word.startswith("-")), excluded, relation)


@cache
def known_words() -> frozenset[str]:
    words = loads(files("quadwatch").joinpath("inventory/words.toml").read_text(encoding="utf-8"))
    parts = words["part"] | words["space"]
    return frozenset((*QUANTITIES, *get_args(Context), *_ROLES, *get_args(Trait), *parts, *MADE_PARTS, *_OTHER_WORDS))


def _facts(meaning: Meaning, is_flag: bool) -> set[str | None]:
    form = "flag" if is_flag or meaning.part in FLAG_PARTS else "number"
    part = None if meaning.part in QUANTITIES else meaning.part or "no_part"  # a battery's voltage is no `battery`
    own = meaning.quantity, meaning.context, meaning.role, part, "counter" * meaning.is_counter
    return {"any", "raw", "upstream", form, *own, *about(meaning.quantity).traits}
