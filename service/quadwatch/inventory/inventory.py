"""Answers what each series measures, and where it is.

A series is recognised once, at the first review after it has spoken, and again only when something new is said or
learned of its device. Until then `meaning` works the answer out from the names and the claims.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache, reduce

from msgspec import Struct
from msgspec.structs import replace

from quadwatch.domain.devices import Device
from quadwatch.domain.events import Described, Entry, Event
from quadwatch.domain.meanings import Claim, Meaning, Place, Relation, Series
from quadwatch.domain.names import parent
from quadwatch.domain.parts import Part
from quadwatch.inventory import claims, studies
from quadwatch.inventory.claims import WHOLE_DEVICE, Statements
from quadwatch.inventory.naming import Hints, hints_of, meaning_of
from quadwatch.inventory.partners import Candidates, Partners, follows_weather, is_outdoor_temperature, partners_of
from quadwatch.inventory.places import place_of, title_of
from quadwatch.inventory.studies import Learned, Study
from quadwatch.inventory.words import CACHED_NAMES
from quadwatch.settings import Settings

__all__ = ["Inventory", "Series"]

LARGEST_ROOM = 40  # devices; a zone with more is a system or a floor, and its devices are not paired
SITE = ""  # in place of a building
USUAL_SCALE_SHARE = 0.9
_NOTHING = Learned()


class Record(Struct, array_like=True, gc=False):
    """A device as of the last review."""

    zone: str
    room: str | None = None  # with its building
    building: str | None = None
    meanings: dict[str, Meaning] = {}
    learned: dict[str, Learned] = {}
    partners: dict[str, Partners] = {}


class Facts(Struct):
    records: dict[str, Record] = {}
    statements: dict[str, Statements] = {}
    studies: dict[str, dict[str, Study]] = {}
    waiting: dict[str, set[str]] = {}  # devices for the next review, with the series whose studies are to be judged
    outdoor: dict[str, Series] = {}  # by building
    scales: dict[str, int] = {}  # how many temperatures are in each unit


class Inventory(Part[Facts]):
    """The pipeline judges all waiting readings before `apply` and `review`, so those alone may change an answer."""

    name, state_type = "inventory", Facts

    def __init__(self, settings: Settings, devices: Mapping[str, Device]) -> None:
        super().__init__()
        self._devices = devices
        self._rooms: defaultdict[str, set[str]] = defaultdict(set)

    def load(self, data: bytes) -> None:
        super().load(data)
        self._rooms.clear()
        for name, record in self.state.records.items():
            record.meanings = {attribute: _shared(meaning) for attribute, meaning in record.meanings.items()}
            if record.room:
                self._rooms[record.room].add(name)

    def meaning(self, device: str, attribute: str) -> Meaning:
        record = self.state.records.get(device)
        return (record and record.meanings.get(attribute)) or self._recognise(device, attribute, self._hints(device))

    def place(self, device: str, zone: str) -> Place:
        return place_of(self._stated_place(device), zone)

    def title(self, device: str) -> str:
        """How an alert names the device, such as "Chem 101 freezer"."""
        return title_of(device, self._stated_place(device))

    def partner(self, device: str, attribute: str, relation: Relation) -> Series | None:
        if (record := self.state.records.get(device)) is None:
            return None
        if relation == "outdoor_temperature":
            is_related = attribute in record.meanings and follows_weather(record.meanings[attribute])
            return _outdoor_of(record, self.state.outdoor) if is_related else None
        return record.partners.get(attribute, {}).get(relation)

    def observe(self, entry: Entry, device: Device) -> None:
        """See a message's values. It runs for every message, so it must cost next to nothing."""
        state, name = self.state, entry.device
        record = state.records.get(name)
        if record is None or len(record.meanings) != len(device.series) or record.zone != entry.zone:
            self._meet(entry, record)
        if name in state.studies:
            open_studies = state.studies[name]
            for row in entry.rows:
                study = open_studies.get(row.attribute)
                is_wanted = study and entry.time >= study.next_sample and row.message != "command"
                if study and is_wanted and study.add(entry.time, row.value):
                    state.waiting.setdefault(name, set()).add(row.attribute)

    def apply(self, event: Event) -> list[Series]:
        """Gives the series whose meaning or partners have changed, as does `review`."""
        if not isinstance(event, Described):
            return []
        for claim in event.claims:
            claims.add(self.state.statements.setdefault(claim.device, {}), claim)
        return self._refresh({claim.device for claim in event.claims} & self.state.records.keys(), event.time)

    def is_due(self, now: float) -> bool:
        """Whether this tick should call `review`."""
        return bool(self.state.waiting)

    def review(self, now: float) -> list[Series]:
        waiting, self.state.waiting = self.state.waiting, {}
        for name in sorted(waiting):
            if waiting[name] and name in self._devices:
                self._judge(name, sorted(waiting[name]), now)
        return self._refresh(waiting, now)

    def forget(self, device: Device) -> None:
        """Drop what was learned of a device from its traffic."""
        self.state.studies.pop(device.name, None)
        self.state.waiting[device.name] = set()  # the next review finds its partners others
        if record := self.state.records.get(device.name):
            self._count_scales(record.meanings.values(), -1)
            record.meanings, record.learned, record.partners = {}, {}, {}

    def _meet(self, entry: Entry, record: Record | None) -> None:
        self.state.waiting.setdefault(entry.device, set())
        for row in entry.rows:
            if record is None or row.attribute not in record.meanings:
                self._study(
                    entry.device, row.attribute, self.meaning(entry.device, row.attribute), _NOTHING, entry.time
                )

    def _study(self, device: str, attribute: str, meaning: Meaning, learned: Learned, now: float) -> None:
        if studies.is_open(meaning, learned):
            self.state.studies.setdefault(device, {}).setdefault(attribute, Study(now))

    def _judge(self, name: str, attributes: list[str], now: float) -> None:
        record = self.state.records.setdefault(name, Record(self._devices[name].zone))
        open_studies, hints = self.state.studies.get(name, {}), self._hints(name)
        attributes = [attribute for attribute in attributes if attribute in open_studies]
        # Twice, since a temperature whose scale is evident settles the others of its device.
        for is_last in (False, True):
            nearby = self._scale_nearby(record) if is_last else None
            for attribute in attributes:
                learned, meaning = record.learned.get(attribute, _NOTHING), self._recognise(name, attribute, hints)
                if (found := studies.judge(open_studies[attribute], meaning, learned, now, nearby)) != learned:
                    record.learned[attribute] = _shared_learned(found)
        for attribute in attributes:
            is_open = studies.is_open(self._recognise(name, attribute, hints), record.learned.get(attribute, _NOTHING))
            if not is_open or now - open_studies[attribute].began >= studies.LONGEST_STUDY:
                del open_studies[attribute]
        if not open_studies:
            self.state.studies.pop(name, None)

    def _scale_nearby(self, record: Record) -> str | None:
        known: list[Meaning | Learned] = [*record.meanings.values(), *record.learned.values()]
        own = {each.unit for each in known} & {"°C", "°F"}
        if len(own) == 1:
            return own.pop()
        total = sum(self.state.scales.values())
        return next((unit for unit, n in self.state.scales.items() if n and n >= USUAL_SCALE_SHARE * total), None)

    def _count_scales(self, meanings: Iterable[Meaning], step: int) -> None:
        for meaning in meanings:
            if meaning.unit in ("°C", "°F") and meaning.context != "device":
                self.state.scales[meaning.unit] = self.state.scales.get(meaning.unit, 0) + step

    def _refresh(self, names: Iterable[str], now: float) -> list[Series]:
        changed: set[Series] = set()
        to_pair: dict[str, None] = {}
        rooms: set[str | None] = set()
        for name in sorted(names):
            before = self.state.records.get(name) or Record("")
            after = self._rebuild(name, before, now)
            if after and (after.meanings, after.room, after.building) == (
                before.meanings,
                before.room,
                before.building,
            ):
                continue
            rooms |= {before.room, (after and after.room) or None}
            to_pair[name] = None
            if after:
                changed |= {
                    (name, key) for key, meaning in after.meanings.items() if before.meanings.get(key) != meaning
                }
                if _outdoor_of(before, self.state.outdoor) != _outdoor_of(after, self.state.outdoor):
                    changed |= {(name, key) for key, meaning in after.meanings.items() if follows_weather(meaning)}
        changed |= self._pair(list(to_pair), rooms) | self._choose_outdoor(list(to_pair))
        return sorted(changed)

    def _rebuild(self, name: str, before: Record, now: float) -> Record | None:
        state, device = self.state, self._devices.get(name)
        self._count_scales(before.meanings.values(), -1)
        if before.room:
            self._rooms[before.room].discard(name)
            if not self._rooms[before.room]:
                del self._rooms[before.room]
        if device is None:
            state.records.pop(name, None)
            return None
        place, hints = self.place(name, device.zone), self._hints(name)
        room = f"{place.building or parent(device.zone)}/{place.room}" if place.room else None
        meanings = _with_shared_air({key: self._recognise(name, key, hints) for key in device.series})
        state.records[name] = Record(device.zone, room, place.building, meanings, before.learned, before.partners)
        self._count_scales(meanings.values(), 1)
        if room:
            self._rooms[room].add(name)
        for attribute, meaning in meanings.items():
            if before.meanings.get(attribute, meaning).quantity != meaning.quantity:
                self._study(name, attribute, meaning, before.learned.get(attribute, _NOTHING), now)
        return state.records[name]

    def _pair(self, names: list[str], rooms: set[str | None]) -> set[Series]:
        records, changed = self.state.records, set[Series]()
        mates = {room: self._rooms.get(room, set()) for room in rooms if room}
        small = {room: found for room, found in mates.items() if len(found) <= LARGEST_ROOM}
        in_room = {
            room: Candidates({name: records[name].meanings for name in sorted(found)}) for room, found in small.items()
        }
        nobody = Candidates({})
        for name in {*names, *(name for found in small.values() for name in found)} & records.keys():
            record = records[name]
            own, room = Candidates({name: record.meanings}), in_room.get(record.room or "", nobody)
            found = {
                key: partners_of((name, key), meaning, own, room)
                for key, meaning in record.meanings.items()
                if own or room
            }
            found = {key: partners for key, partners in found.items() if partners}
            changed |= {(name, key) for key in record.meanings if found.get(key) != record.partners.get(key)}
            record.partners = found
        return changed

    def _choose_outdoor(self, names: list[str]) -> set[Series]:
        """A building keeps its outdoor temperature for as long as that series lasts."""
        records, before = self.state.records, self.state.outdoor

        def serves(building: str, name: str, attribute: str) -> bool:
            record = records.get(name) or Record("")
            return building in (SITE, record.building) and is_outdoor_temperature(
                record.meanings.get(attribute, Meaning())
            )

        after = {building: series for building, series in before.items() if serves(building, *series)}
        for name in sorted(records) if len(after) < len(before) else [name for name in names if name in records]:
            for attribute, meaning in records[name].meanings.items():
                if is_outdoor_temperature(meaning) and meaning.unit:  # a dead probe's unit is seldom known
                    after.setdefault(SITE, (name, attribute))
                    after.setdefault(records[name].building or SITE, (name, attribute))
        self.state.outdoor = after
        if after == before:
            return set()
        moved = (item for item in records.items() if _outdoor_of(item[1], before) != _outdoor_of(item[1], after))
        return {(name, key) for name, record in moved for key, each in record.meanings.items() if follows_weather(each)}

    def _stated(self, device: str, attribute: str) -> Claim | None:
        found = self.state.statements.get(device, {}).get(attribute)
        return reduce(claims.merged, found) if found else None

    def _stated_place(self, device: str) -> Place:
        stated = self._stated(device, WHOLE_DEVICE)
        return Place(stated.name, stated.building, stated.room) if stated else Place()

    def _hints(self, device: str) -> Hints:
        place, (*zone, last) = self._stated_place(device), device.split("/")
        return hints_of((place.name or "", last, place.room or "".join(zone[-1:])))

    def _recognise(self, device: str, attribute: str, hints: Hints) -> Meaning:
        stated, record = self._stated(device, attribute), self.state.records.get(device)
        if stated is None:
            meaning = meaning_of(attribute, hints)
        else:
            meaning = meaning_of(
                f"{stated.label} {attribute}" if stated.label else attribute, hints, stated.quantity, stated.unit
            )
        if record and attribute in record.learned:
            meaning = studies.refined(meaning, record.learned[attribute])
        if stated:
            meaning = replace(meaning, context=stated.context or meaning.context, role=stated.role or meaning.role)
        return _shared(meaning)


def _outdoor_of(record: Record, outdoor: Mapping[str, Series]) -> Series | None:
    return outdoor.get(record.building or SITE) or outdoor.get(SITE)


def _with_shared_air(meanings: dict[str, Meaning]) -> dict[str, Meaning]:
    """A humidity is of the same air as its device's temperatures, if those agree."""
    contexts = {
        each.context for each in meanings.values() if each.quantity == "temperature" and each.role == "measured"
    }
    contexts.discard("device")
    if len(contexts) == 1 and (context := contexts.pop()):
        for attribute, meaning in meanings.items():
            if meaning.quantity == "humidity" and not meaning.context:
                meanings[attribute] = _shared(replace(meaning, context=context))
    return meanings


@lru_cache(CACHED_NAMES)
def _shared(meaning: Meaning) -> Meaning:
    """One object for equal meanings, since a million series have a few hundred between them."""
    return meaning


@lru_cache(CACHED_NAMES)
def _shared_learned(learned: Learned) -> Learned:
    return learned
