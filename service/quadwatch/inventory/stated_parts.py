"""The part that a user's own words mean."""

from functools import cache, lru_cache

from quadwatch.domain.corrections import UNKNOWN
from quadwatch.inventory.naming import Hints, meaning_of
from quadwatch.inventory.words import CACHED_NAMES, sections, words_of
from quadwatch.rulebook.selectors import MADE_PARTS


@cache
def known_parts() -> tuple[str, ...]:
    return tuple(sorted((*sections()["part"], *sections()["space"], *MADE_PARTS)))


@lru_cache(CACHED_NAMES)
def part_called(text: str) -> str | None:
    """
    >>> part_called("discharge_air"), part_called("supply_fan"), part_called("hot_water"), part_called("koi_pump")
    ('supply_air', 'fan', 'hot_water', None)
    """
    if text in (UNKNOWN, *known_parts()):
        return text
    return meaning_of(text, Hints()).part if all(word.says for word in words_of(text)) else None


def advice_on_parts() -> str:
    return f"write one of {', '.join(known_parts())}"
