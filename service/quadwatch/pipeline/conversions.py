"""Converts the readings of a series whose unit has changed, for as long as the pipeline looks at them.

Limits, detectors and charts thus keep the series' first unit, and the activity log keeps what was sent. A device's
own message is believed at once. A discovery message may come from anyone, so the readings must jump to match it.
"""

from math import log

from quadwatch.detect.numeric.bank import Bank
from quadwatch.domain.events import Entry
from quadwatch.domain.rows import Row
from quadwatch.domain.units import conversion, convert
from quadwatch.inventory.inventory import Inventory
from quadwatch.inventory.records import UnitChange
from quadwatch.inventory.registry import Registry

DIGITS = 12  # so that 1.05 kW is 1050 W, and not a hair more


class Conversions:
    def __init__(self, inventory: Inventory, known: Registry, bank: Bank) -> None:
        self._inventory, self._devices, self._bank = inventory, known.devices, bank
        self._as_sent: list[tuple[Row, float]] = []

    def convert(self, entry: Entry) -> None:
        changes = self._inventory.unit_changes(entry.device)
        for row in entry.rows if changes and not entry.retain else ():
            if (change := changes.get(row.attribute)) and not isinstance(value := row.value, bool | str):
                if change.claimed != change.sent and row.message != "command":
                    self._test(change, entry.device, row.attribute, value)
                if change.sent != change.first:
                    self._as_sent.append((row, value))
                    row.value = float(f"{convert(value, change.sent, change.first):.{DIGITS}g}")

    def restore(self) -> None:
        for row, value in self._as_sent:
            row.value = value
        self._as_sent.clear()

    def _test(self, change: UnitChange, device: str, attribute: str, value: float) -> None:
        if change.last is None:
            index = self._devices[device].series.get(attribute, -1) if device in self._devices else -1
            change.last = self._bank.last_value(index) if index >= 0 else None
        unchanged, changed = (convert(value, unit, change.first) or 0.0 for unit in (change.sent, change.claimed))
        if change.last is None or _is_nearer(changed, unchanged, change.last, change):
            change.sent, change.last = change.claimed, None
        elif value:
            change.last = unchanged


def _is_nearer(changed: float, unchanged: float, last: float, change: UnitChange) -> bool:
    _, offset = conversion(change.claimed, change.sent) or (1.0, 0.0)
    if offset:
        return abs(changed - last) < abs(unchanged - last)
    if not changed or not last:  # nothing to compare with, and the larger reading is the safer one
        return abs(changed) > abs(unchanged)
    return abs(log(abs(changed)) - log(abs(last))) < abs(log(abs(unchanged) or 1.0) - log(abs(last)))
