"""The rooms and buildings that the devices are in, so that a place which is stated joins one that exists."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from operator import itemgetter

from quadwatch.domain.meanings import Place
from quadwatch.domain.names import parent
from quadwatch.inventory.records import Facts, Record

FEWEST_SIBLINGS = 2
Counts = tuple[tuple[str, int], ...]  # in order. Each room has some, and a dictionary takes four times the memory


class KnownPlaces:
    """An index of the records. Letter case does not tell places apart."""

    def __init__(self, state: Facts) -> None:
        self._state = state
        self._zones: dict[str, Counts] = {}  # that topics give, by building/room
        self._paths: dict[str, Counts] = {}  # the same, by building
        self._spellings: dict[str, Counts] = {}  # of stated buildings
        self._families: dict[str, Counts] = {}  # stated buildings or "", by branch
        for name, record in state.records.items():
            self._count(name, record, 1)

    def update(self, earlier: Mapping[str, Record]) -> None:
        for name, before in earlier.items():
            self._count(name, before, -1)
            self._count(name, self._state.records.get(name) or Record(""), 1)

    def spelled(self, place: Place) -> Place:
        """As the topics of other devices spell it, or else as it is stated most often."""
        if place.room and (zones := self._zones.get(_key(place))):
            *_, building, room = zones[0][0].split("/")
            return Place(place.name, building, room)
        key = (place.building or "").casefold()
        if paths := self._paths.get(key):
            return Place(place.name, paths[0][0].rpartition("/")[2], place.room)
        if (spellings := self._spellings.get(key)) and len(spellings) > 1:
            return Place(place.name, max(spellings, key=itemgetter(1))[0], place.room)
        return place

    def zone(self, place: Place, own: str) -> str | None:
        """The zone of that room, or a new one in that building. `own` is the device's so far."""
        if not place.room:
            return None
        if zones := dict(self._zones.get(_key(place), ())):
            return own if own in zones else min(zones)
        if paths := dict(self._paths.get((place.building or "").casefold(), ())):
            return f"{parent(own) if parent(own) in paths else min(paths)}/{place.room.replace('/', '-')}"
        return None

    def building_of_siblings(self, device: str) -> str | None:
        """The one that is stated for most devices on its branch, if no other is stated there."""
        counts = Counter(dict(next(filter(None, map(self._families.get, _branches(device))), ())))
        stated = {building.casefold(): building for building in sorted(counts) if building}
        count = counts.total() - counts[""]
        return stated.popitem()[1] if len(stated) == 1 and count >= FEWEST_SIBLINGS and count > counts[""] else None

    def _count(self, name: str, record: Record, step: int) -> None:
        if not record.zone:
            return
        for branch in _branches(name):
            _add(self._families, record.zone if branch == record.zone else branch, record.stated_building or "", step)
        if record.stated_building:
            _add(self._spellings, record.stated_building.casefold(), record.stated_building, step)
        elif not record.is_placed and "/" in record.zone:
            *_, building, room = record.zone.casefold().split("/")
            key = f"{building}/{room}"
            _add(self._zones, record.room if record.room == key else key, record.zone, step)  # one text for both
            _add(self._paths, building, parent(record.zone), step)


def _key(place: Place) -> str:
    """A room may be written with its building, as alder/101."""
    room = (place.room or "").casefold()
    return "/".join(room.split("/")[-2:]) if "/" in room else f"{(place.building or '').casefold()}/{room}"


def _branches(device: str) -> Iterator[str]:
    """Its room's and, if the topic has a level for one, its building's."""
    levels = device.split("/")
    if len(levels) > 1:
        yield "/".join(levels[:-1])
    if len(levels) > 3:
        yield "/".join(levels[:-2])


def _add(table: dict[str, Counts], key: str, value: str, step: int) -> None:
    if counts := _added(table.pop(key, ()), value, step):
        table[key] = counts


@lru_cache(256)  # which also lets like rooms share one
def _added(counts: Counts, value: str, step: int) -> Counts:
    at = bisect_left(counts, (value,))
    is_known = at < len(counts) and counts[at][0] == value
    count = step + (counts[at][1] if is_known else 0)
    return (*counts[:at], *([(value, count)] if count else ()), *counts[at + is_known :])
