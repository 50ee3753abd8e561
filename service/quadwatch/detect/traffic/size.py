"""A payload far larger than any that the device sends."""

from msgspec import Struct

from quadwatch.detect.contract import CHECK_SENDER, PerDevice, Results, report
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry
from quadwatch.domain.findings import Evidence
from quadwatch.domain.kinds import Kind
from quadwatch.domain.times import DAY

TIMES_LARGEST, MARGIN = 4, 200
ACCEPT_AFTER = DAY
FORGET_AFTER = 7 * DAY


class Sizes(Struct, array_like=True, gc=False):
    largest: int
    odd_since: float = 0.0


class Size(PerDevice[Sizes]):
    name = "size"
    state_type = dict[int, Sizes]

    def observe(self, entry: Entry, device: Device) -> Results:
        if not entry.size:  # a row of a table had no payload
            return None
        sizes = self.state.get(device.id)
        if sizes is None:
            self.state[device.id] = Sizes(entry.size)
        elif entry.size > sizes.largest:
            return self._larger(entry, device, sizes)
        return None

    def _larger(self, entry: Entry, device: Device, sizes: Sizes) -> Results:
        odd_for = entry.time - sizes.odd_since
        is_odd = entry.size > TIMES_LARGEST * sizes.largest + MARGIN and device.is_ready(entry.time)
        if not is_odd or ACCEPT_AFTER < odd_for < FORGET_AFTER:
            sizes.largest = entry.size
            return None
        if odd_for >= FORGET_AFTER:
            sizes.odd_since = entry.time
        text = f"a payload of {entry.size} bytes, and until now at most {sizes.largest}. {CHECK_SENDER}"
        return report(
            self.site,
            entry,
            Kind.PAYLOAD_SIZE,
            "medium",
            text,
            Evidence(self.name, device.name, None, entry.size, 0, sizes.largest),
        )
