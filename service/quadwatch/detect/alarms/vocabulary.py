"""What one reading says of an alarm, by the words of `alarms.toml`."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cache, lru_cache
from importlib.resources import files
from itertools import pairwise

from msgspec import Struct, toml

from quadwatch.domain.kinds import PROBLEM, Category
from quadwatch.domain.rows import Risk, Row
from quadwatch.domain.search import folded

LONGEST_VALUE, LONGEST_PHRASE = 120, 2  # characters; words
MOST_FIELDS = 16  # a larger message tells of more than one alarm

_WORD = re.compile(r"[^\W\d_]+|\d+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ABOUT = r"(?:[\W_]?(?:type|name|code|text|kind|message))?$"
_EVENT = re.compile(rf"(?:event|action|notification){_ABOUT}", re.IGNORECASE)
_STATE = re.compile(r"(?:state|status|condition|value)$", re.IGNORECASE)
_ALARM = re.compile(rf"(?:alarm|alert|warning)s?{_ABOUT}", re.IGNORECASE)
_PAST = re.compile(r"(?<![a-z])(?:last|previous|prev)(?![a-z])", re.IGNORECASE)
_KIND = re.compile(r"(?:^|\.)(?:type|kind|category)$", re.IGNORECASE)


class Alarm(Struct, frozen=True, forbid_unknown_fields=True):
    what: str
    advice: str
    category: Category = Category.SAFETY
    risk: Risk = "high"
    words: str = ""
    short_words: str = ""
    event_words: str = ""
    any_code: bool = False
    level: float | None = None


class Maker(Struct, frozen=True, forbid_unknown_fields=True):
    series: str = ""
    alarm: str | None = None
    on: tuple[int, ...] = ()
    other: tuple[int, ...] = ()


class Table(Struct, frozen=True):
    alarms: dict[str, Alarm]
    says: dict[str, str]
    makers: list[Maker]


class Says(Enum):
    """What a reading says, if it raises no alarm."""

    CLEAR = auto()
    OTHER = auto()  # a word that is not known: it ends a state, and says nothing as an event
    TEST = auto()
    NOTHING = auto()


Reading = tuple[str, ...] | Says  # the alarms that it raises


@cache
def table() -> Table:
    return toml.decode(files(__package__).joinpath("alarms.toml").read_bytes(), type=Table)


@lru_cache(4_096)
def may_name_an_alarm(attribute: str) -> bool:
    """Elsewhere such a word is a label, as in `scene = "fire"`."""
    return any(pattern.search(attribute) for pattern in (_STATE, _EVENT, _ALARM)) and not _PAST.search(attribute)


@lru_cache(4_096)
def is_event(attribute: str) -> bool:
    return _EVENT.search(attribute) is not None


@cache
def _of_any_maker() -> re.Pattern[str]:
    return re.compile("(?:{})$".format("|".join(each.series for each in table().makers)), re.IGNORECASE)


@lru_cache(16_384)
def maker(device: str, attribute: str) -> Maker:
    if not _of_any_maker().search(name := f"{device} {attribute}"):
        return Maker()
    return next((each for each in table().makers if re.search(f"(?:{each.series})$", name, re.IGNORECASE)), Maker())


def with_context(text: str, attribute: str, rows: Sequence[Row]) -> str:
    """With the fields beside it that say which alarm it is, where it is, or that it has cleared.

    >>> with_context("alarm", "state", [Row(0, "type", "fire"), Row(0, "zone", 3)])
    'fire alarm, zone 3'
    """
    level = attribute.rpartition(".")[0]
    for row in rows if len(rows) <= MOST_FIELDS else ():
        own_level, _, name = row.attribute.rpartition(".")
        if row.attribute == attribute or own_level != level or isinstance(row.value, bool):
            continue
        if _meanings(True, True).get(name.lower()) == "place":
            text += f", {name} {row.value}"
        elif isinstance(row.value, str) and _KIND.search(name) and "raised" in _said(text):
            text = f"{row.value} {text}"
        elif isinstance(row.value, str) and _STATE.search(name) and _said(row.value) == ["ended"]:
            text += f", {row.value}"
    return text


@lru_cache(16_384)
def place_in(text: str) -> str:
    """Where the words say that the alarm is.

    >>> place_in("FIRE ALARM ZONE 3 at 12:05"), place_in("Smoke detected in kitchen"), place_in("PRIMARY_ALARM")
    ('zone 3', 'kitchen', '')
    """
    words, said = list(_phrases(text)), _said(text)
    if "place" in said:
        pairs = zip(words, said, [*words[1:], ""], strict=True)
        return " ".join(f"{word} {after}".strip() for word, meaning, after in pairs if meaning == "place")
    is_sentence = any(each in table().alarms for each in said)
    return " ".join(word for word, meaning in zip(words, said, strict=True) if not meaning and is_sentence)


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
    said = _said(text, is_of_alarm, is_of_alarm or is_event(attribute))
    named = tuple(dict.fromkeys(each for each in said if each in table().alarms))
    is_denied = any(
        each == "not" and after in (None, "on", "raised", "fault", "filler", *named)
        for each, after in zip(said, [*said[1:], None], strict=False)
    )
    if is_denied or "off" in said or "ended" in said:
        return Says.CLEAR
    if "test" in said:
        return Says.TEST
    if "fault" in said:
        return (PROBLEM,) if own else Says.OTHER
    is_raised = any(each in named and after == "raised" for each, after in pairwise(said))
    if named and (is_of_alarm or is_raised or ("" not in said and "low" not in words and "high" not in words)):
        return named
    if "unknown" in said:
        return Says.NOTHING
    return (own,) if own and ("on" in said or "raised" in said) else Says.OTHER


def _said(text: str, is_of_alarm: bool = True, is_of_event: bool = True) -> list[str]:
    """Each word's meaning, or "" if it has none."""
    meanings = _meanings(is_of_alarm, is_of_event)
    said = [meanings.get(word, "number" if word.isdigit() else "") for word in _phrases(text)]
    return [each or "filler" * (before == "place") for before, each in pairwise(["", *said])]


def _phrases(text: str) -> Iterator[str]:
    words = _WORD.findall(folded(_HUMP.sub(" ", text[:LONGEST_VALUE])))
    while words:
        size = LONGEST_PHRASE if "_".join(words[:LONGEST_PHRASE]) in _meanings(True, True) else 1
        yield "_".join(words[:size])
        del words[:size]


@cache
def _meanings(with_short_words: bool, with_event_words: bool) -> dict[str, str]:
    """Each word's alarm, or its key in the table `says`."""
    lists = table().says | {
        name: f"{each.words} {each.short_words * with_short_words} {each.event_words * with_event_words}"
        for name, each in table().alarms.items()
    }
    return {word: meaning for meaning, words in lists.items() for word in words.split()}
