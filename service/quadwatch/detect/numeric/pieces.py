"""Which series predict each other: the points of a piece of equipment, or of a device whose equipment is unknown."""

import numpy as np
from msgspec import Struct

from quadwatch.detect.numeric.virtual_sensors import PIECE, PLACES, SENSOR, SITE, WEATHER
from quadwatch.domain.arrays import Array, make_room

COLUMNS = 4, 8, 16, PLACES  # of a piece's covariances: the fewest that hold its points and the weather


class Roll(Struct):
    count: int = SITE + 1
    numbers: dict[str, list[int]] = {}  # by name. A piece with more points than places is split
    free: list[int] = []
    cells: int = 0  # of the pool of covariances
    free_cells: dict[int, list[int]] = {}  # by their columns: where the unused blocks begin


class Pieces:
    def __init__(self, roll: Roll) -> None:
        self.sensors, self.records, self._roll = np.zeros(64, SENSOR), np.zeros(64, PIECE), roll
        self.covariances = np.zeros(64, np.float32)
        self._names = {number: name for name, numbers in roll.numbers.items() for number in numbers}

    def unplaced(self, count: int) -> Array:
        make_room(self.sensors, count)
        return np.flatnonzero(self.sensors["piece"][:count] == SITE)

    def place(self, index: int, name: str, is_weather: bool) -> None:
        if self._names.get(int(self.sensors["piece"][index])) != name:
            self.remove(index)
            number, place = self._vacancy(name)
            if place + 1 >= self.records["columns"][number]:
                self._widen(number)
            self.records["points"][number, place] = index + 1
            self.sensors["piece"][index], self.sensors["place"][index] = number, place
        self.sensors["is_weather"][index] = is_weather
        if not is_weather:
            self._drop_weather(index)

    def remove(self, index: int) -> None:
        if (number := int(self.sensors["piece"][index])) == SITE:
            return
        roll, points = self._roll, self.records["points"][number]
        place = int(self.sensors["place"][index])
        points[place], self._block(number)[place], self.sensors[index] = 0, 0.0, np.zeros((), SENSOR)
        self._drop_weather(index)
        if not points.any():
            self._release(number)
            self.records[number] = np.zeros((), PIECE)
            roll.free.append(number)
            roll.numbers[name := self._names.pop(number)].remove(number)
            if not roll.numbers[name]:
                del roll.numbers[name]

    def adopt_covariances(self, rows: Array) -> None:
        """From a checkpoint in which each series had a row of all places. Its sensors must have been loaded."""
        numbers, places = (self.sensors[name][: len(rows)].tolist() for name in ("piece", "place"))
        for number, place in zip(numbers, places, strict=True):
            while number != SITE and place + 1 >= self.records["columns"][number]:
                self._widen(number)
        for number, place, row in zip(numbers, places, rows, strict=True):
            if number != SITE:
                own = self._block(number)[place]
                own[:-1], own[-1] = row[: len(own) - 1], row[WEATHER]

    def _block(self, number: int) -> Array:
        """A view, which is good until the pool grows."""
        first, columns = int(self.records["first_cell"][number]), int(self.records["columns"][number])
        return self.covariances[first : first + columns * (columns - 1)].reshape(max(columns - 1, 0), columns)

    def _widen(self, number: int) -> None:
        roll, old = self._roll, self._block(number).copy()
        columns = next(each for each in COLUMNS if each > old.shape[1])
        if free := roll.free_cells.get(columns):
            first = free.pop()
        else:
            first, roll.cells = roll.cells, roll.cells + columns * (columns - 1)
            make_room(self.covariances, roll.cells)
        self._release(number)
        self.records["first_cell"][number], self.records["columns"][number] = first, columns
        if points := len(old):
            new = self._block(number)
            new[:points, :points], new[:points, -1] = old[:, :-1], old[:, -1]

    def _release(self, number: int) -> None:
        if (block := self._block(number)).size:
            block[:] = 0.0
            self._roll.free_cells.setdefault(block.shape[1], []).append(int(self.records["first_cell"][number]))

    def _drop_weather(self, index: int) -> None:
        if self.records["points"][SITE, WEATHER] == index + 1:
            self.records["points"][SITE, WEATHER] = 0

    def _vacancy(self, name: str) -> tuple[int, int]:
        roll = self._roll
        for number in (numbers := roll.numbers.setdefault(name, []))[-1:]:
            if (place := self.records["points"][number].tolist().index(0)) < WEATHER:
                return number, place
        numbers.append(number := roll.free.pop() if roll.free else roll.count)
        roll.count, self._names[number] = max(roll.count, number + 1), name
        make_room(self.records, number)
        return number, 0
