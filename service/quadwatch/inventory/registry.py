"""The devices and series that the gateway knows, and the caps on them.

The last part of the table is a reserve. Branches of the topic tree that already hold a large share get none of it,
so a device that invents fields, topics or names leaves room for the others.
"""

from collections.abc import Callable

from msgspec import Struct

from quadwatch.domain.devices import Device
from quadwatch.domain.errors import Refused
from quadwatch.domain.events import Entry
from quadwatch.domain.parts import Part
from quadwatch.inventory.crowding import crowding, is_crowded

MAX_SERIES = 2_000_000
MAX_SERIES_PER_DEVICE = 5_000
RESERVE_FROM, LARGE_SHARE, RECOUNT_EVERY = 0.7, 0.1, 0.02  # of MAX_SERIES
MAX_RETIRED = 10_000
NO_ID = -1  # of a stand-in for a device
MODEST = 100  # a settled device may grow to this many series even in a crowded branch


class Known(Struct):
    devices: dict[str, Device] = {}
    next_id: int = 0
    series: int = 0
    origins: dict[str, str] = {}  # the first topic of each device whose name is not the start of it
    branches: dict[str, bool] = {}
    changes: int = 0  # series added or removed since the branches were counted
    retired: dict[str, None] = {}  # oldest first


class Registry(Part[Known]):
    name = "registry"
    state_type = Known

    def __init__(self) -> None:
        self.state = Known()
        self.devices = self.state.devices  # one dictionary for good, since detectors read it
        self.on_full: Callable[[Entry, Refused], None] = lambda entry, refusal: None  # may make room

    def load(self, data: bytes) -> None:
        super().load(data)
        self.devices.clear()
        self.devices |= {device.name: device for device in self.state.devices.values()}
        self.state.devices = self.devices

    def admit(self, entry: Entry) -> Device:
        """The entry's device. Raises Refused, adding nothing, if the entry would pass a cap."""
        device = self.state.devices.get(entry.device)
        if device is not None:
            for row in entry.rows:
                if row.attribute not in device.series:
                    break
            else:
                device.zone = entry.zone
                return device
        return self._grow(entry, device or Device(self.state.next_id, entry.device, entry.zone, entry.time, entry.time))

    def remove(self, device: Device) -> None:
        del self.state.devices[device.name]
        self.state.origins.pop(device.name, None)
        self.state.series -= len(device.series)
        self.state.changes += len(device.series)

    def expect(self, removed: Device, now: float) -> None:
        """List a relearned device again, with nothing learned."""
        self.devices[removed.name] = Device(removed.id, removed.name, removed.zone, now, removed.last_seen)

    def retire(self, removed: Device) -> None:
        retired = self.state.retired
        retired[removed.name] = None
        if len(retired) > MAX_RETIRED:
            del retired[next(iter(retired))]

    def stays_retired(self, entry: Entry) -> bool:
        """Only its own word brings a device back: not a command to it, nor a bridge's note that it is offline."""
        if any(row.message != "command" and (row.attribute, row.value) != ("online", False) for row in entry.rows):
            self.state.retired.pop(entry.device, None)
        return entry.device in self.state.retired

    def topic_of(self, device: Device) -> str:
        """Its first topic, or the start of that."""
        return self.state.origins.get(device.name, device.name)

    def could_speak_on(self, device: Device, topic: str) -> bool:
        return topic == self.topic_of(device) or set(device.name.split("/")) <= set(topic.split("/"))

    def is_in_crowd(self, device: Device) -> bool:
        return is_crowded(self.topic_of(device), self.state.branches)

    def add(self, name: str, zone: str, now: float) -> Device:
        """A device that is about to be given another's series, and so is no newcomer."""
        device = self.devices[name] = Device(self.state.next_id, name, zone, now, now, messages=2)
        self.state.next_id += 1
        return device

    def rename(self, device: Device, name: str) -> None:
        self.state.origins[name] = self.state.origins.pop(device.name, device.name)
        self.devices[name] = self.devices.pop(device.name)
        device.name = name

    def transfer(self, old: Device, attribute: str, new: Device, new_attribute: str) -> None:
        new.series[new_attribute] = old.series.pop(attribute)
        if attribute in old.commanded:
            new.commanded[new_attribute] = old.commanded.pop(attribute)

    def detach(self, device: Device, attribute: str) -> Device:
        """A nameless device with that one series, to be forgotten."""
        stand_in = self.devices[""] = Device(NO_ID, "", "", 0.0, 0.0)
        self.transfer(device, attribute, stand_in, attribute)
        return stand_in

    def _grow(self, entry: Entry, device: Device) -> Device:
        new = {row.attribute: -1 for row in entry.rows if row.attribute not in device.series}
        if refusal := self._refusal(entry, device, len(new)):
            before = self.state.series
            self.on_full(entry, refusal)
            if before - self.state.series < len(new):
                raise refusal
        if not device.series and not entry.topic.startswith(device.name):
            self.state.origins[device.name] = entry.topic
        device.series |= new
        self.state.changes += len(new)
        self.state.series += len(new)
        self.state.devices[device.name] = device
        self.state.next_id = max(self.state.next_id, device.id + 1)
        return device

    def _refusal(self, entry: Entry, device: Device, more: int) -> Refused | None:
        if len(device.series) + more > MAX_SERIES_PER_DEVICE:
            return Refused("device_series_limit", f"a device may have {MAX_SERIES_PER_DEVICE} attributes")
        if self.state.series + more > MAX_SERIES:
            return Refused("series_limit", f"a gateway keeps {MAX_SERIES} series")
        if self.state.series + more > RESERVE_FROM * MAX_SERIES:
            is_modest = device.is_ready(entry.time) and len(device.series) + more <= MODEST
            if not is_modest and is_crowded(entry.topic, self._branches()):
                return Refused("branch_series_limit", "the table of series is filling, and this branch has its share")
        return None

    def _branches(self) -> dict[str, bool]:
        state = self.state
        if state.changes >= RECOUNT_EVERY * MAX_SERIES:
            devices = ((self.topic_of(device), len(device.series)) for device in state.devices.values())
            state.branches, state.changes = crowding(devices, round(LARGE_SHARE * MAX_SERIES)), 0
        return state.branches
