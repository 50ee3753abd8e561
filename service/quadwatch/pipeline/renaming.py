"""Keeps a device's past when its name or its zone changes, and lets go of one that the settings now ignore.

A name changes by a topic rule, by a bridge's word, or by the user's alias. A series keeps its place in the numeric
bank, and with it what was learned and its history. Open conditions end, and begin again under the new name.
"""

from collections.abc import Iterable, Mapping, Sequence
from operator import methodcaller
from zlib import crc32

from msgspec import Struct, msgpack
from msgspec.structs import replace

from quadwatch.detect.numeric.bank import Bank
from quadwatch.detect.suite import Suite
from quadwatch.detect.traffic.absence import Absence
from quadwatch.detect.traffic.offline import Offline
from quadwatch.domain.corrections import UNKNOWN, Correct, Merge
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Described, Entry, Event
from quadwatch.domain.kinds import Ending
from quadwatch.domain.meanings import Series
from quadwatch.domain.names import covers, parent
from quadwatch.domain.parts import Part
from quadwatch.domain.times import DAY
from quadwatch.incidents.tracker import Tracker
from quadwatch.ingest.decoders.rules import Rules, globs
from quadwatch.inventory.aliases import WHOLE, Aliases
from quadwatch.inventory.inventory import Inventory
from quadwatch.inventory.registry import MAX_SERIES, NO_ID, Registry
from quadwatch.pipeline.controls import Controls
from quadwatch.settings import Settings


class Names(Struct):
    merged: dict[Series, Series] = {}  # by operators
    former: dict[str, str] = {}  # a renamed device's first name, by which its hard limits may know it
    ruled: dict[str, str] = {}  # the device that a rule last made of each topic
    basis: int = 0  # a checksum of the settings that the devices follow


