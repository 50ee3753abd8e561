"""One rule with the series that it applies to. It answers for all of them at once."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from quadwatch.detect.contract import Site
from quadwatch.detect.rules import board as rows
from quadwatch.detect.rules.binding import scale_of
from quadwatch.detect.rules.bindings import Bindings, Bound, Inputs
from quadwatch.detect.rules.board import NOWHERE, Board
from quadwatch.detect.rules.evaluator import Answer, Report
from quadwatch.detect.rules.frames import Column, Frame, reads_latest
from quadwatch.detect.rules.learners import (
    EXPECTED,
    EXPECTED_LOOK_BACK,
    LEARNERS,
    PREDICTED,
    Memory,
    Regressions,
    keeps_answers,
    width_of,
)
from quadwatch.detect.rules.programs import Program, Programs
from quadwatch.detect.rules.reports import readings_of, reports
from quadwatch.detect.rules.virtual_sensor import predicted
from quadwatch.domain.arrays import Array
from quadwatch.domain.rows import Value
from quadwatch.domain.times import DAY
from quadwatch.rulebook.expressions import Node
from quadwatch.rulebook.rule import Rule

CALM_MARGIN = 1e-6  # more than a conversion's rounding
STALE_AFTER = DAY  # a measurement this old no longer counts beside a new one
WAITS_LOOKED_BACK = 3  # since unknown time does not count


class Moment(NamedTuple):
    """One answer that the evaluator must hear. They are sorted by their first fields."""

    entry: int
    time: float
    order: int  # of the rule
    slot: int
    place: int  # of its reading among the batch's, or -1
    answer: Answer
    reading: Value | None
    report: Report | None
    by_clock: bool


class Armed:
    def __init__(self, rule: Rule, order: int, site: Site, board: Board, memories: dict[str, Memory]) -> None:
        self.rule, self.order, self._site, self._board = rule, order, site, board
        self.bit = 1 << order % 63  # rules that share one are asked more than they need to be
        self.memories = {node: memories.setdefault(key, Memory()) for key, node in rule.learners.items()}
        trees = filter(None, (rule.guard, rule.when, rule.clear))
        self.asks_for_state = any(node.op.startswith("idle") for tree in trees for node in tree.walk())
        deciding = filter(None, (rule.guard, rule.when, *self.memories))
        self._reads_latest = any(map(reads_latest, deciding))  # or else only its reports do, after an hour or a day
        self._programs, self._regressions = Programs(list(rule.inputs)), Regressions()
        self._keys: dict[Program, Memory] = {}
        self._all_memories = memories
        self._learners: dict[tuple[float, bool], list[tuple[Node, Memory]]] = {}
        self.bindings = Bindings(len(rule.inputs))  # unless the rule goes by meaning
        self._scales = np.full((2, 1), np.nan)  # by class; NaN where the rule does not apply
        self.applies = np.zeros(1, np.bool_)
        self.is_unbound, self.tells_state = True, rule.written.risk == "low"
        self.periods = {
            rule.period,
            *(node.period for node in self.memories),
            *(DAY for node in self.memories if node.op == "usual"),
        }

    @property
    def look_back(self) -> float:
        """The seconds of history that fill its state."""
        spans = [
            EXPECTED_LOOK_BACK
            if node.op == EXPECTED
            else LEARNERS[node.op].look_back or (width_of(node) + 1) * node.period
            for node in self.memories
        ]
        return max(spans, default=0.0) + WAITS_LOOKED_BACK * self.rule.policy.wait

    def meet_classes(self) -> None:
        """After the board has got new ones."""
        wanted, new = self.rule.inputs[self.rule.subject], self._board.classes[len(self.applies) :]
        choices = [next((each for each in wanted.choices if each.fits(*own)), None) for own in new]
        found = [
            (choice and scale_of(choice, *own)) or (np.nan, np.nan) for choice, own in zip(choices, new, strict=True)
        ]
        self._scales = np.hstack([self._scales, np.array(found).reshape(-1, 2).T])
        self.applies = ~np.isnan(self._scales[0])
        self.is_unbound = not (self.applies.any() if self.rule.is_by_meaning else self.bindings.count)

    def calm_ranges(self) -> Array | None:
        """By class: between these, a sound reading makes it false. None unless its bounds are plain numbers."""
        rule, ranges = self.rule, np.array([[-np.inf], [np.inf]]).repeat(len(self.applies), axis=1)
        if not rule.is_by_meaning or rule.period or not (rule.is_limit or rule.when.op == "broken"):
            return None
        for side, bound in enumerate(rule.band if rule.is_limit else ()):
            if bound and bound.op != "number":
                return None
            if bound:
                inward = CALM_MARGIN * (1 - 2 * side)
                ranges[side, self.applies] = ((bound.number - self._scales[1]) / self._scales[0])[self.applies] + inward
        return ranges

    def bind(self, slot: int, bound: Bound | None) -> bool:
        """Whether that is a change."""
        if is_change := self.bindings.put(slot, bound):
            self.is_unbound = not self.bindings.count
        return is_change

    def covers(self, slot: int) -> bool:
        return bool(self.applies[self._board.class_ids[slot]] if self.rule.is_by_meaning else self.bindings.get(slot))

    def subjects(self) -> Array:
        board = self._board
        return board.slots_where(self.applies[board.class_ids]) if self.rule.is_by_meaning else self.bindings.slots()[0]

    def present(self, now: float, period: float, subjects: Array | None = None) -> Frame:
        """With the latest readings, as far as they decide anything."""
        inputs = self._inputs_of(subjects)
        if self._reads_latest or not period:
            columns = self._with_latest(inputs, now)
        else:
            columns = Column(*inputs, np.zeros(inputs[0].shape), np.zeros(inputs[0].shape, np.bool_))
        return Frame(self._site, self._board, self._programs, columns, now, period, self._recall)

    def at_readings(self, past: "Past", among: Array | None = None) -> list[Moment]:
        """Call it before the board takes these in."""
        events, classes = past.events, past.classes
        if self.rule.is_by_meaning:
            places = np.flatnonzero(self.applies[classes]) if among is None else among[self.applies[classes[among]]]
            subjects = events["slot"][places]
        else:
            places, subjects = self._touched(events)
        if not len(places):
            return []
        (slots, factors, offsets), entries, now = (
            self._inputs_of(subjects),
            events["entry"][places],
            events["time"][places],
        )
        if len(slots) > 1:
            raw, is_broken, times = past.at(slots, entries)
            raw = self._unless_stale(raw, slots, now - times)
        else:
            raw, is_broken = events["value"][places][None], events["is_broken"][places][None]
        columns = Column(slots, factors, offsets, raw, is_broken)
        frame = Frame(self._site, self._board, self._programs, columns, now, 0.0, self._recall)
        places = np.where(events["slot"][places] == subjects, places, -1)
        return self.moments(frame, entries, places)

    def moments(self, frame: Frame, entries: Array | int, places: Array | int = -1) -> list[Moment]:
        """Of the series for which the rule is true at some time, and of those that are followed."""
        rule, subjects = self.rule, frame.subjects
        when = frame.each(rule.when)
        if rule.guard:
            when = np.where(np.abs(frame.each(rule.guard)) > 0, when, np.nan)
        is_true, is_wanted = np.abs(when) > 0, self._board.followers[subjects] & self.bit != 0
        if np.count_nonzero(is_true):
            is_wanted |= np.isin(subjects, subjects[is_true])
        if not len(chosen := is_wanted.nonzero()[0]):
            return []
        frame, when, is_true = frame.only(chosen), when[chosen], is_true[chosen]
        if frame.period and not self._reads_latest:
            frame.columns = self._with_latest(frame.columns[:3], frame.now)
        is_clear = np.abs(frame.each(rule.clear)) > 0 if rule.clear else True
        answers = np.where(
            is_true,
            Answer.TRUE,
            np.where(np.isnan(when), Answer.UNKNOWN, np.where(is_clear, Answer.FALSE, Answer.NOT_CLEAR)),
        )
        said = iter(reports(rule, frame.only(np.flatnonzero(is_true))) if is_true.any() else ())

        def each(given: Array | float) -> list[Any]:
            return list(given[chosen].tolist()) if isinstance(given, np.ndarray) else [given] * len(chosen)

        own = self._by_clock(frame, entries[chosen] if isinstance(entries, np.ndarray) else entries)
        by_clock = np.broadcast_to(own, len(chosen)).tolist()
        times = np.broadcast_to(frame.now, len(chosen)).tolist()
        columns = (
            each(entries),
            times,
            frame.subjects.tolist(),
            each(places),
            answers.tolist(),
            readings_of(rule, frame),
            by_clock,
        )
        return [
            Moment(
                entry,
                time,
                self.order,
                slot,
                place,
                Answer(answer),
                reading,
                next(said) if answer == Answer.TRUE else None,
                clock,
            )
            for entry, time, slot, place, answer, reading, clock in zip(*columns, strict=True)
        ]

    def fill_windows(self, frame: Frame) -> None:
        for node, memory in self._learning(frame.period, is_baseline=False):
            if learn := LEARNERS[node.op].learn:
                before = memory.rows(frame.subjects, width_of(node))
                is_unknown, after = np.isnan(before).all(axis=1), learn(before, node, frame)
                has_row = ~(is_unknown & np.isnan(after).all(axis=1))  # most series never need one
                memory.put(frame.subjects[has_row], after[has_row])
            else:
                memory.push(frame.subjects, frame.each(node.arguments[0]), width_of(node), keeps_answers(node))

    def learn_baselines(self, frame: Frame, holding: list[int], may_start: bool) -> None:
        """`holding` are the slots whose rule holds. One that has no baseline at all starts one only if it may."""
        for node, memory in self._learning(frame.period, is_baseline=True):
            is_free = np.ones(len(frame.subjects), np.bool_)
            if holding:
                is_free = ~np.isin(frame.subjects, holding) | (~memory.has(frame.subjects) & may_start)
            if node.op == EXPECTED:
                self._regressions.learn(memory, node, frame, is_free)
            elif learn := LEARNERS[node.op].learn:
                before = memory.rows(frame.subjects, width_of(node))
                memory.put(frame.subjects[is_free], learn(before, node, frame)[is_free])

    def learns_baselines(self, period: float) -> bool:
        return bool(self._learning(period, is_baseline=True))

    def _with_latest(self, inputs: Inputs, now: Array | float) -> Column:
        table, slots = self._board.table, inputs[0]
        raw = table[rows.RAW][slots]
        if len(slots) > 1:
            raw[1:] = self._unless_stale(raw[1:], slots[1:], now - table[rows.TIME][slots[1:]])
        return Column(*inputs, raw, (raw != table[rows.LAST][slots]) & (raw == raw))

    def _unless_stale(self, raw: Array, slots: Array, ages: Array) -> Array:
        is_old = ages > STALE_AFTER
        return np.where(is_old & ~self._board.is_held[slots], np.nan, raw) if np.count_nonzero(is_old) else raw

    def _learning(self, period: float, is_baseline: bool) -> list[tuple[Node, Memory]]:
        if (found := self._learners.get((period, is_baseline))) is None:
            found = self._learners[period, is_baseline] = [
                (node, memory)
                for node, memory in self.memories.items()
                if node.period == period or (node.op == "usual" and period == DAY)
                if (node.op == EXPECTED or LEARNERS[node.op].is_baseline) == is_baseline
            ]
        return found

    def _recall(self, node: Node, frame: Frame) -> Array:
        if (memory := self._keys.get(program := self._programs.of(node))) is None:
            memory = self._keys[program] = self._all_memories[self.rule.key_of(node)]
        if node.op == EXPECTED:
            return self._regressions.expect(memory, node, frame)
        known = memory.rows(frame.subjects, width_of(node))
        return predicted(known, node, frame) if node.op == PREDICTED else LEARNERS[node.op].read(known, node)

    def _inputs_of(self, subjects: Array | None) -> Inputs:
        """None is all."""
        if self.rule.is_by_meaning:
            slots = (self.subjects() if subjects is None else subjects)[None]
            classes = self._board.class_ids[slots]
            return slots, self._scales[0][classes], self._scales[1][classes]
        return self.bindings.table(subjects)

    def _touched(self, events: Array) -> tuple[Array, Array]:
        """The readings of any input, each with its subject. Of one message's, one stands for all."""
        slots, subjects = self.bindings.by_input()
        first, counts = np.searchsorted(slots, events["slot"]), np.searchsorted(slots, events["slot"], "right")
        counts -= first
        places = np.repeat(np.arange(len(events)), counts)
        found = subjects[first[places] + np.arange(len(places)) - np.repeat(counts.cumsum() - counts, counts)]
        if len(self.rule.inputs) == 1 or not len(places):
            return places, found
        entries, is_own = events["entry"][places], events["slot"][places] == found
        order = np.lexsort((places, is_own, found, entries))
        last = order[np.append((np.diff(entries[order]) != 0) | (np.diff(found[order]) != 0), True)]
        return places[last], found[last]

    def _by_clock(self, frame: Frame, entries: Array | int) -> Array | bool:
        """Flags that have only ever been sent on a change will not be sent again to complete a wait."""
        if self.rule.period or not self.rule.policy.wait:
            return False
        return np.asarray(is_held(frame) & ~self._board.repeats(frame.subjects, entries))


