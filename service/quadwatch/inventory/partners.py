"""Pairs what belongs together on a device or in a room. Where two candidates fit equally, neither is chosen."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from quadwatch.domain.meanings import Meaning, Relation, Series
from quadwatch.domain.quantities import with_trait
from quadwatch.inventory.naming import LOADS, stem

Partners = dict[Relation, Series]
MOST_CANDIDATES = 200  # among more than this, only an equal stem makes a pair
METERS = with_trait("metered")
_MODES = frozenset(("heating", "cooling"))


class Point(NamedTuple):
    series: Series
    meaning: Meaning
    stem: frozenset[str]


class Candidates:
    """The series of a device or a room that others may be paired with."""

    def __init__(self, devices: Mapping[str, Mapping[str, Meaning]]) -> None:
        self._by_kind: defaultdict[str, list[Point]] = defaultdict(list)
        self._by_stem: defaultdict[tuple[str, frozenset[str]], list[Point]] = defaultdict(list)
        for device, meanings in devices.items():
            for attribute, meaning in meanings.items():
                if kind := _kind(meaning):
                    point = Point((device, attribute), meaning, stem(attribute))
                    self._by_kind[kind].append(point)
                    self._by_stem[kind, point.stem].append(point)

    def __bool__(self) -> bool:
        return bool(self._by_kind)

    def of(self, kind: str, point: Point) -> list[Point]:
        found = self._by_kind.get(kind, [])
        found = found if len(found) <= MOST_CANDIDATES else self._by_stem.get((kind, point.stem), [])[:MOST_CANDIDATES]
        return [each for each in found if each.series != point.series]


def partners_of(series: Series, meaning: Meaning, own: Candidates, room: Candidates) -> Partners:
    point, found = Point(series, meaning, stem(series[1])), dict[Relation, Series | None]()
    is_room_air = meaning.quantity == "temperature" and meaning.context == "room"
    if meaning.role == "measured":
        found |= _set_points(point, own) or (_set_points(point, room) if is_room_air else {})
    if meaning.role == "status" or (meaning.role == "measured" and meaning.quantity in ("position", "speed")):
        commands = [each for each in own.of("command", point) if each.stem == point.stem]
        found["command"] = _only([each for each in commands if _agree(meaning.quantity, each.meaning.quantity)])
    if meaning.quantity == "energy":
        powers = own.of("power", point)
        found["power"] = _closest(point, [each for each in powers if _is_variant(point, each)])
    if _is_load(meaning) or (meaning.context == "room" and meaning.quantity != "occupancy"):
        sensors = own.of("occupancy", point) or room.of("occupancy", point)
        found["occupancy"] = min((each.series for each in sensors), default=None)  # any of them shows people
    if meaning.role == "measured" and meaning.quantity == "temperature" and meaning.context in ("room", None):
        valves = own.of("valve", point) or (room.of("valve", point) if is_room_air else [])
        found["valve"] = _only(valves)
    return {relation: partner for relation, partner in found.items() if partner}


def is_outdoor_temperature(meaning: Meaning) -> bool:
    is_outdoors = meaning.quantity == "temperature" and meaning.context == "outdoor"
    return is_outdoors and meaning.role == "measured" and meaning.unit is not None


def follows_weather(meaning: Meaning) -> bool:
    """Whether the series has the outdoor temperature as a partner."""
    return meaning.quantity in METERS or (meaning.quantity == "temperature" and meaning.context != "outdoor")


def _kind(meaning: Meaning) -> str | None:
    if meaning.role == "set_point":
        return "set_point"
    if meaning.quantity == "position" and meaning.part in (None, "heating", "cooling"):
        return "valve" if meaning.role != "command" else "command"
    if meaning.role == "command":
        return "command"
    return meaning.quantity if meaning.quantity in ("power", "occupancy") else None


def _set_points(point: Point, among: Candidates) -> dict[Relation, Series | None]:
    fitting = [each for each in among.of("set_point", point) if _governs(each, point)]
    modes = {mode: [each for each in fitting if each.meaning.part == mode] for mode in _MODES}
    heating, cooling = _closest(point, modes["heating"]), _closest(point, modes["cooling"])
    plain = _closest(point, [each for each in fitting if each.meaning.part not in _MODES])
    single = plain or (None if heating and cooling else heating or cooling)
    found: dict[Relation, Series | None]
    found = {"set_point": single, "heating_set_point": heating, "cooling_set_point": cooling}
    return found if any(found.values()) else {}


def _governs(set_point: Point, point: Point) -> bool:
    wanted, measured = set_point.meaning, point.meaning
    is_namesake = not wanted.quantity and not wanted.part and bool(point.stem) and set_point.stem == point.stem
    if (wanted.quantity or "temperature") != measured.quantity and not is_namesake:
        return False
    if not _agree(wanted.unit, measured.unit) and measured.quantity != "temperature":
        return False
    if _numbers(set_point) != _numbers(point):
        return False
    if wanted.part in (None, *_MODES) and measured.part is None:
        if wanted.context is None:  # a thermostat's, unless both names say the same
            return measured.context in ("room", None) and set_point.stem - _MODES <= point.stem | {"occupied"}
        return wanted.context == measured.context and (wanted.context != "plant" or bool(set_point.stem & point.stem))
    return wanted.part == measured.part


def _is_variant(energy: Point, power: Point) -> bool:
    return energy.meaning.part == power.meaning.part and _numbers(energy) == _numbers(power)


def _is_load(meaning: Meaning) -> bool:
    is_consumer = meaning.quantity in ("power", "energy", "running") and meaning.part not in ("solar", "generator")
    return is_consumer or meaning.part in LOADS


def _numbers(point: Point) -> set[str]:
    return {word for word in point.stem if word.isdigit()}


def _agree(one: str | None, other: str | None) -> bool:
    return one is None or other is None or one == other


def _closest(point: Point, candidates: Sequence[Point]) -> Series | None:
    least = min((len(each.stem ^ point.stem) for each in candidates), default=0)
    return _only([each for each in candidates if len(each.stem ^ point.stem) == least])


def _only(candidates: Sequence[Point]) -> Series | None:
    return candidates[0].series if len(candidates) == 1 else None
