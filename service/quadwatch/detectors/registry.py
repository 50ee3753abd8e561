"""The devices and series that the gateway knows, and the caps on them."""

from msgspec import Struct

from quadwatch.detectors.contract import Device, Site
from quadwatch.domain.errors import Refused
from quadwatch.domain.events import Entry
from quadwatch.domain.parts import Part

MOST_SERIES = 250_000
MOST_SERIES_PER_DEVICE = 2_000


class Known(Struct):
    devices: dict[str, Device] = {}
    next_id: int = 0
    series: int = 0


class Registry(Part[Known]):
    name = "registry"
    state_type = Known

    def __init__(self, site: Site) -> None:
        self._site = site
        self.state = Known(site.devices)

    def load(self, data: bytes) -> None:
        super().load(data)
        self._site.devices = self.state.devices

    def admit(self, entry: Entry) -> Device:
        """The entry's device. Raises Refused, changing nothing, if the entry would pass a cap."""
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
        self.state.series -= len(device.series)

    def _grow(self, entry: Entry, device: Device) -> Device:
        new = {row.attribute: -1 for row in entry.rows if row.attribute not in device.series}
        if len(device.series) + len(new) > MOST_SERIES_PER_DEVICE:
            raise Refused("device_series_limit", f"a device may have {MOST_SERIES_PER_DEVICE} attributes")
        if self.state.series + len(new) > MOST_SERIES:
            raise Refused("series_limit", f"a gateway keeps {MOST_SERIES} series")
        device.series |= new
        self.state.series += len(new)
        self.state.devices[device.name] = device
        self.state.next_id = max(self.state.next_id, device.id + 1)
        return device