def is_held(frame: Frame) -> Array:
    """Whether all inputs' readings hold until the next."""
    slots = frame.columns.slots
    return np.asarray((frame.board.is_held[slots] | (slots == NOWHERE)).all(axis=0))


class Past:
    """Some readings of a batch, and each series' latest one at any of their messages."""

    def __init__(self, events: Array, board: Board) -> None:
        self.events, self.classes, self._table = events, board.class_ids[events["slot"]], board.table
        self._span = int(events["entry"][-1]) + 2

    @cached_property
    def _by_slot(self) -> tuple[Array, Array]:
        keys = self.events["slot"] * self._span + self.events["entry"] + 1
        order = np.argsort(keys, kind="stable")
        return keys[order], self.events.take(order)

    def at(self, slots: Array, entries: Array) -> tuple[Array, Array, Array]:
        """The values, which are broken, and their times."""
        keys, events = self._by_slot
        at = keys.searchsorted(slots * self._span + entries + 1, "right") - 1
        found, raw = events.take(at), self._table[rows.RAW][slots]
        is_here = (at >= 0) & (found["slot"] == slots)
        was_broken = (raw != self._table[rows.LAST][slots]) & (raw == raw)
        return (
            np.where(is_here, found["value"], raw),
            np.where(is_here, found["is_broken"], was_broken),
            np.where(is_here, found["time"], self._table[rows.TIME][slots]),
        )
