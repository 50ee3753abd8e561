"""Which series predict each other: the points of a piece of equipment, or of a device whose equipment is unknown."""

import numpy as np
from msgspec import Struct

from quadwatch.detect.numeric.virtual_sensors import PIECE, SENSOR, SITE, WEATHER
from quadwatch.domain.arrays import Array, make_room


class Roll(Struct):
    count: int = SITE + 1
    numbers: dict[str, list[int]] = {}  # by name. A piece with more points than places is split
    free: list[int] = []


class Pieces:
    def __init__(self, roll: Roll) -> None:
        self.sensors, self.records, self._roll = np.zeros(64, SENSOR), np.zeros(64, PIECE), roll
        self._names = {number: name for name, numbers in roll.numbers.items() for number in numbers}

    def unplaced(self, count: int) -> Array:
        make_room(self.sensors, count)
        return np.flatnonzero(self.sensors["piece"][:count] == SITE)

    def place(self, index: int, name: str, is_weather: bool) -> None:
        if self._names.get(int(self.sensors["piece"][index])) != name:
            self.remove(index)
            number, place = self._vacancy(name)
            self.records["points"][number, place] = index + 1
            self.sensors["piece"][index], self.sensors["place"][index] = number, place
        self.sensors["is_weather"][index] = is_weather
        if not is_weather:
            self._drop_weather(index)

    def remove(self, index: int) -> None:
        if (number := int(self.sensors["piece"][index])) == SITE:
            return
        roll, points = self._roll, self.records["points"][number]
        points[self.sensors["place"][index]], self.sensors[index] = 0, np.zeros((), SENSOR)
        self._drop_weather(index)
        if not points.any():
            self.records[number] = np.zeros((), PIECE)
            roll.free.append(number)
            roll.numbers[name := self._names.pop(number)].remove(number)
            if not roll.numbers[name]:
                del roll.numbers[name]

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
