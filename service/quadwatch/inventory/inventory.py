"""Answers what each series measures, and where it is."""

from collections.abc import Mapping

from msgspec import Struct

from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry, Event
from quadwatch.domain.meanings import Meaning, Place, Relation, Role
from quadwatch.domain.names import parent, short
from quadwatch.domain.parts import Part
from quadwatch.inventory.roles import role_of
from quadwatch.settings import Settings

Series = tuple[str, str]  # a device's name and an attribute
_ROLES: tuple[Role, ...] = ("measured", "set_point", "housekeeping")


class Facts(Struct):
    pass


class Inventory(Part[Facts]):
    """The pipeline judges all waiting readings before `apply` and `review`, so those alone may change an answer."""

    name, state_type = "inventory", Facts

    def __init__(self, settings: Settings, devices: Mapping[str, Device]) -> None:
        super().__init__()
        self._devices = devices

    def meaning(self, device: str, attribute: str) -> Meaning:
        return Meaning(role=_ROLES[role_of(attribute, "data")])

    def place(self, device: str, zone: str) -> Place:
        building, room = parent(zone).rpartition("/")[2], zone.rpartition("/")[2]
        return Place(None, building, room) if "/" in zone else Place()

    def title(self, device: str) -> str:
        """How an alert names the device, such as "Chem 101 freezer"."""
        return short(device)

    def partner(self, device: str, attribute: str, relation: Relation) -> Series | None:
        return None

    def observe(self, entry: Entry, device: Device) -> None:
        """See a message's values. It runs for every message, so it must cost next to nothing."""

    def apply(self, event: Event) -> list[Series]:
        """Gives the series whose meaning or partners have changed, as does `review`."""
        return []

    def is_due(self, now: float) -> bool:
        """Whether this tick should call `review`."""
        return False

    def review(self, now: float) -> list[Series]:
        return []

    def forget(self, device: Device) -> None:
        """Drop what was learned of a device from its traffic."""
