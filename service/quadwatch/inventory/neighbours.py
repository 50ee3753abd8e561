"""Keeps each series' partners up to date: those on its device and in its room, and the outdoor temperature."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from quadwatch.domain.meanings import Meaning, Relation, Series
from quadwatch.inventory.partners import Candidates, follows_weather, is_outdoor_temperature, partners_of
from quadwatch.inventory.records import OWN, Facts, Record

LARGEST_ROOM = 40  # devices; a zone with more is a system or a floor, and its devices are not paired
SITE = ""  # in place of a building
_NOBODY = Candidates({})


class Neighbours:
    def __init__(self, state: Facts) -> None:
        self._state = state
        self._rooms: defaultdict[str, list[str]] = defaultdict(list)
        for name, record in state.records.items():
            if record.room:
                self._rooms[record.room].append(name)

    def partner(self, device: str, attribute: str, relation: Relation) -> Series | None:
        if (record := self._state.records.get(device)) is None:
            return None
        if relation == "outdoor_temperature":
            is_related = attribute in record.meanings and follows_weather(record.meanings[attribute])
            found = _outdoor_of(record, self._state.outdoor) if is_related else None
        else:
            found = record.partners.get(attribute, {}).get(relation)
            found = (device, found[1]) if found and found[0] == OWN else found
        # A forgotten device is someone's partner until the next review.
        return found if found and (other := self._state.records.get(found[0])) and found[1] in other.meanings else None

    def roommates(self, device: str) -> tuple[str, ...]:
        record = self._state.records.get(device)
        members = self._rooms.get(record.room or "", ()) if record else ()
        return tuple(sorted(members)) if len(members) <= LARGEST_ROOM else ()

    def outdoor(self, device: str) -> Series | None:
        return _outdoor_of(self._state.records.get(device) or Record(""), self._state.outdoor)

    def with_other_weather(self, before: Mapping[str, Series], changed: Collection[str] = ()) -> list[str]:
        after = self._state.outdoor
        moved = {key for key in before.keys() | after.keys() if before.get(key) != after.get(key)}
        moved.update(building for building, series in after.items() if series[0] in changed)
        records = self._state.records.items() if moved else ()
        return [
            name
            for name, each in records
            if (each.building or SITE) in moved or (SITE in moved and each.building not in after)
        ]

    def update(self, earlier: Mapping[str, Record]) -> set[Series]:
        """`earlier` holds the old records of the devices that have changed. Gives the series with other partners."""
        records, outdoor = self._state.records, self._state.outdoor
        rooms: set[str] = set()
        changed: set[Series] = set()
        for name, before in earlier.items():
            after = records.get(name)
            room = after.room if after else None
            rooms.update(filter(None, (before.room, room)))
            if before.room and before.room != room:
                self._rooms[before.room].remove(name)
            if room and room != before.room:
                self._rooms[room].append(name)
            if after and _outdoor_of(before, outdoor) != _outdoor_of(after, outdoor):
                changed |= _following_weather(name, after)
        present = [name for name in earlier if name in records]
        return changed | self._pair(present, rooms) | self._choose_outdoor(present)

    def _pair(self, names: Collection[str], rooms: Collection[str]) -> set[Series]:
        records, changed = self._state.records, set[Series]()
        in_room, to_pair = dict[str | None, Candidates](), set(names)
        for room in rooms:
            if not (members := self._rooms[room]):
                del self._rooms[room]
            elif len(members) <= LARGEST_ROOM:
                in_room[room] = Candidates({name: records[name].meanings for name in sorted(members)})
                to_pair.update(members)
        for name in to_pair:
            record = records[name]
            own, nearby = Candidates({name: record.meanings}), in_room.get(record.room, _NOBODY)
            series = record.meanings.items() if own or nearby else ()
            found = {key: some for key, each in series if (some := partners_of((name, key), each, own, nearby))}
            before = record.partners
            record.pair(name, found)
            changed |= {(name, key) for key in record.meanings if before.get(key) != record.partners.get(key)}
        return changed

    def _choose_outdoor(self, names: Collection[str]) -> set[Series]:
        """A building keeps its outdoor temperature for as long as that series lasts."""
        records, before = self._state.records, self._state.outdoor
        after = {building: series for building, series in before.items() if self._serves(building, *series)}
        for name in sorted(records if len(after) < len(before) else names):
            for attribute, meaning in records[name].meanings.items():
                if is_outdoor_temperature(meaning):
                    after.setdefault(SITE, (name, attribute))
                    after.setdefault(records[name].building or SITE, (name, attribute))
        self._state.outdoor = after
        moved = self.with_other_weather(before)
        changed = (name for name in moved if _outdoor_of(records[name], before) != _outdoor_of(records[name], after))
        return {series for name in changed for series in _following_weather(name, records[name])}

    def _serves(self, building: str, name: str, attribute: str) -> bool:
        record = self._state.records.get(name) or Record("")
        return building in (SITE, record.building) and is_outdoor_temperature(record.meanings.get(attribute, Meaning()))


def _outdoor_of(record: Record, outdoor: Mapping[str, Series]) -> Series | None:
    return outdoor.get(record.building or SITE) or outdoor.get(SITE)


def _following_weather(name: str, record: Record) -> set[Series]:
    return {(name, attribute) for attribute, meaning in record.meanings.items() if follows_weather(meaning)}
