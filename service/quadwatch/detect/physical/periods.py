"""Every series' present hour and day, summed in arrays so that a reading costs next to nothing."""

from typing import NamedTuple

import numpy as np

from quadwatch.domain.arrays import Array

# A table has a row for each of these, and a column for each series.
COUNT, TOTAL, LOW, HIGH, BEFORE = HOUR_ROWS = range(5)  # BEFORE is the last reading before the period
DAY_ROWS = range(5, 10)
LAST, STEADY_HOURS, ABSENT_HOURS, STILL_HOURS = range(10, 14)  # hours in a row; still ones are -1 once it has moved
_EMPTY = np.array([*(0, 0, np.inf, -np.inf, np.nan) * 2, np.nan, 0, 0, 0])[:, None]


class Period(NamedTuple):
    readings: float
    total: float
    low: float
    high: float
    before: float
    last: float

    @property
    def mean(self) -> float:
        return self.total / self.readings

    @property
    def rise(self) -> float:
        """Of a counter. It is NaN in its first period."""
        return self.last - self.before


def empty(width: int) -> Array:
    return np.repeat(_EMPTY, width, axis=1)


def add(table: Array, series: Array, values: Array) -> None:
    np.add.at(table[COUNT], series, 1.0)
    np.add.at(table[TOTAL], series, values)
    np.minimum.at(table[LOW], series, values)
    np.maximum.at(table[HIGH], series, values)
    table[LAST, series] = values


def end_hour(table: Array) -> None:
    """Add the hour to the day. `restart` it once it has been read."""
    hour, day = table[: DAY_ROWS.start], table[DAY_ROWS.start : DAY_ROWS.stop]
    day[:LOW] += hour[:LOW]
    np.minimum(day[LOW], hour[LOW], out=day[LOW])
    np.maximum(day[HIGH], hour[HIGH], out=day[HIGH])
    is_heard, still = hour[COUNT] > 0, table[STILL_HOURS]
    has_moved = (hour[LOW] < hour[HIGH]) | (np.abs(table[LAST] - hour[BEFORE]) > 0) | (still < 0)
    still[:] = np.where(has_moved, -1, still + is_heard)


def read(table: Array, index: int, rows: range) -> Period:
    column = table[:, index].tolist()
    return Period(*column[rows.start : rows.stop], column[LAST])  # type: ignore[call-arg]


def restart(table: Array, rows: range) -> None:
    table[rows.start : rows.stop] = _EMPTY[rows.start : rows.stop]
    table[rows.start + BEFORE] = table[LAST]
