"""Runs the rules over a batch: on each reading, and at the end of each hour and day.

A rule that remembers nothing is answered for the whole batch at once. The others are answered an hour at a time, since
what they know changes on the hour. The evaluator then hears the answers and the ticks in their order.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from operator import itemgetter

import numpy as np
from msgspec import Struct
from msgspec import field as stored

from quadwatch.detect.contract import Site
from quadwatch.detect.rules import board as rows
from quadwatch.detect.rules.armed import Armed, Moment, Past, is_held
from quadwatch.detect.rules.binding import Binder, Binding, Lack
from quadwatch.detect.rules.bindings import Bound
from quadwatch.detect.rules.board import NOWHERE, Board, Class, Columns
from quadwatch.detect.rules.evaluator import Episodes, Evaluator
from quadwatch.detect.rules.learners import Memory
from quadwatch.detect.rules.plausibility import mark_broken, possible
from quadwatch.domain.arrays import Array
from quadwatch.domain.findings import Cause, Finding, Recovery, Sign
from quadwatch.domain.kinds import Ending
from quadwatch.domain.meanings import Meaning, Series
from quadwatch.domain.rows import RANK
from quadwatch.domain.times import DAY, HOUR
from quadwatch.rulebook.rule import Policy, Rule

FRESH_FOR = HOUR  # a rule that has just been bound is asked about readings up to this old
BOUND_TOGETHER = 2_000  # series

_IN_ORDER = itemgetter(slice(5))
_NOT_KNOWN = np.zeros(0, np.bool_)


class Knowledge(Struct):
    columns: Columns = stored(default_factory=Columns)
    episodes: Episodes = stored(default_factory=Episodes)
    memories: dict[str, Memory] = {}
    fingerprints: dict[str, str] = {}  # of the rules that this state is for
    unfilled: dict[str, list[int] | None] = {}  # rules that wait for the history, with their slots; None is all


@dataclass
class Outcome:
    by_position: defaultdict[int, list[Sign]] = field(default_factory=lambda: defaultdict(list))  # after that entry
    by_tick: defaultdict[float, list[Sign]] = field(default_factory=lambda: defaultdict(list))
    marks: list[tuple[int, Finding]] = field(default_factory=list)  # by the place of the reading
    mistaught: list[tuple[int, int]] = field(default_factory=list)  # from this position, this series must learn anew


class Engine:
    def __init__(self, state: Knowledge, site: Site, rules: Iterable[Rule], index_of: Callable[[Series], int]) -> None:
        """`index_of` gives the slot of a series that has had a number, or else -1."""
        self.state, self._site, self._index_of = state, site, index_of
        self.board, self.evaluator = Board(state.columns), Evaluator(state.episodes, site, self.bound)
        ranked = sorted(rules, key=lambda rule: -RANK[rule.policy.risk])
        self.armed = [Armed(rule, order, site, self.board, state.memories) for order, rule in enumerate(ranked)]
        self._asked: dict[bool, list[Armed]] | None = None  # the rules on readings, by whether they remember
        self._ranges, self._screened, self._screened_bits = np.zeros((2, 0)), set[Armed](), 0
        self._calm: tuple[Array, Array] = np.zeros(0), np.zeros(0)  # by class: where no screened rule is true
        self._is_ruled = _NOT_KNOWN  # by slot

    def is_ruled(self, slot: int) -> bool:
        """Whether a rule for equipment reads it."""
        if len(self._is_ruled) != len(self.board.names):
            self._is_ruled = np.zeros(len(self.board.names), np.bool_)
            for armed in (each for each in self.armed if each.rule.written.equipment and not each.tells_state):
                self._is_ruled[armed.bindings.slots()] = True
        return bool(self._is_ruled[slot])

    def slot_of(self, series: Series) -> int | None:
        return index if (index := self._index_of(series)) >= 0 else self.state.columns.flags.get(series)

    def is_flag(self, series: Series) -> bool:
        return self._index_of(series) < 0

    def know(self, slot: int, series: Series, owner: int, meaning: Meaning) -> None:
        feeds = self._site.inventory.feeds(*series)
        self.board.know(slot, series, owner, self.board.class_id(Class(meaning, slot < 0)), feeds)

    def meet_classes(self) -> None:
        if len(self.board.classes) != self._ranges.shape[1]:
            self._ranges = np.array(
                [possible(Meaning() if own.is_flag else own.meaning) for own in self.board.classes]
            ).T
            for armed in self.armed:
                armed.meet_classes()
            self._asked = None
            calm = {armed: ranges for armed in self.armed if (ranges := armed.calm_ranges()) is not None}
            self._screened, whole = set(calm), np.array([self._ranges, *calm.values()])
            self._screened_bits = sum({each.bit for each in calm})
            self._calm = whole[:, 0].max(axis=0), whole[:, 1].min(axis=0)

    def bind(self, subjects: Iterable[Series]) -> dict[Armed, list[int]]:
        """For the rules that need more than a meaning. Gives the slots whose inputs have changed."""
        self.meet_classes()
        inventory = self._site.inventory
        binder, changed = Binder(inventory, self.is_flag), defaultdict(list)
        named = [each for each in self.armed if not each.rule.is_by_meaning]
        known = ((slot, series) for series in subjects if (slot := self.slot_of(series)) is not None)
        while some := dict(islice(known, BOUND_TOGETHER)):
            slots = np.array(list(some))
            classes, pieces = self.board.class_ids[slots], (inventory.equipment_of(*each) for each in some.values())
            kinds = np.array([piece.kind if piece else "" for piece in pieces])
            for armed in named:
                fits, wanted = armed.applies[classes], armed.rule.written.equipment
                fitting = slots[fits & np.isin(kinds, wanted) if wanted and fits.any() else fits]
                for slot in armed.bindings.perhaps_among(slots, some).union(fitting.tolist()):
                    if self.rebind(armed, slot, self._slots(binder.bind(armed.rule, some[slot]))):
                        changed[armed].append(slot)
        return changed

    def rebind(self, armed: Armed, slot: int, bound: Bound | None) -> bool:
        """Whether that is a change."""
        if is_change := armed.bind(slot, bound):
            self._is_ruled, self._asked = _NOT_KNOWN, None
        return is_change

    def bound(self, cause: Cause) -> dict[str, Policy]:
        self.meet_classes()
        slot = self.slot_of(cause.series)
        alike = (each for each in self.armed if each.rule.policy.kind is cause.kind and not each.is_unbound)
        own = (
            each for each in alike if slot is not None and each.rule.cause(*cause.series) == cause and each.covers(slot)
        )
        return {each.rule.id: each.rule.policy for each in own}

    def follow(self) -> None:
        followers, bits = self.board.followers, {each.rule.id: each.bit for each in self.armed}
        followers[:] = 0
        for cause, episode in self.state.episodes.by_cause.items():
            if (slot := self.slot_of(cause.series)) is not None:
                for name in episode.tracks:
                    followers[slot] |= bits.get(name, 0)

    def run(self, events: Array, ticks: list[tuple[int, float]], senders: list[int]) -> Outcome:
        """`events` are in their order of arrival, and `ticks` have their positions among the entries."""
        with np.errstate(all="ignore"):
            self.meet_classes()
            mark_broken(events, self.board, self._ranges)
            self.board.find_repeats(events)
            outcome, entries = Outcome(), np.ascontiguousarray(events["entry"])
            plain = self._at_readings(events, remembering=False)
            hours = [n + 1 for n, (_, time) in enumerate(ticks) if time % HOUR == 0]
            position = first = 0
            for start, stop in zip([0, *hours], [*hours, None], strict=True):
                end = len(senders) if stop is None else ticks[stop - 1][0]
                last = len(events) if stop is None else int(np.searchsorted(entries, end))
                moments = self._at_readings(events[first:last], remembering=True, offset=first)
                moments += plain[bisect_left(plain, (position,)) : bisect_left(plain, (end,))]
                self._hear_in_order(sorted(moments, key=_IN_ORDER), ticks[start:stop], outcome)
                if last > first:
                    self.board.add(events[first:last])
                    events["state"][first:last] = self.board.states(events["slot"][first:last])
                self.state.columns.senders |= dict.fromkeys(senders[position:end])
                if stop is not None:
                    self._end_hour(end, ticks[stop - 1][1], outcome)
                position, first = end, last
            self.board.keep_repeats()
            return outcome

    def ask_now(self, armed: Armed, slots: Collection[int], now: float) -> Iterator[Sign]:
        """For a rule on readings that is new to these series, whose flags may not be sent again for long."""
        with np.errstate(all="ignore"):
            frame = armed.present(now, 0.0, np.array(sorted(slots), np.int64))
            frame.now = np.fmax.reduce(frame.stored(rows.TIME, frame.columns))
            chosen = np.flatnonzero((frame.now > now - FRESH_FOR) | (is_held(frame) & (frame.now > 0)))
            moments = armed.moments(frame.only(chosen), 0)
        for moment in moments:
            yield from self._hear(moment)

    def _slots(self, found: Binding | Lack | None) -> Bound | None:
        if not isinstance(found, dict):
            return None
        slots = [(self.slot_of(each.series), *each.scale) if each else (NOWHERE, 1.0, 0.0) for each in found.values()]
        return tuple((NOWHERE if slot is None else slot, factor, offset) for slot, factor, offset in slots)

    def _at_readings(self, events: Array, remembering: bool, offset: int = 0) -> list[Moment]:
        if self._asked is None:
            bound = [each for each in self.armed if not each.is_unbound]
            has_states, self._asked = any(each.tells_state for each in bound), {False: [], True: []}
            for armed in (each for each in bound if not each.rule.period):
                self._asked[bool(armed.memories or (has_states and armed.asks_for_state))].append(armed)
        if not ((asked := self._asked[remembering]) and len(events)):
            return []
        past, found = Past(events, self.board), list[Moment]()
        stirred = self._stirred(events, past.classes) if not self._screened.isdisjoint(asked) else ()
        for armed in (each for each in asked if len(stirred) or each not in self._screened):
            among = np.asarray(stirred) if armed in self._screened else None
            found += (
                each._replace(place=each.place + offset) if offset and each.place >= 0 else each
                for each in armed.at_readings(past, among)
            )
        return found if remembering else sorted(found, key=_IN_ORDER)

    def _stirred(self, events: Array, classes: Array) -> Array:
        """The places of all readings of the series that are followed, or near a plain limit. Most batches have none."""
        slots, values = events["slot"], events["value"]
        is_out = (values < self._calm[0][classes]) | (values > self._calm[1][classes]) | events["is_broken"]
        is_out = np.isin(slots, slots[is_out]) if np.count_nonzero(is_out) else is_out
        return np.asarray(np.logical_or(is_out, self.board.followers[slots] & self._screened_bits).nonzero()[0])

    def _hear_in_order(self, moments: list[Moment], ticks: list[tuple[int, float]], outcome: Outcome) -> None:
        waiting = iter(moments)
        moment = next(waiting, None)
        for position, now in [*ticks, (np.inf, None)] if moments or self.evaluator.needs_ticks else ():
            while moment and moment.entry < position:
                for sign in self._hear(moment):
                    outcome.by_position[moment.entry + 1].append(sign)
                    if isinstance(sign, Finding) and moment.place >= 0:
                        outcome.marks.append((moment.place, sign))
                moment = next(waiting, None)
            if now is not None and self.evaluator.needs_ticks:
                outcome.by_tick[now] += self.evaluator.tick(now)

    def _hear(self, moment: Moment) -> list[Sign]:
        armed, series = self.armed[moment.order], self.board.names[moment.slot]
        if series is None or (device := self._site.devices.get(series[0])) is None:
            return []
        if moment.report is not None:
            self.board.followers[moment.slot] |= armed.bit
        answer = moment.answer, moment.time, device.zone, moment.reading, moment.report, moment.by_clock
        signs = self.evaluator.answer(armed.rule.cause(*series), armed.rule.policy, *answer)
        if signs and isinstance(signs[0], Recovery) and signs[0].ending is Ending.ACCEPTED:
            for memory in armed.memories.values():
                memory.drop([moment.slot])
        return signs

    def _end_hour(self, position: int, now: float, outcome: Outcome) -> None:
        board = self.board
        board.end_hour()
        self._find_idle(now)
        for period in (HOUR, DAY) if self._site.calendar.slot(now) % 24 < 1 else (HOUR,):
            for armed in (
                each for each in self.armed if period in each.periods and not (each.is_unbound or each.tells_state)
            ):
                frame = armed.present(now, period)
                holding = self._holding(armed) if armed.learns_baselines(period) else []
                armed.fill_windows(frame)
                for moment in armed.moments(frame, position) if armed.rule.period == period else ():
                    signs = self._hear(moment)
                    outcome.by_tick[now] += signs
                    holding += [moment.slot] * (moment.report is not None)
                    if (
                        armed.rule.written.relearn
                        and moment.slot >= 0
                        and any(isinstance(each, Recovery) for each in signs)
                    ):
                        outcome.mistaught.append((position, moment.slot))
                armed.learn_baselines(frame, holding, may_start=armed.rule.id not in self.state.unfilled)
            board.restart(period)
        if self.state.episodes.by_cause:
            self.evaluator.tidy(now)
            self.follow()
        self._find_faulty()

    def _find_idle(self, now: float) -> None:
        board, is_resting = self.board, np.zeros(len(self.board.feeds.listed), np.bool_)
        for armed in (each for each in self.armed if each.tells_state and not each.is_unbound):
            armed.fill_windows(frame := armed.present(now, HOUR))
            is_resting[board.feed_ids[frame.subjects[frame.each(armed.rule.when) > 0]]] = True
        board.state.idle = board.feeds.resting(is_resting, board.state.idle)

    def _find_faulty(self) -> None:
        board, own = self.board, {each.rule.id for each in self.armed if each.rule.written.equipment}
        slots = (
            self.slot_of(cause.series)
            for cause, episode in self.state.episodes.by_cause.items()
            if any(track.holds and name in own for name, track in episode.tracks.items())
        )
        feeds = (board.feeds.listed[board.feed_ids[slot]] for slot in slots if slot is not None)
        if (faulty := frozenset(each[0] for each in feeds if each)) != board.state.faulty:
            board.state.faulty = faulty

    def _holding(self, armed: Armed) -> list[int]:
        firing = (
            cause
            for cause, each in self.state.episodes.by_cause.items()
            if (track := each.tracks.get(armed.rule.id)) and track.is_firing and track.holds
        )
        return [slot for cause in firing if (slot := self.slot_of(cause.series)) is not None]
