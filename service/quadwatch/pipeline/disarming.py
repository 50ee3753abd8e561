"""Remembers which series page as alarms, so that none stops doing so unseen.

It compares outcomes, and so needs to know of no cause: a spreadsheet's row or the lack of one, a correction, a
discovery message and a setting that ignores the series are all alike to it.
"""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from quadwatch.detect.alarms.detector import Alarms
from quadwatch.detect.alarms.vocabulary import maker, table
from quadwatch.detect.contract import Site
from quadwatch.domain.commands import ConfirmDisarmed
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Event
from quadwatch.domain.kinds import DANGERS, TAMPER
from quadwatch.domain.meanings import Series
from quadwatch.domain.parts import Part


class Disarmed(Struct, frozen=True):
    device: str
    attribute: str
    alarm: str
    is_ignored: bool  # by the settings; otherwise the inventory gives it another meaning
    is_confirmed: bool = False

    @property
    def text(self) -> str:
        why = "the settings ignore it" if self.is_ignored else "the inventory gives it another meaning"
        return f"{self.device} {self.attribute} no longer pages for {table().alarms[self.alarm].what}, since {why}."


class Armed(Struct):
    armed: dict[Series, str] = {}  # the alarm of each
    disarmed: dict[Series, Disarmed] = {}


class Disarming(Part[Armed]):
    name, state_type = "disarming", Armed

    def __init__(self, site: Site, alarms: Alarms, ignores: Callable[[Device, str, str], bool]) -> None:
        super().__init__()
        self._site, self._alarms, self._ignores, self._is_up_to_date = site, alarms, ignores, False

    def unconfirmed(self) -> list[Disarmed]:
        return [each for each in self.state.disarmed.values() if not each.is_confirmed]

    def armed(self) -> dict[Series, str]:
        """With the series that have named an alarm in words."""
        named = {series: watch.named for series, watch in self._alarms.state.watches.items() if watch.named}
        return {
            series: alarm for series, alarm in named.items() if series not in self.state.disarmed
        } | self.state.armed

    def follow_settings(self) -> None:
        """Once, since other settings come with a new pipeline."""
        if self._is_up_to_date:
            return
        self._is_up_to_date, devices, state = True, self._site.devices, self.state
        unseen, meanings = (
            devices.values() if not (state.armed or state.disarmed) else (),
            self._site.inventory.meanings,
        )
        found = [(device, key) for device in unseen for key, each in meanings(device).items() if each.role == "alarm"]
        heard = (series for series, watch in self._alarms.state.watches.items() if watch.alarm or watch.named)
        found += [(devices[name], key) for name, key in (*state.armed, *state.disarmed, *heard) if name in devices]
        for device, attribute in found:
            self.recognise(device, attribute)

    def apply(self, event: Event) -> None:
        self.follow_settings()
        if isinstance(event, ConfirmDisarmed) and (old := self.state.disarmed.get((event.device, event.attribute))):
            self.state.disarmed[old.device, old.attribute] = replace(old, is_confirmed=True)

    def recognise(self, device: Device, attribute: str) -> None:
        state, inventory, series = self.state, self._site.inventory, (device.name, attribute)
        watch, old = self._alarms.state.watches.get(series), state.disarmed.get(series)
        alarm = inventory.flag(*series) if watch and isinstance(watch.value, bool | str) else inventory.alarm(*series)
        if not (_pages(alarm) or inventory.is_stated(*series)):
            alarm = (watch and watch.named) or maker(*series).alarm or alarm
        before = (
            state.armed.pop(series, None) or (old and old.alarm) or (watch and (watch.named or watch.alarm)) or None
        )
        before = before if _pages(before) else inventory.alarm_by_itself(*series)
        if not (_pages(alarm) or _pages(before)):
            return
        is_ignored = self._ignores(device, attribute, watch.topic if watch else "")
        if alarm and _pages(alarm) and not is_ignored and (alarm in DANGERS or before not in DANGERS):
            state.armed[series] = alarm
            state.disarmed.pop(series, None)
        elif old is None and (is_ignored or not inventory.is_level(*series)):
            state.disarmed[series] = Disarmed(*series, str(before if _pages(before) else alarm), is_ignored)

    def hand_over(self, old: Series, new: Series) -> None:
        if alarm := self.state.armed.pop(old, None):
            self.state.armed[new] = alarm
        if disarmed := self.state.disarmed.pop(old, None):
            self.state.disarmed[new] = replace(disarmed, device=new[0], attribute=new[1])

    def forget(self, device: Device) -> None:
        for attribute in device.series:
            self.state.armed.pop((device.name, attribute), None)
            self.state.disarmed.pop((device.name, attribute), None)


def _pages(alarm: str | None) -> bool:
    return alarm in DANGERS or alarm == TAMPER
