"""Readings that no working sensor gives: impossible values, and makers' error codes. They teach nothing."""

from functools import lru_cache
from math import inf, isnan

import numpy as np

from quadwatch.detect.rules.board import LAST, Board
from quadwatch.domain.arrays import Array
from quadwatch.domain.meanings import Meaning
from quadwatch.domain.quantities import LOGGER_CODES, QUANTITIES, about
from quadwatch.domain.units import convert

JUMP, JUMP_SHARE = 10.0, 0.2  # a code is this far from the last good reading, and this share of its own size

_ALL_CODES = np.array(sorted(LOGGER_CODES.union(*(each.error_codes for each in QUANTITIES.values()))))


@lru_cache(1024)
def possible(meaning: Meaning) -> tuple[float, float]:
    """In its own unit."""
    quantity = about(meaning.quantity)
    within = quantity.possible_in
    low, high = within.get(meaning.part or "") or within.get(meaning.context or "") or quantity.possible
    if meaning.role == "measured" and (scale := quantity.conversion(meaning.unit)):
        return (low - scale[1]) / scale[0], (high - scale[1]) / scale[0]
    is_either_scale = meaning.role == "measured" and quantity.unit == "°C" and meaning.unit is None
    return (is_either_scale and convert(low, "°C", "°F")) or -inf, inf


def is_broken(meaning: Meaning, value: float, last_good: float) -> bool:
    low, high = possible(meaning)
    if not low <= value <= high:
        return True
    quantity = about(meaning.quantity)
    own_codes = quantity.error_codes if meaning.role == "measured" else ()
    if value not in own_codes and (value not in LOGGER_CODES or ("saturates" in quantity.traits and value > 0)):
        return False
    if isnan(last_good):  # a boiler may really start at 85, but then it soon says something else
        return bool(own_codes) or value < 0
    return abs(value - last_good) > max(JUMP, JUMP_SHARE * abs(value))


def mark_broken(events: Array, board: Board, ranges: Array) -> None:
    """`ranges` has what is possible for each class. Only the series with a suspect reading are gone through."""
    slots, values = events["slot"], events["value"]
    classes = board.class_ids[slots]
    is_code = _ALL_CODES[_ALL_CODES[:-1].searchsorted(values)] == values
    is_suspect = (is_code | (values < ranges[0][classes]) | (values > ranges[1][classes])) & (classes > 0)
    last_good: dict[int, float] = {}
    for place in np.flatnonzero(np.isin(slots, slots[is_suspect])).tolist() if np.count_nonzero(is_suspect) else ():
        slot, value = int(slots[place]), float(values[place])
        before = last_good.get(slot, board.table[LAST, slot])
        if is_suspect[place] and is_broken(board.classes[classes[place]].meaning, value, before):
            events["is_broken"][place] = True
        else:
            last_good[slot] = value
