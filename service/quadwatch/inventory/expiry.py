"""Finds the devices that have been gone for long. A long stop of the gateway does not age them."""

from collections.abc import Iterable

from msgspec import Struct

from quadwatch.domain.devices import Device
from quadwatch.domain.parts import Part
from quadwatch.domain.times import DAY

FORGET_AFTER_DAYS = 90  # longer than a summer break


class Days(Struct):
    listening_days: list[float] = []  # the ends of recent days with messages


class Expiry(Part[Days]):
    name, state_type = "expiry", Days

    def end_day(self, now: float, last_entry: float, devices: Iterable[Device]) -> list[Device]:
        days = self.state.listening_days
        if now - last_entry < DAY:
            days.append(now)
        since = days.pop(0) if len(days) > FORGET_AFTER_DAYS else 0.0
        return [device for device in devices if device.last_seen < since]
