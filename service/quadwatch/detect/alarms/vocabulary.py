"""What one reading says of an alarm, by the words of `alarms.toml`."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache, lru_cache
from importlib.resources import files

from msgspec import Struct, toml

from quadwatch.domain.kinds import PROBLEM, Category
from quadwatch.domain.rows import Risk
from quadwatch.domain.search import folded

LONGEST_VALUE, LONGEST_PHRASE = 80, 2  # characters; words

_WORD = re.compile(r"[^\W\d_]+|\d+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ABOUT = r"(?:[\W_]?(?:type|name|code|text|kind|message))?$"
_EVENT = re.compile(rf"(?:event|action|notification){_ABOUT}", re.IGNORECASE)
_STATE = re.compile(r"(?:state|status|condition|value)$", re.IGNORECASE)
_ALARM = re.compile(rf"(?:alarm|alert|warning)s?{_ABOUT}", re.IGNORECASE)


class Alarm(Struct, frozen=True, forbid_unknown_fields=True):
    what: str
    advice: str
    category: Category = Category.SAFETY
    risk: Risk = "high"
    words: str = ""
    short_words: str = ""
    any_code: bool = False
    level: float | None = None


class OtherCode(Struct, frozen=True):
    attribute: str
    code: int


class Table(Struct, frozen=True):
    alarms: dict[str, Alarm]
    says: dict[str, str]
    not_alarms: list[OtherCode]


class Says(Enum):
    """What a reading says, if it raises no alarm."""

    CLEAR = auto()
    OTHER = auto()  # a word that is not known: it ends a state, and says nothing as an event
    NOTHING = auto()


Reading = tuple[str, ...] | Says  # the alarms that it raises


@cache
def table() -> Table:
    return toml.decode(files(__package__).joinpath("alarms.toml").read_bytes(), type=Table)


@lru_cache(4_096)
def may_name_an_alarm(attribute: str) -> bool:
    """Elsewhere such a word is a label, as in `scene = "fire"`."""
    return any(pattern.search(attribute) for pattern in (_STATE, _EVENT, _ALARM))


@lru_cache(4_096)
def is_event(attribute: str) -> bool:
    return _EVENT.search(attribute) is not None


def is_other_code(attribute: str, number: float) -> bool:
    return any(each.code == number and re.fullmatch(each.attribute, attribute) for each in table().not_alarms)


@lru_cache(16_384)
def read_words(text: str, attribute: str, own: str | None) -> Reading:
    """`own` is the alarm that the series is by its meaning, if any.

    >>> read_words("PRIMARY_ALARM", "smoke", "smoke"), read_words("fire", "alarm", "problem")
    (('smoke',), ('smoke',))
    >>> read_words("no leak", "status", None), read_words("low fire", "burner_state", None)
    (<Says.CLEAR: 1>, <Says.OTHER: 2>)
    """
    is_of_alarm = own is not None or _ALARM.search(attribute) is not None
    words = list(_phrases(text))
    said = [_meanings(is_of_alarm).get(word, "number" if word.isdigit() else "") for word in words]
    named = tuple(dict.fromkeys(each for each in said if each in table().alarms))
    is_denied = any(
        each == "not" and after in (None, "on", "fault", "filler", *named)
        for each, after in zip(said, [*said[1:], None], strict=False)
    )
    if is_denied or "off" in said:
        return Says.CLEAR
    if "fault" in said:
        return (PROBLEM,) if own else Says.OTHER
    if named and (is_of_alarm or ("" not in said and "low" not in words and "high" not in words)):
        return named
    if "unknown" in said:
        return Says.NOTHING
    return (own,) if own and "on" in said else Says.OTHER


def _phrases(text: str) -> Iterator[str]:
    words = _WORD.findall(folded(_HUMP.sub(" ", text[:LONGEST_VALUE])))
    while words:
        size = LONGEST_PHRASE if "_".join(words[:LONGEST_PHRASE]) in _meanings(True) else 1
        yield "_".join(words[:size])
        del words[:size]


@cache
def _meanings(with_short_words: bool) -> dict[str, str]:
    """Each word's alarm, or its key in the table `says`."""
    lists = table().says | {
        name: f"{each.words} {each.short_words * with_short_words}" for name, each in table().alarms.items()
    }
    return {word: meaning for meaning, words in lists.items() for word in words.split()}
