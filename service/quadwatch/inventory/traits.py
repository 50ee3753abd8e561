"""What the risk model is told of a series, from its meaning."""

from functools import lru_cache
from math import nan
from typing import NamedTuple

from quadwatch.domain.meanings import Meaning
from quadwatch.domain.quantities import about

FREE_PARTS = ("solar",)  # any value of theirs may come on any day


class Traits(NamedTuple):
    least_size: float = nan  # in its own unit
    follows_weather: bool = False
    follows_people: bool = False


def may_count(meaning: Meaning) -> bool:
    return meaning.quantity in (None, "duration") or "total" in about(meaning.quantity).traits


def is_judged(meaning: Meaning) -> bool:
    is_free = "free" in about(meaning.quantity).traits or meaning.part in FREE_PARTS
    return not is_free and meaning.role not in ("housekeeping", "alarm")


@lru_cache(1024)
def traits_of(meaning: Meaning) -> Traits:
    quantity = about(meaning.quantity)
    scale = quantity.conversion(meaning.unit)
    least = quantity.least_change / scale[0] if quantity.least_change and scale else nan
    return Traits(least, meaning.context == "outdoor", "by_people" in quantity.traits)
