"""Converts what the physical checks of version 0.2.0 had learned. The history fills in the rest."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
from msgspec import Struct

from quadwatch.detect.contract import Site
from quadwatch.detect.rules import board as rows
from quadwatch.detect.rules.board import Board
from quadwatch.detect.rules.engine import Knowledge
from quadwatch.detect.rules.learners import KEPT_DAYS, Memory
from quadwatch.domain.findings import Cause
from quadwatch.domain.kinds import Kind
from quadwatch.domain.meanings import Meaning, Series
from quadwatch.domain.quantities import about
from quadwatch.methods.packing import unpack
from quadwatch.rulebook.rule import Rule


class Notes(Struct):
    numbers: dict[str, float] = {}
    days: dict[str, list[tuple[float, ...]]] = {}


class Old(Struct):
    numbers: np.ndarray
    notes: dict[Series, Notes] = {}
    flags: dict[Series, list[float]] = {}


def from_version_1(data: bytes, site: Site, rules: Mapping[str, Rule]) -> Knowledge:
    old, state = unpack(data, Old), Knowledge()
    board, (height, width) = Board(state.columns), old.numbers.shape
    board.make_room(width)
    board.table[:height, :width], board.table[rows.RAW, :width] = old.numbers, old.numbers[rows.LAST]
    learned: defaultdict[str, dict[int, list[float]]] = defaultdict(dict)
    for series, notes in old.notes.items():
        device = site.devices.get(series[0])
        if device is None or ((slot := device.series.get(series[1], -1)) < 0 and series not in old.flags):
            continue
        if slot < 0:
            slot = board.new_flag(series)
            board.table[[rows.LAST, rows.RAW, rows.BEFORE], slot] = old.flags[series][-1]
        meaning = site.inventory.meaning(*series)
        board.table[rows.HAS_REPEATED, slot] = notes.numbers.get("repeats", 0.0)
        if longest := notes.numbers.get("longest"):
            kind = Kind.TOO_WARM if meaning.context == "cold_storage" else Kind.STOPPED
            state.episodes.excursions[Cause(kind, *series)] = longest, device.last_seen
        known = dict(_rows(notes, meaning))
        for rule in (each for each in rules.values() if each.is_shipped):
            for key, node in (
                rule.learners.items()
                if rule.inputs[rule.subject].choice(series[0], series[1], meaning, slot < 0)
                else ()
            ):
                if node.op == "expected" and "meter" in notes.days:
                    state.memories.setdefault(key, Memory()).days[slot] = notes.days["meter"]
                elif node.op in known:
                    learned[key][slot] = known[node.op]
    for key, by_slot in learned.items():
        slots = sorted(by_slot)
        state.memories[key] = Memory(np.array(slots, np.int64), np.array([by_slot[slot] for slot in slots]))
    return state


def _rows(notes: Notes, meaning: Meaning) -> Iterator[tuple[str, list[float]]]:
    """By the function that now learns it."""
    numbers, (factor, offset) = notes.numbers, about(meaning.quantity).conversion(meaning.unit) or (np.nan, np.nan)
    days = [day * factor + offset for (day,) in reversed(notes.days.get("usual", []))]
    padded = [*days, *[np.nan] * KEPT_DAYS][:KEPT_DAYS]
    if "usual" in numbers:
        yield "usual", [numbers["usual"] * factor + offset, *padded]
    if days:
        yield from (("usual_low", padded), ("usual_high", padded))
    if "hours" in numbers:
        yield "longest_run", [numbers["hours"], numbers["busy hours"], numbers.get("longest run", 0.0) / 3600, 0.0]
    if "in use" in numbers or "has run" in numbers:
        yield "peak", [max(numbers.get("has run", 0.0), numbers.get("in use", 0.0))]