class Renaming(Part[Names]):
    name, state_type = "succession", Names

    def __init__(
        self,
        settings: Settings,
        known: Registry,
        inventory: Inventory,
        bank: Bank,
        detectors: Suite,
        tracker: Tracker,
        controls: Controls,
    ) -> None:
        super().__init__()
        self._known, self._devices, self._inventory, self._bank = known, known.devices, inventory, bank
        self._detectors, self._tracker, self._controls = detectors, tracker, controls
        self._rules, self._sheet, self._ignores = Rules(settings), settings.inventory_rows, bool(settings.ignore_topics)
        self._ignored_attributes, self._filters = globs(settings.ignore_attributes), settings.topic
        self._has_rulings = bool(settings.rules or settings.ignore_topics)
        self._basis = crc32(msgpack.encode((settings.zones, settings.ignore_topics, self._sheet)))
        self._take_aliases()

    def load(self, data: bytes) -> None:
        super().load(data)
        self._take_aliases()

    def _take_aliases(self) -> None:
        aliases = self.aliases = Aliases(self._sheet, self.state.merged)
        self._detectors.limits.site.tuning.follow({old: aliases.present(*old) for old in aliases.pairs if old[1]})

    def renamed(self) -> list[tuple[Device, str]]:
        """Each with its first name."""
        return [(self._devices[name], first) for name, first in self.state.former.items() if name in self._devices]

    def resolve(self, entry: Entry) -> Sequence[Entry]:
        """The entry under its present names and zone. It runs for every message."""
        name, state = entry.device, self.state
        device = self._devices.get(name)
        if entry.sent_as or (device is None and state.ruled):
            self._follow_rule(entry)
        if name in self.aliases.devices:
            return [self._placed(self._beside_its_own(each, name)) for each in self.aliases.redirect(entry)]
        if device is not None and device.zone == entry.zone and name not in state.former:
            return (entry,)
        return (self._placed(entry),)

    def apply(self, event: Event) -> None:
        if isinstance(event, Described):
            for claim in event.claims:
                if claim.renamed_from and self._may_be_renamed(claim.renamed_from, claim.device, event.time):
                    self._join((claim.renamed_from, WHOLE), (claim.device, WHOLE), event.time)
            self._move(sorted({claim.device for claim in event.claims}), event.time)
        elif isinstance(event, Correct):
            # Its present zone may come from the very correction that is taken back.
            is_undone = any(event.facts.get(fact, "") in (None, UNKNOWN) for fact in ("building", "room"))
            self._move([event.device], event.time, afresh=is_undone)
        elif isinstance(event, Merge):
            old = self.aliases.merge(event)
            self._controls.settle()
            self._take_aliases()
            self._join(old, self.aliases.present(*old), event.time)

    def tick(self, now: float) -> None:
        """Before the detectors' tick, which would miss a device that is only ignored or renamed."""
        state = self.state
        if state.basis != self._basis:
            state.basis = self._basis
            for old in self.aliases.pairs:
                self._join(old, self.aliases.present(*old), now)
            self._move(list(self._devices), now)
            self._release_ignored(now)
        if now % DAY == 0:
            state.former = {name: first for name, first in state.former.items() if name in self._devices}
            state.ruled = {topic: name for topic, name in state.ruled.items() if name in self._devices}

    # Zones

    def _placed(self, entry: Entry) -> Entry:
        zone = self._inventory.zone(entry.device, entry.zone)
        sent_as = entry.sent_as or self.state.former.get(entry.device)
        return entry if (zone, sent_as) == (entry.zone, entry.sent_as) else replace(entry, zone=zone, sent_as=sent_as)

    def _beside_its_own(self, entry: Entry, sent_as: str) -> Entry:
        """What comes under an old name does not move the device."""
        if entry.device != sent_as:
            device = self._devices.get(entry.device)
            entry.zone = device.zone if device else self._usual_zone(entry.device)
        return entry

    def _usual_zone(self, name: str) -> str:
        return self._inventory.zone(name, self._rules.zone_of(name) or parent(name))

    def _move(self, names: Iterable[str], now: float, afresh: bool = False) -> None:
        moved = []
        for device in filter(None, map(self._devices.get, names)):
            given = self._rules.zone_of(device.name) or (parent(device.name) if afresh else device.zone)
            zone = self._inventory.zone(device.name, given)
            if zone != device.zone:
                self._controls.settle()
                device.zone, device.changed_at = zone, now
                self._bank.move(device)
                moved.append(device.name)
        self._controls.recognise(self._inventory.refresh(moved), now)

    def _release_ignored(self, now: float) -> None:
        """What was learned stays, in case the setting is taken back."""
        for device in self._devices.values() if self._ignores else ():
            voice = self._detectors.identity.state.get(device.id)
            if self._is_ignored(voice.topic if voice and voice.topic else self._known.topic_of(device)):
                self._stop_waiting_for(device, now)
                if self._is_ignored(device.name) or not self._known.topic_of(device).startswith(f"{device.name}/"):
                    self._controls.end_conditions(device, Ending.UNWATCHED, now)

    def ignores(self, device: Device, attribute: str, topic: str = "") -> bool:
        """Whether the settings keep this series from the gateway. `topic` is its own, if that is known."""
        if self._ignored_attributes.match(attribute):
            return True
        if topic and not any(covers(each, topic) for each in self._filters):
            return True
        ruling = self._rules.about((topic or self._known.topic_of(device)).split("/")) if self._has_rulings else None
        return bool(ruling and (ruling.is_ignored or any(each.match(attribute) for each in ruling.ignored_attributes)))

    def _is_ignored(self, topic: str) -> bool:
        ruling = self._rules.about(topic.split("/"))
        return ruling is not None and ruling.is_ignored

    def _stop_waiting_for(self, device: Device, now: float) -> None:
        waiting = [detector for detector in self._detectors.all if isinstance(detector, Absence | Offline)]
        self._controls.report(now, self._detectors.each(methodcaller("forget", device), waiting))

    # Names

    def _may_be_renamed(self, old: str, new: str, now: float) -> bool:
        """Anyone may say so. It must not end a page, nor overwrite what was learned of another device."""
        if old not in self._devices or (new in self._devices and self._devices[new].is_ready(now)):
            return False
        return not any(
            each.is_active and each.risk == "high" and old in each.devices for each in self._tracker.conditions()
        )

    def _follow_rule(self, entry: Entry) -> None:
        """A rule that is new, changed or gone gives this topic's series other names than before."""
        ruled, topic = self.state.ruled, entry.topic
        if ruled.get(topic) == entry.device or entry.retain:
            return
        old = self._devices.get(ruled.pop(topic, entry.sent_as or ""))
        was_ruled = old is not None and old.name != entry.sent_as
        if entry.sent_as and len(ruled) < MAX_SERIES:
            ruled[topic] = entry.device
        # A payload may give any name, so the old device must have been this topic's.
        if old is None or old.name == entry.device or not (was_ruled or self._known.could_speak_on(old, topic)):
            return
        attributes = [row.attribute for row in entry.rows]
        if entry.device not in self._devices and all(attribute in old.series for attribute in attributes):
            self._rename(old, entry.device, self._inventory.zone(entry.device, entry.zone), entry.time)
        elif pairs := _namesakes(list(old.series), attributes, topic):
            self._move_series(old, entry.device, pairs, entry.time)

    def _join(self, old: Series, new: Series, now: float) -> None:
        device = self._devices.get(old[0])
        if device is None or old == new:
            return
        if not old[1]:
            self.state.former[new[0]] = self.state.former.get(old[0], old[0])
        if not old[1] and new[0] not in self._devices:
            self._rename(device, new[0], self._usual_zone(new[0]), now)
        elif not old[1] or old[1] in device.series:
            self._move_series(device, new[0], {old[1]: new[1]} if old[1] else {key: key for key in device.series}, now)

    def _rename(self, device: Device, name: str, zone: str, now: float) -> None:
        old = device.name
        self._controls.end_conditions(device, Ending.CONTINUED, now)
        for attribute in device.series:
            self._controls.hand_over((old, attribute), (name, attribute))
        self._leave_name(device, device.series, now)
        self._known.rename(device, name)
        device.zone, device.changed_at = self._inventory.zone(name, zone), now
        self._detectors.identity.forget(device)  # it may speak on other topics from now on
        self._controls.report(now, self._detectors.each(methodcaller("rename", device)))
        self._arrive(device, old, now)

    def _move_series(self, old: Device, name: str, pairs: Mapping[str, str], now: float) -> None:
        """Where both names have a past, the one that began first stays."""
        self._controls.end_conditions(old, Ending.CONTINUED, now)
        new = self._devices.get(name) or self._known.add(name, self._usual_zone(name), now)
        for before, after in pairs.items():
            rival, index = new.series.get(after, -1), old.series[before]
            if rival >= 0 and (index < 0 or self._bank.first_time(rival) <= self._bank.first_time(index)):
                self._controls.forget(self._known.detach(old, before), Ending.CONTINUED, now)
                continue
            if after in new.series:
                self._controls.forget(self._known.detach(new, after), Ending.CONTINUED, now)
            self._controls.hand_over((old.name, before), (name, after))
            self._known.transfer(old, before, new, after)
        self._leave_name(old, pairs, now)
        old.changed_at = new.changed_at = now
        if not old.series:
            self._controls.forget(old, Ending.CONTINUED, now)
        elif old is not new:
            self._stop_waiting_for(old, now)
        self._arrive(new, old.name, now)

    def _leave_name(self, device: Device, attributes: Iterable[str], now: float) -> None:
        """The detectors drop what they still keep under it, and keep what they have by id or by index."""
        name_only = replace(device, id=NO_ID, series=dict.fromkeys(attributes, -1), commanded={})
        self._controls.report(now, self._detectors.each(methodcaller("forget", name_only)))

    def _arrive(self, device: Device, old: str, now: float) -> None:
        self._bank.move(device)
        changed = {*self._inventory.refresh({old, device.name}), *((device.name, key) for key in device.series)}
        self._controls.recognise(sorted(changed), now)


def _namesakes(before: Sequence[str], after: Sequence[str], topic: str) -> dict[str, str]:
    """A rule may put levels of the topic before an attribute, or turn its level into the device's name."""
    last_level, pairs = topic.rpartition("/")[2], {}
    for new in after:
        fitting = [old for old in before if f".{new}".endswith(f".{old}") or f".{old}".endswith(f".{new}")]
        if not fitting and len(after) == 1:
            fitting = [old for old in before if old == last_level or (old, new) == ("value", last_level)]
        on_topic = [old for old in fitting if set(old.split(".")[:-1]) <= {*topic.split("/"), *new.split(".")}]
        if on_topic:
            pairs[max(on_topic, key=len)] = new
    return pairs
