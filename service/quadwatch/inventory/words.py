"""Cuts a name into the words of `words.toml`."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

from quadwatch.domain.kinds import DANGERS, PROBLEM, TAMPER
from quadwatch.domain.quantities import QUANTITIES
from quadwatch.domain.units import UNITS

CACHED_NAMES = 16_384
LONGEST_NAME = 200  # characters; of a longer name, the end is read
LONGEST_PHRASE = 4  # words
SHORTEST_PIECE = 3  # letters in a piece of a run-together word, but for the endings below
SHORT_ENDINGS = ("sp", "ao")
_SYMBOLS = {"%": " pct ", "°": " deg ", "ß": "ss", "μ": "u"}
_TOKEN = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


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


@lru_cache(CACHED_NAMES)
def words_of(name: str) -> tuple[Word, ...]:
    """`AHU1.rtnTemp [°F]` gives ahu, 1, rtn, temp and deg_f."""
    tokens, vocabulary = list(_tokens(name[-LONGEST_NAME:])), _vocabulary()
    words = []
    while tokens:
        phrases = ((n, "_".join(tokens[:n])) for n in range(min(LONGEST_PHRASE, len(tokens)), 1, -1))
        length, text = next((phrase for phrase in phrases if phrase[1] in vocabulary), (1, tokens[0]))
        words.append(Word(text, vocabulary.get(text, {})))
        del tokens[:length]
    return tuple(words)


def _tokens(name: str) -> Iterator[str]:
    letters = unicodedata.normalize("NFKD", name)
    plain = "".join(_SYMBOLS.get(letter, letter) for letter in letters if not unicodedata.combining(letter))
    for token in map(str.lower, _TOKEN.findall(plain)):
        yield from _pieces(token) or (token,)


@lru_cache(CACHED_NAMES)
def _pieces(token: str) -> tuple[str, ...]:
    """The known words that make up the whole token, if any do."""
    vocabulary = _vocabulary()
    if token in vocabulary:
        return (token,)
    for cut in range(len(token) - 2, SHORTEST_PIECE - 1, -1):
        head, tail = token[:cut], token[cut:]
        if head in vocabulary and (len(tail) >= SHORTEST_PIECE or tail in SHORT_ENDINGS):
            joined = tail.removeprefix("s")  # as in "Heizungspumpe"
            if rest := _pieces(tail) or (_pieces(joined) if len(joined) > SHORTEST_PIECE else ()):
                return (head, *rest)
    return ()
