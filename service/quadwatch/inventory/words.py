"""Cuts a name into the words of `words.toml`."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

from quadwatch.domain.equipment import EQUIPMENT_KINDS
from quadwatch.domain.kinds import DANGERS, PROBLEM, TAMPER
from quadwatch.domain.quantities import QUANTITIES
from quadwatch.domain.units import UNITS

CACHED_NAMES = 16_384
LONGEST_NAME = 200  # characters; of a longer name, the end is read
SHORTEST_PIECE = 3  # letters in a piece of a run-together word, but for those below
SHORT_PIECES = ("sp", "ao", "sa", "da", "ra", "ma", "oa", "ea", "zn", "rm", "sf", "rf", "ef", "hw", "ss")
SHORTEST_STUMP = 4  # letters that are left of a shortened word
_AFTER_SHORT_PIECE = ("quantity", "implied", "part", "role", "side")
_SYMBOLS = {"%": " pct ", "°": " deg ", "ß": "ss", "μ": "u"}
TOKEN = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_LETTERS = re.compile(r"[A-Z]+(?![a-z\xdf-\xff])|[A-Z\xc0-\xde]?[a-z\xdf-\xff]+|\d+")
_ESCAPE = re.compile(r"[$~](2[0-9a-e]|3[a-f]|5[b-f])")  # as Niagara and Haystack write a space or a dash
_ZEROS = str.maketrans("123456789", "0" * 9)


class Word(NamedTuple):
    text: str
    says: dict[str, str]  # by section of the table, such as {"quantity": "temperature"}; empty for an unknown word


@cache
def sections() -> dict[str, dict[str, str]]:
    """For each section, the words of each of its keys."""
    return {
        "quantity": {name: each.words for name, each in QUANTITIES.items()},
        "implied": {name: each.implied_by for name, each in QUANTITIES.items()},
        "letter": {name: each.letters for name, each in QUANTITIES.items()},
        **tomllib.loads(files(__package__).joinpath("words.toml").read_text(encoding="utf-8")),
        "equipment": {name: each.words for name, each in EQUIPMENT_KINDS.items()},
        "initials": {name: each.initials for name, each in EQUIPMENT_KINDS.items()},
        "unit": {name: each.words for name, each in UNITS.items()},
        "doubtful_unit": {name: each.doubtful for name, each in UNITS.items()},
    }


@cache
def quantities() -> list[str]:
    return sorted({*QUANTITIES, *DANGERS, TAMPER, PROBLEM})


@cache
def _vocabulary() -> dict[str, dict[str, str]]:
    vocabulary: dict[str, dict[str, str]] = {}
    for section, keys in sections().items():
        for key, words in keys.items():
            for word in words.split():
                vocabulary.setdefault(word, {}).setdefault(section, key)
    return vocabulary


def plain(name: str) -> str:
    """`ZN$2dT` is `ZN-T`."""
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), name) if "$" in name or "~" in name else name


def shape_of(name: str) -> str:
    """With 0 for each digit, but for those in words such as `CO2`. Names of one shape mean the same."""
    shape = name.translate(_ZEROS)
    for start, end in _telling_digits(shape):
        shape = shape[:start] + name[start:end] + shape[end:]
    return shape


@lru_cache(CACHED_NAMES)
def _telling_digits(shape: str) -> tuple[tuple[int, int], ...]:
    return tuple(found.span() for found in _before_digits().finditer(shape))


@cache
def _before_digits() -> re.Pattern[str]:
    heads = sorted({found[1] for word in _vocabulary() if (found := re.search(r"([a-z]+)_\d", word))})
    return re.compile(rf"(?:{'|'.join(heads)})[\W_]?0+(?:[\W_p]0+)?", re.IGNORECASE)


@lru_cache(CACHED_NAMES)
def spans_of(name: str) -> tuple[tuple[Word, int, int], ...]:
    """Its words, each with where it starts and ends. A run-together word stays whole."""
    found = list(_LETTERS.finditer(name, max(len(name) - LONGEST_NAME, 0)))
    tokens, spans, at = [_unaccented(each[0]).lower() for each in found], [], 0
    while at < len(tokens):
        length, word = _phrase(tokens, at)
        if not word.says and (pieces := _pieces(word.text) or _pieces(_in_full(word.text))):
            says = {section: key for piece in pieces for section, key in _vocabulary()[piece].items()}
            word = Word(word.text, {section: key for section, key in says.items() if section != "initials"})
        spans.append((word, found[at].start(), found[at + length - 1].end()))
        at += length
    return tuple(spans)


@lru_cache(CACHED_NAMES)
def words_of(name: str) -> tuple[Word, ...]:
    """`AHU1.rtnTemp [°F]` gives ahu, 1, rtn, temp and deg_f."""
    tokens, words, at = list(_tokens(plain(name[-LONGEST_NAME:]))), [], 0
    while at < len(tokens):
        length, word = _phrase(tokens, at)
        words.append(word)
        at += length
    return tuple(words)


def _phrase(tokens: list[str], at: int) -> tuple[int, Word]:
    """The longest that starts there, and its length."""
    vocabulary = _vocabulary()
    for length in range(min(_longest_phrases().get(tokens[at], 1), len(tokens) - at), 1, -1):
        if (text := "_".join(tokens[at : at + length])) in vocabulary:
            return length, Word(text, vocabulary[text])
    return 1, Word(tokens[at], vocabulary.get(tokens[at], {}))


@cache
def _longest_phrases() -> dict[str, int]:
    """By their first word."""
    return {words[0]: len(words) for words in sorted((each.split("_") for each in _vocabulary()), key=len)}


def _unaccented(name: str) -> str:
    if name.isascii():
        return name.replace("%", _SYMBOLS["%"])
    letters = unicodedata.normalize("NFKD", name)
    return "".join(_SYMBOLS.get(letter, letter) for letter in letters if not unicodedata.combining(letter))


def _tokens(name: str) -> Iterator[str]:
    for token in map(str.lower, TOKEN.findall(_unaccented(name))):
        yield from _pieces(token) or (_in_full(token),)


@lru_cache(CACHED_NAMES)
def _in_full(token: str) -> str:
    """The one word that it is short for, or else itself."""
    if len(token) < SHORTEST_STUMP:
        return token
    is_skeleton = token.isalpha() and not set(token[1:]) & set("aeiou")
    pattern = re.compile(".*".join(token) if is_skeleton else token)
    found = [word for word in sections()["shortened"]["words"].split() if pattern.match(word)]
    return found[0] if len(found) == 1 else token


@lru_cache(CACHED_NAMES)
def _pieces(token: str) -> tuple[str, ...]:
    """The known words that make up the whole token, if any do."""
    vocabulary = _vocabulary()
    if token in vocabulary:
        return (token,)
    for cut in range(len(token) - 2, 1, -1):
        head, tail = token[:cut], token[cut:]
        is_long = all(len(each) >= SHORTEST_PIECE or each in SHORT_PIECES for each in (head, tail))
        if head in vocabulary and is_long and head != "sp":
            joined = tail.removeprefix("s")  # as in "Heizungspumpe"
            rest = _pieces(tail) or (_pieces(joined) if len(joined) > SHORTEST_PIECE else ())
            if rest and rest[-1] in sections()["shortened"]["not_last"].split():
                continue
            if rest and (cut >= SHORTEST_PIECE or vocabulary[rest[0]].keys() & _AFTER_SHORT_PIECE):  # not "rapid"
                return (head, *rest)
    return ()
