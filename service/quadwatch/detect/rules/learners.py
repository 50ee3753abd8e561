"""The functions of a rule that remember: windows over the last hours or days, and baselines.

A window takes in every period before its rule is asked. A baseline learns afterwards, and nothing from a series whose
rule holds, so it does not follow a failure.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

from quadwatch.detect.rules import answers, virtual_sensor
from quadwatch.detect.rules.frames import Frame, high, low, mean
from quadwatch.detect.rules.programs import CONDITIONS
from quadwatch.domain.arrays import Array
from quadwatch.domain.times import DAY, HOUR
from quadwatch.methods.online import Regression
from quadwatch.rulebook.expressions import Node

KEPT_DAYS, PLANT_DAYS = 14, 7  # plant must have shown a whole week, with its days off
MOSTLY_IDLE, IDLE_AFTER_HOURS, LEAST_RUNS = 0.97, 168, 2
HEATS_BELOW, COOLS_ABOVE, NEW_WEATHER = 15.0, 20.0, 2.0  # °C outdoors; K beyond all that a meter has seen
METER_DAYS, METER_READY_DAYS, METER_SETTLED_DAYS = 84, 21, 10


class Memory(Struct):
    """What one function of one rule knows: a row for each series."""

    slots: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))  # in rising order
    table: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    days: dict[int, list[tuple[float, ...]]] = {}  # for a regression, by slot

    def __post_init__(self) -> None:
        if self.table.dtype == np.float16:  # as answers were once stored
            self.table = answers.packed(self.table)

    def has(self, slots: Array) -> Array:
        return np.isin(slots, [*self.days] if self.days else self.slots)

    def rows(self, slots: Array, width: int) -> Array:
        """NaN for a series that it does not know."""
        if self._are_all(slots):
            return self._numbers(self.table.copy(), width)
        if not len(self.slots):
            return np.full((len(slots), width), np.nan)
        at = self.slots[:-1].searchsorted(slots)
        found = self._numbers(self.table.take(at, axis=0), width)
        found[self.slots[at] != slots] = np.nan
        return found

    def put(self, slots: Array, rows: Array, of_answers: bool = False) -> None:
        places = self._places(slots, rows.shape[1], of_answers)
        self.table[places] = answers.packed(rows) if self._is_packed else rows

    def push(self, slots: Array, values: Array, width: int, of_answers: bool) -> None:
        """Into a window, whose oldest value goes."""
        places = self._places(slots, width, of_answers)
        rows = np.ascontiguousarray(self.table[places])  # all are no copy, which would be too much on a large site
        if self._is_packed:
            answers.push(rows, values)
        else:
            cells = rows.reshape(-1)
            cells[1:] = cells[:-1]
            rows[:, 0] = values
        if isinstance(places, slice):
            self.table = rows
        else:
            self.table[places] = rows

    def drop(self, slots: list[int]) -> None:
        places = self.slots[:-1].searchsorted(slots)
        if len(self.slots) and len(places := places[self.slots[places] == slots]):
            self.slots, self.table = np.delete(self.slots, places), np.delete(self.table, places, axis=0)
        for slot in slots if self.days else ():
            self.days.pop(slot, None)

    @property
    def _is_packed(self) -> bool:
        return bool(self.table.dtype == answers.PACKED)

    def _numbers(self, rows: Array, width: int) -> Array:
        return answers.unpacked(rows, width) if self._is_packed else rows

    def _places(self, slots: Array, width: int, of_answers: bool) -> Array | slice:
        """It makes room for those that are new."""
        if self._are_all(slots):
            return slice(None)
        if not len(self.slots):
            self.table = answers.packed(np.zeros((0, width))) if of_answers else np.zeros((0, width))
        if len(new := np.unique(slots[~np.isin(slots, self.slots)])):
            at, unknown = self.slots.searchsorted(new), 0 if self._is_packed else np.nan
            self.slots, self.table = np.insert(self.slots, at, new), np.insert(self.table, at, unknown, axis=0)
        return self.slots.searchsorted(slots)

    def _are_all(self, slots: Array) -> bool:
        return 0 < len(slots) == len(self.slots) and slots.tobytes() == self.slots.tobytes()


class Learner(NamedTuple):
    read: Callable[[Array, Node], Array]
    learn: Callable[[Array, Node, Frame], Array] | None = None  # gives the new rows. A window only takes a value in
    width: int = 0  # 0 is its window's length
    is_baseline: bool = False
    look_back: float = 0.0  # seconds of history that teach it, if it has no window


def width_of(node: Node) -> int:
    return LEARNERS[node.op].width or int(node.arguments[1].number)


def keeps_answers(node: Node) -> bool:
    return LEARNERS[node.op].learn is None and node.arguments[0].op in CONDITIONS


def _pushed(rows: Array, values: Array) -> Array:
    return np.column_stack([values, rows[:, :-1]])


def _count(rows: Array) -> Array:
    return np.asarray((rows == rows).sum(axis=1))


def _quantile(rows: Array, share: float) -> Array:
    ordered, at = np.sort(rows, axis=1), (_count(rows) - 1).clip(0) * share
    below, above = (ordered[np.arange(len(rows)), round_(at).astype(int)] for round_ in (np.floor, np.ceil))
    return np.asarray(below + (above - below) * (at % 1))


def _streak(rows: Array, node: Node, frame: Frame) -> Array:
    holds, before = frame.each(node.arguments[0])[:, None], np.fmax(rows, 0)
    return np.where(np.isnan(holds), before, (before + 1) * (holds != 0))


def _usual(rows: Array, node: Node, frame: Frame) -> Array:
    """The level, then the days that it is the median of. Once it has had them all it stays, so no creep is learned."""
    now, days = mean(frame, frame.inputs[node.arguments[0].name]), rows[:, 1:]
    if frame.period == HOUR:
        return np.column_stack([np.where(_count(days) > 0, rows[:, 0], np.fmin(rows[:, 0], now)), days])
    days = np.where((np.isnan(days[:, -1]) & (now == now))[:, None], _pushed(days, now), days)
    return np.column_stack([np.where(_count(days) > 0, _quantile(days, 0.5), rows[:, 0]), days])


def _usual_extreme(of_day: Callable[..., Array], pick: np.ufunc) -> Learner:
    def learn(rows: Array, node: Node, frame: Frame) -> Array:
        now = of_day(frame, frame.inputs[node.arguments[0].name])
        return np.where((now == now)[:, None], _pushed(rows, now), rows)

    def read(rows: Array, _: Node) -> Array:
        return np.asarray(pick.reduce(rows, axis=1) + 0 * rows[:, PLANT_DAYS - 1])

    return Learner(read, learn, KEPT_DAYS, True, (KEPT_DAYS + PLANT_DAYS) * DAY)


def _runs(rows: Array, node: Node, frame: Frame) -> Array:
    """The hours that it has stood in, those that it has run in, its longest run, and the present one."""
    column = frame.inputs[node.arguments[0].name]
    least, most, (hours, busy, longest, run) = low(frame, column), high(frame, column), np.nan_to_num(rows).T
    stands = np.column_stack([hours + 1, busy + (most > 0) + run, np.maximum(longest, run), 0 * run])
    after = np.where((least > 0)[:, None], np.column_stack([hours, busy, longest, run + 1]), stands)
    return np.where(np.isnan(least)[:, None], rows, after)


def _longest_run(rows: Array, _: Node) -> Array:
    hours, busy, longest, _run = rows.T
    is_standby = (hours >= IDLE_AFTER_HOURS) & (busy >= LEAST_RUNS) & (busy <= (1 - MOSTLY_IDLE) * hours)
    return np.where(is_standby, longest + 1, np.nan)


PREDICTED = "predicted"
LEARNERS = {
    PREDICTED: Learner(lambda rows, _: rows[:, 0], virtual_sensor.learn, virtual_sensor.WIDTH, True, 28 * DAY),
    "lowest": Learner(lambda rows, _: np.fmin.reduce(rows, axis=1)),
    "highest": Learner(lambda rows, _: np.fmax.reduce(rows, axis=1)),
    "sum": Learner(lambda rows, _: np.where(_count(rows) > 0, np.nansum(rows, axis=1), np.nan)),
    "count": Learner(lambda rows, _: 1.0 * _count(rows)),
    "quantile": Learner(lambda rows, node: _quantile(rows, node.arguments[2].number)),
    "peak": Learner(
        lambda rows, _: rows[:, 0],
        lambda rows, node, frame: np.fmax(rows, frame.each(node.arguments[0])[:, None]),
        1,
        False,
        7 * DAY,
    ),
    "streak": Learner(lambda rows, _: rows[:, 0], _streak, 1, False, 7 * DAY),
    "usual": Learner(lambda rows, _: rows[:, 0], _usual, 1 + KEPT_DAYS, True, (KEPT_DAYS + PLANT_DAYS) * DAY),
    "usual_low": _usual_extreme(low, np.fmin),
    "usual_high": _usual_extreme(high, np.fmax),
    "longest_run": Learner(_longest_run, _runs, 4, True, 28 * DAY),
}
EXPECTED, EXPECTED_LOOK_BACK = "expected", 56 * DAY


class Regressions:
    """A day's load against the kind of day and the outdoor temperature. A model is made again from its stored days."""

    def __init__(self) -> None:
        self._models: dict[int, Regression] = {}

    def expect(self, memory: Memory, node: Node, frame: Frame) -> Array:
        found, errors = np.full(len(frame.subjects), np.nan), node.arguments[2].number
        for place, slot, (*features, _) in _days(node, frame):
            # Weather beyond all that it has seen says nothing about waste.
            days = memory.days.get(slot, [])
            if len(days) >= METER_READY_DAYS and all(
                x <= max(day[n] for day in days) + NEW_WEATHER for n, x in enumerate(features)
            ):
                expected, error = self._model(slot, days).expect(features)
                found[place] = expected + errors * error
        return found

    def learn(self, memory: Memory, node: Node, frame: Frame, is_free: Array) -> None:
        for place, slot, day in _days(node, frame):
            if is_free[place]:
                days = memory.days.setdefault(slot, [])
                days.append(day)
                del days[: METER_DAYS // 3 * (len(days) >= METER_DAYS)]

    def _model(self, slot: int, days: list[tuple[float, ...]]) -> Regression:
        model = self._models.get(slot)
        if model is None or model.first is not days[0] or model.count > len(days):
            model = self._models[slot] = Regression(days, METER_SETTLED_DAYS)
        for day in days[model.count :]:
            model.learn(day)
        return model


def _days(node: Node, frame: Frame) -> list[tuple[int, int, tuple[float, ...]]]:
    """For each series that is known today: its place, its slot, and its features with its load."""
    frame = frame if frame.period == DAY else frame.over(DAY)
    loads, outdoors = (frame.each(each).tolist() for each in node.arguments[:2])
    is_day_off = float(frame.site.calendar.slot(float(np.max(frame.now)) - DAY / 2) >= 24)
    return [
        (place, slot, (1.0, is_day_off, max(HEATS_BELOW - celsius, 0.0), max(celsius - COOLS_ABOVE, 0.0), load))
        for place, (slot, load, celsius) in enumerate(zip(frame.subjects.tolist(), loads, outdoors, strict=True))
        if load == load and celsius == celsius
    ]
