"""Answers what each series measures, and where it is.

A series is recognised once, at the first review after it has spoken, and again only when something new is said or
learned of its device. Until then `meaning` works the answer out from the names and the statements.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, islice
from zlib import crc32

from msgspec import msgpack
from msgspec.structs import replace

from quadwatch.domain.corrections import UNKNOWN, Answer, Correct
from quadwatch.domain.devices import Device
from quadwatch.domain.equipment import EQUIPMENT_KINDS, Equipment
from quadwatch.domain.events import Described, Entry, Event
from quadwatch.domain.kinds import DANGERS
from quadwatch.domain.meanings import Meaning, Place, Relation, Series
from quadwatch.domain.names import parent
from quadwatch.domain.parts import Part
from quadwatch.domain.rows import Value
from quadwatch.inventory import inference, places
from quadwatch.inventory.building_model import BuildingModel
from quadwatch.inventory.catalogue import Catalogue
from quadwatch.inventory.grouping import pieces_of
from quadwatch.inventory.inference import NOTHING_LEARNED, Sample
from quadwatch.inventory.known_places import KnownPlaces
from quadwatch.inventory.naming import stem
from quadwatch.inventory.neighbours import Neighbours
from quadwatch.inventory.plant import Plant
from quadwatch.inventory.recognition import alarm_of, shared
from quadwatch.inventory.records import Facts, Record, Retained, UnitChange, loaded
from quadwatch.inventory.spreadsheet import Spreadsheet, matches
from quadwatch.inventory.statements import SERIES_FACTS, USERS, WHOLE_DEVICE, Origin, source_of, summed
from quadwatch.inventory.words import sections
from quadwatch.settings import Settings
from quadwatch.settings.modelled import ModelPoint

__all__ = ["Inventory", "Owned", "Series"]

Owned = tuple[Device, str]  # a series, as its device and its attribute

# A review holds up the messages behind it, so a flood of new series is worked off in slices, with pauses.
SERIES_PER_REVIEW, SERIES_PER_DEVICE = (
    1_000,
    3,
)  # a fifth of a second with their rules; a device itself costs as much as these
MANY_WAITING = 200  # devices
BETWEEN_REVIEWS = 2.0  # seconds
USUAL_SCALE_SHARE = 0.9
MAX_RETAINED, MAX_RETAINED_ATTRIBUTES = 50_000, 100
SHOWN_PROBLEMS = 20
_SCALES = ("°C", "°F")


class Inventory(Part[Facts]):
    """The pipeline judges all waiting readings before `apply` and `review`, so those alone may change an answer."""

    name, state_type = "inventory", Facts

    def __init__(self, settings: Settings, devices: Mapping[str, Device]) -> None:
        super().__init__()
        self._devices, self._sheet = devices, Spreadsheet(settings.inventory_rows)
        self._model, rows = BuildingModel(settings.model_points), [row[1:] for row in self._sheet.rows]
        self._basis = crc32(msgpack.encode((sections(), EQUIPMENT_KINDS, rows, self._model.points)))
        self._adopt()

    def load(self, data: bytes) -> None:
        self.state = loaded(data, self._devices)
        self._adopt()

    def _adopt(self) -> None:
        self._met: dict[int, int] = {}  # how many series each device had when it was last compared with its record
        self._catalogue = Catalogue(self.state, self._sheet, self._model, self._devices)
        self._neighbours, self._plant, self._places = Neighbours(self.state), Plant(self.state), KnownPlaces(self.state)

    # Questions

    def meaning(self, device: str, attribute: str) -> Meaning:
        record = self.state.records.get(device)
        return (record and record.meanings.get(attribute)) or self._catalogue.meaning(device, attribute)

    def alarm(self, device: str, attribute: str) -> str | None:
        """The alarm that a series is, if any. Neither a sample of its values nor the wait for one hides that."""
        meaning = self.meaning(device, attribute)
        if meaning.role != "alarm" and meaning.quantity is None and self.is_level(device, attribute):
            meaning = self._catalogue.meaning(device, attribute, learned=NOTHING_LEARNED)
        return alarm_of(meaning)

    def flag(self, device: str, attribute: str) -> str | None:
        """The same for a reading that is no number: `moisture = true` is a leak, though 35 would be the soil's."""
        meaning = self.meaning(device, attribute)
        is_possible = meaning.role == "measured" and meaning.quantity in DANGERS
        return (
            meaning.quantity if is_possible and not self.is_stated(device, attribute) else self.alarm(device, attribute)
        )

    def is_stated(self, device: str, attribute: str) -> bool:
        """Whether a user has said what role it has."""
        return source_of(self._catalogue.stack(device, attribute), "role") in USERS

    def alarm_by_itself(self, device: str, attribute: str) -> str | None:
        """The alarm that it would be if no one had called it anything else."""
        return alarm_of(self._catalogue.undisputed(device, attribute))

    def is_level(self, device: str, attribute: str) -> bool:
        """Whether its first values were no flag's."""
        record = self.state.records.get(device)
        return record is not None and record.learned.get(attribute, NOTHING_LEARNED).is_flag is False

    def codes(self, device: str, attribute: str) -> tuple[Value | None, Value | None]:
        """The readings that are said to mean on and off."""
        stated = summed(self._catalogue.stack(device, attribute))
        return stated.on, stated.off

    def is_sensed(self, device: str, attribute: str) -> bool:
        """Whether it tells of the building, and not of a wish or of the device's own health."""
        return self.meaning(device, attribute).role not in ("set_point", "command", "housekeeping")

    def meanings(self, device: Device) -> Mapping[str, Meaning]:
        """Of all its series."""
        record = self.state.records.get(device.name)
        if record and record.meanings.keys() == device.series.keys():
            return record.meanings
        return {attribute: self.meaning(device.name, attribute) for attribute in device.series}

    def by_meaning(self, devices: Iterable[Device]) -> dict[Meaning, list[Owned]]:
        """Their series. A million of them have a few hundred meanings, so what follows from one is worked out once."""
        found: defaultdict[Meaning, list[Owned]] = defaultdict(list)
        for device in devices:
            for attribute, meaning in self.meanings(device).items():
                found[meaning].append((device, attribute))
        return found

    def place(self, device: str, zone: str) -> Place:
        stated = self._catalogue.stated_place(device)
        place = places.place_of(stated, device, zone)
        return self._places.spelled(place) if stated.building or stated.room else place

    def zone(self, device: str, zone: str) -> str:
        """The zone of a device whose topic or settings give `zone`. A claim only fills a gap; the user may move it."""
        if not (stack := self._catalogue.stack(device, WHOLE_DEVICE)):
            return zone
        is_open = "/" not in zone and zone == parent(device)
        if is_open or source_of(stack, "room") in USERS or source_of(stack, "building") in (*USERS, "siblings"):
            stated = self._catalogue.stated_place(device)
            if "/" in zone and UNKNOWN in (stated.building, stated.room):
                return places.with_levels(zone, self.place(device, zone))
            stated = places.known(stated)
            if not (stated.building or stated.room):
                return zone
            place = self.place(device, zone)
            stated = Place(stated.name, stated.building and place.building, stated.room)
            return self._places.zone(place, zone) or places.zone_of(stated, device, zone)
        return zone

    def title(self, device: str) -> str:
        """How an alert names the device, such as "Chem 101 freezer"."""
        return places.title_of(device, self._catalogue.stated_place(device))

    def partner(self, device: str, attribute: str, relation: Relation) -> Series | None:
        return self._neighbours.partner(device, attribute, relation)

    def equipment_of(self, device: str, attribute: str) -> Equipment | None:
        """As of the last review, like the next seven."""
        return self._plant.equipment_of(device, attribute)

    def equipment(self, equipment_id: str) -> Equipment | None:
        return self._plant.equipment(equipment_id)

    def equipment_ids(self) -> list[str]:
        return self._plant.ids()

    def points_of(self, equipment_id: str) -> Sequence[Series]:
        return self._plant.points_of(equipment_id)

    def served_by(self, equipment_id: str) -> Sequence[str]:
        return self._plant.served_by(equipment_id)

    def feeds(self, device: str, attribute: str) -> tuple[str, ...]:
        return self._plant.feeds(device, attribute)

    def upstream(self, equipment_id: str) -> tuple[str, ...]:
        return self._plant.upstream(equipment_id)

    def serves(self, equipment_id: str) -> Sequence[str]:
        return self._plant.serves(equipment_id)

    def set_points_in(self, entry: Entry, attribute: str) -> list[float]:
        """Those that a message gives under the same name as one of its readings, whatever that measures."""
        namesakes = (row for row in entry.rows if stem(row.attribute) == stem(attribute))
        wanted = (row.value for row in namesakes if self.meaning(entry.device, row.attribute).role == "set_point")
        return [value for value in wanted if not isinstance(value, str)]

    def roommates(self, device: str) -> tuple[str, ...]:
        return self._neighbours.roommates(device)

    def outdoor(self, device: str) -> Series | None:
        """The outdoor temperature of its building, or else of the site."""
        return self._neighbours.outdoor(device)

    def with_other_weather(self, before: Mapping[str, Series], changed: Collection[str]) -> list[str]:
        """The devices whose outdoor temperature is not the one that it was, or is on a device that has changed."""
        return self._neighbours.with_other_weather(before, changed)

    def sources(self, device: str, attribute: str) -> dict[str, Origin]:
        """Where each known fact of a series and of its device came from."""
        return self._catalogue.sources(device, attribute, self.meaning(device, attribute))

    def link_source(self, equipment_id: str) -> str | None:
        """Whether what serves it comes from the spreadsheet or the model, or is inferred."""
        return self._plant.link_source(equipment_id)

    def is_spoken_of(self, device: str, attribute: str) -> bool:
        """Whether anything but its name and its values tells of it."""
        return bool(self._catalogue.stack(device, attribute))

    def is_dismissed(self, device: str, attribute: str) -> bool:
        """Whether someone has said that it measures nothing."""
        return summed(self._catalogue.stack(device, attribute)).quantity == UNKNOWN

    def matching(self, device: str, attribute: str) -> list[Series]:
        """The series that two patterns match."""
        devices = (each for name, each in self._devices.items() if matches(device, name))
        return [(each.name, key) for each in devices for key in each.series if matches(attribute, key)]

    def unmatched(self) -> list[ModelPoint]:
        """The points of the building model that are no series."""
        return self._model.unmatched(self._attributes)

    def unit_changes(self, device: str) -> Mapping[str, UnitChange]:
        return self.state.unit_changes.get(device, {})

    def retained(self) -> Mapping[str, Retained]:
        """The devices of which only retained messages have come."""
        return {name: each for name, each in self.state.retained.items() if name not in self._devices}

    def problems(self) -> list[str]:
        """For the status: claims that were not followed, and what the spreadsheet or the model says in vain."""
        found = chain(
            self._catalogue.disputes(),
            self._model.problems(self._attributes),
            self._sheet.problems(self._attributes),
            self._plant.problems(),
        )
        shown = list(islice(found, SHOWN_PROBLEMS + 1))
        return shown if len(shown) <= SHOWN_PROBLEMS else [*shown[:-1], "the inventory has more problems than these"]

    def _attributes(self) -> dict[str, Collection[str]]:
        retained: dict[str, Collection[str]] = {name: each.attributes for name, each in self.state.retained.items()}
        return retained | {name: each.series for name, each in self._devices.items()}

    # Traffic

    def observe(self, entry: Entry, device: Device, has_moved: bool = False) -> bool:
        """See a message's values. It runs for every message, so it must cost next to nothing.

        True if so much waits that a review should not be left to the next tick.
        """
        state, name = self.state, entry.device
        if has_moved or self._met.get(device.id) != len(device.series):
            self._met[device.id], record = len(device.series), state.records.get(name)
            if record is None or len(record.meanings) != len(device.series) or record.zone != entry.zone:
                self._meet(entry, record)
        if name in state.samples:
            open_samples, time = state.samples[name], entry.time
            for row in entry.rows:
                sample = open_samples.get(row.attribute)
                if sample and time >= sample.next_sample and row.message != "command" and sample.add(time, row.value):
                    state.waiting.setdefault(name, set()).add(row.attribute)
        return (state.is_behind or len(state.waiting) >= MANY_WAITING) and entry.time >= state.next_review

    def observe_retained(self, entry: Entry) -> None:
        retained = self.state.retained
        if entry.device not in self._devices and (entry.device in retained or len(retained) < MAX_RETAINED):
            known = retained.setdefault(entry.device, Retained(entry.zone, entry.topic))
            attributes = dict.fromkeys([*known.attributes, *(row.attribute for row in entry.rows)])
            known.zone, known.attributes = entry.zone, list(attributes)[:MAX_RETAINED_ATTRIBUTES]
            self._sheet.note(entry.device, known.attributes)
            self._model.note(entry.device, known.attributes)

    def concerns_known(self, event: Described) -> bool:
        """If not, `apply` changes no answer about any reading that has come."""
        known, is_news = self._devices, self._catalogue.is_news
        return any(each.renamed_from in known or (each.device in known and is_news(each)) for each in event.claims)

    # Changes

    def apply(self, event: Event) -> list[Series]:
        """Gives the series whose meaning or partners have changed, as does `review`."""
        if isinstance(event, Described):
            claims = list(filter(self._catalogue.is_news, event.claims))
            for claim in claims:
                self._catalogue.claim(claim)
            return self.refresh({claim.device for claim in claims if claim.device in self._devices})
        if isinstance(event, Answer):
            self._catalogue.answer(event)
            return self.refresh({name for name, _ in self.matching(event.device, event.attribute or "*")})
        if isinstance(event, Correct):
            self._catalogue.correct(event)
            is_decided = any(text for fact, text in event.facts.items() if fact in SERIES_FACTS)
            if is_decided and event.attribute and (event.device, event.attribute) in self._catalogue.kept:
                self._catalogue.release(event.device, event.attribute, whatever_is_claimed=True)
            return self.refresh({event.device} & self._devices.keys())
        return self.review(event.time) if self.state.basis != self._basis else []

    def is_due(self, now: float) -> bool:
        """Whether this tick should call `review`."""
        return bool(self.state.waiting) or self.state.basis != self._basis

    def review(self, now: float) -> list[Series]:
        state, names = self.state, self._next_slice()
        state.is_behind, state.next_review = len(names) < len(state.waiting), now + BETWEEN_REVIEWS
        for name in names:
            if (ripe := state.waiting.pop(name)) and name in self._devices:
                self._judge(name, sorted(ripe), now)
        if state.basis != self._basis:  # other words or another spreadsheet, which only a start or a reload brings
            known = (name for name in self._devices if name in state.records or name not in state.waiting)
            state.basis, names = self._basis, list({*names, *known})
        return self.refresh(names)

    def _next_slice(self) -> list[str]:
        names, size = list[str](), 0
        for name in self.state.waiting:
            size += SERIES_PER_DEVICE + (len(device.series) if (device := self._devices.get(name)) else 0)
            if names and size > SERIES_PER_REVIEW:
                break
            names.append(name)
        return names

    def forget(self, device: Device) -> None:
        """Drop what was learned of a device from its traffic."""
        state, name = self.state, device.name
        self._met.pop(device.id, None)
        for table in (state.samples, state.unit_changes, state.retained):
            table.pop(name, None)
        for attribute in device.series:
            if (name, attribute) in self._catalogue.kept:
                self._catalogue.release(name, attribute, whatever_is_claimed=True)
        state.waiting[name] = set()  # the next review finds its partners others
        if record := state.records.get(name):
            self._count_scales(record.meanings.values(), -1)
            state.records[name] = Record("", record.room, record.building, pieces=record.pieces)
            self._places.update({name: record})

    def hand_over(self, old: Series, new: Series) -> None:
        """A series goes on under another name. Call `refresh` once the devices have their new series."""
        state, meaning = self.state, self.meaning(*old)
        for device in filter(None, map(self._devices.get, (old[0], new[0]))):
            self._met.pop(device.id, None)
        record = state.records.get(old[0])
        if record and old[1] in record.learned:
            heir, learned = state.records.setdefault(new[0], Record("")), record.learned[old[1]]
            record.learned = {key: each for key, each in record.learned.items() if key != old[1]}
            heir.learned = heir.learned | {new[1]: learned}
        if sample := state.samples.get(old[0], {}).pop(old[1], None):
            state.samples.setdefault(new[0], {})[new[1]] = sample
        if change := state.unit_changes.get(old[0], {}).pop(old[1], None):
            state.unit_changes.setdefault(new[0], {})[new[1]] = change
        self._catalogue.inherit(old, new, meaning)

    def _meet(self, entry: Entry, record: Record | None) -> None:
        is_new = record is None and entry.device not in self.state.waiting
        if is_new and (building := self._places.building_of_siblings(entry.device)):
            self._catalogue.take_building(entry.device, building)
        self.state.waiting.setdefault(entry.device, set())
        for row in entry.rows:
            if record is None or row.attribute not in record.meanings:
                self._study(entry.device, row.attribute, self.meaning(entry.device, row.attribute))

    def _study(self, device: str, attribute: str, meaning: Meaning) -> None:
        record = self.state.records.get(device)
        if inference.is_open(meaning, record.learned.get(attribute, NOTHING_LEARNED) if record else NOTHING_LEARNED):
            self.state.samples.setdefault(device, {}).setdefault(attribute, Sample())

    def _judge(self, name: str, attributes: list[str], now: float) -> None:
        record = self.state.records.setdefault(name, Record(""))
        record.learned = record.learned.copy()  # it is shared
        open_samples, hints = self.state.samples.get(name, {}), self._catalogue.hints(name)
        attributes = [attribute for attribute in attributes if attribute in open_samples]
        machines = inference.machines(record.meanings, open_samples)
        unsettled = {each for each in attributes if not record.learned.get(each, NOTHING_LEARNED).unit}
        # Twice, since a temperature whose scale is evident settles the others of its device.
        for is_last in (False, True):
            nearby = self._scale_nearby(record) if is_last else None
            for attribute in attributes:
                learned, sample = record.learned.get(attribute, NOTHING_LEARNED), open_samples[attribute]
                meaning = self._catalogue.meaning(name, attribute, hints)
                found = inference.judge(sample, meaning, learned, now, nearby, machines.get(attribute, "room"))
                if found != learned:
                    record.learned[attribute] = inference.shared(found)
        self._agree_on_scale(name, record, [each for each in attributes if each in unsettled])
        for attribute in attributes:
            meaning, learned = (
                self._catalogue.meaning(name, attribute, hints),
                record.learned.get(attribute, NOTHING_LEARNED),
            )
            if (
                not inference.is_open(meaning, learned)
                or now - open_samples[attribute].began >= inference.LONGEST_SAMPLING
            ):
                del open_samples[attribute]
        if not open_samples:
            self.state.samples.pop(name, None)

    def _agree_on_scale(self, name: str, record: Record, attributes: list[str]) -> None:
        """Air in a duct at 30 looks like °C. If the points beside it are in °F, it is a coil about to freeze."""
        fresh = [each for each in attributes if record.learned.get(each, NOTHING_LEARNED).unit == "°C"]
        if not (ducted := [each for each in fresh if (self.meaning(name, each).part or "").endswith("_air")]):
            return
        units = {key: each.unit for key, each in record.meanings.items() if each.context != "device"}
        units |= {key: each.unit for key, each in record.learned.items() if key in units and not units[key]}
        counts = Counter(units.values())
        if counts["°F"] > counts["°C"]:
            for attribute in ducted:
                record.learned[attribute] = inference.shared(replace(record.learned[attribute], unit="°F"))

    def _scale_nearby(self, record: Record) -> str | None:
        units = {each.unit for each in record.meanings.values() if each.context != "device"}
        own = units.union(each.unit for each in record.learned.values()).intersection(_SCALES)
        if len(own) == 1:
            return own.pop()
        total = sum(self.state.scales.values())
        return next((unit for unit, n in self.state.scales.items() if n and n >= USUAL_SCALE_SHARE * total), None)

    def _count_scales(self, meanings: Iterable[Meaning], step: int) -> None:
        for meaning in meanings:
            if meaning.unit in _SCALES and meaning.context != "device":
                self.state.scales[meaning.unit] = self.state.scales.get(meaning.unit, 0) + step

    def refresh(self, names: Iterable[str]) -> list[Series]:
        """Recognise these devices again."""
        records, changed, earlier = self.state.records, set[Series](), dict[str, Record]()
        for name in sorted(names):
            before = records.get(name) or Record("")
            self._count_scales(before.meanings.values(), -1)
            if (device := self._devices.get(name)) is None:
                records.pop(name, None)
                self.state.samples.pop(name, None)
                earlier[name] = before
                continue
            after = records[name] = self._rebuilt(device, before)
            after.compact(name)
            self._count_scales(after.meanings.values(), 1)
            if after != before:
                earlier[name] = before
            for attribute, meaning in after.meanings.items():
                if (old := before.meanings.get(attribute)) != meaning:
                    changed.add((name, attribute))
                    if old is None or old.quantity != meaning.quantity or old.unit != meaning.unit:
                        self._study(name, attribute, meaning)
        self._places.update(earlier)
        return sorted(changed | self._neighbours.update(earlier) | self._plant.update(earlier)) if earlier else []

    def _rebuilt(self, device: Device, before: Record) -> Record:
        name, catalogue = device.name, self._catalogue
        self.state.retained.pop(name, None)
        self._sheet.note(name, device.series)
        self._model.note(name, device.series)
        for attribute in device.series if catalogue.kept else ():
            if (name, attribute) in catalogue.kept:
                catalogue.release(name, attribute)
        if source_of(catalogue.stack(name, WHOLE_DEVICE), "building") == "siblings":
            catalogue.take_building(name, self._places.building_of_siblings(name) or catalogue.place(name).building)
        stated, hints = catalogue.stated_place(name), catalogue.hints(name)
        place = self.place(name, device.zone)
        building = place.building and place.building.casefold()
        room = f"{building or ''}/{place.room.casefold()}" if place.room else None
        meanings = {attribute: catalogue.meaning(name, attribute, hints, pieces={}) for attribute in device.series}
        pieces = pieces_of(catalogue, name, meanings, building)
        is_users = source_of(catalogue.stack(name, WHOLE_DEVICE), "building") in USERS
        return Record(
            device.zone,
            room,
            building,
            _with_shared_air(meanings),
            before.learned,
            before.partners,
            pieces,
            places.known(stated).building if is_users else None,
            bool(stated.building or stated.room),
        )


def _with_shared_air(meanings: dict[str, Meaning]) -> dict[str, Meaning]:
    """A humidity is of the same air as its device's temperatures, if those agree."""
    contexts = {
        each.context for each in meanings.values() if each.quantity == "temperature" and each.role == "measured"
    }
    contexts.discard("device")
    if len(contexts) == 1 and (context := contexts.pop()):
        for attribute, meaning in meanings.items():
            if meaning.quantity == "humidity" and not meaning.context:
                meanings[attribute] = shared(replace(meaning, context=context))
    return meanings
