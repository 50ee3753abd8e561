"""What a report needs of the inventory, in a form that a running gateway can copy device by device."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from typing import NamedTuple

from quadwatch.domain.devices import Device
from quadwatch.domain.meanings import Meaning
from quadwatch.inventory.inventory import Inventory
from quadwatch.operations.inventory.questions import doubts


class KnownDevice(NamedTuple):
    name: str
    zone: str
    title: str
    building: str | None
    first_seen: float
    last_seen: float
    meanings: dict[str, Meaning]  # of all its series
    in_doubt: Collection[str]  # those that Set-up asks about


class Known(NamedTuple):
    names: Collection[str]
    device: Callable[[str], KnownDevice | None]

    @classmethod
    def of(cls, devices: Mapping[str, Device], inventory: Inventory) -> "Known":
        """Of an inventory that no longer changes."""
        return cls(devices, partial(copy_of, devices, inventory))

    @classmethod
    def of_copies(cls, copies: Iterable[KnownDevice]) -> "Known":
        by_name = {each.name: each for each in copies}
        return cls(by_name, by_name.get)


def copy_of(devices: Mapping[str, Device], inventory: Inventory, name: str) -> KnownDevice | None:
    if (device := devices.get(name)) is None:
        return None
    where = device.zone, inventory.title(name), inventory.place(name, device.zone).building
    series = dict(inventory.meanings(device)), doubts(inventory, device)
    return KnownDevice(name, *where, device.first_seen, device.last_seen, *series)
