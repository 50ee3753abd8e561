"""Finds which of many patterns match a name, without trying each."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import translate
from functools import lru_cache

_PIECE = 3  # letters


class PatternIndex:
    """Each pattern is filed under its rarest piece of plain text, which any name that it matches must hold."""

    def __init__(self, patterns: Sequence[str], matches: Callable[[str, str], object]) -> None:
        """Only *, ? and a backslash may be special. `matches` is given a pattern and a name."""
        self._places: dict[str, list[int]] = {}
        for place, pattern in enumerate(patterns):
            self._places.setdefault(pattern, []).append(place)
        pieces = {each: set(_pieces(re.split(r"[*?\\]|[^\x00-\x7f]", each))) for each in self._places}
        counts = Counter(piece for own in pieces.values() for piece in own)
        self._matches, self._filed = matches, dict[str, list[str]]()
        for pattern, own in pieces.items():
            self._filed.setdefault(min(own, key=lambda piece: (counts[piece], piece), default=""), []).append(pattern)

    def matching(self, name: str) -> list[int]:
        """Their places, in order."""
        pieces = self._filed.keys() & {"", *_pieces([name])} if len(self._filed) > 1 else self._filed
        found = (pattern for piece in pieces for pattern in self._filed[piece] if self._matches(pattern, name))
        return sorted(place for pattern in found for place in self._places[pattern])


def _pieces(texts: Iterable[str]) -> Iterator[str]:
    for text in map(str.lower, texts):
        yield from (text[at : at + _PIECE] for at in range(len(text) - _PIECE + 1))


@lru_cache(65_536)
def name_pattern(pattern: str) -> re.Pattern[str]:
    """Only * and ? are special, since names hold brackets. Letter case does not count."""
    return re.compile(translate(pattern.replace("[", "[[]")), re.IGNORECASE)
