"""The inventory outside a gateway: of a data folder, or of traffic that is only listened to."""

from collections.abc import Iterable
from contextlib import suppress

from quadwatch.domain.broker import BROKER
from quadwatch.domain.commands import ForgetDevice
from quadwatch.domain.corrections import Merge
from quadwatch.domain.errors import Refused
from quadwatch.domain.events import Entry, Event
from quadwatch.domain.times import MINUTE
from quadwatch.ingest.decoders.rules import Rules
from quadwatch.inventory.aliases import WHOLE, Aliases
from quadwatch.inventory.inventory import Inventory
from quadwatch.inventory.registry import Registry
from quadwatch.settings import Settings


class Snapshot:
    """The registry and the inventory, without the detectors."""

    def __init__(self, settings: Settings) -> None:
        self.registry, self._rules = Registry(), Rules(settings)
        self.devices, self.inventory = self.registry.devices, Inventory(settings, self.registry.devices)
        self.aliases = Aliases(settings.inventory_rows)
        self._now = self._reviewed = 0.0

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            self._now = event.time
            if self._now >= self._reviewed + MINUTE:
                self._review()
            if type(event) is Entry and event.device != BROKER:
                for entry in self.aliases.redirect(event) if event.device in self.aliases.devices else (event,):
                    self._enter(entry)
            elif isinstance(event, ForgetDevice):
                self._forget(event.device)
            elif isinstance(event, Merge):
                self.aliases.merge(event)
            else:
                self.inventory.apply(event)

    def finish(self) -> None:
        """Apply the present settings, and recognise what is still waiting."""
        for old, attribute in self.aliases.pairs:
            if attribute == WHOLE and old in self.devices:
                self._join(old, self.aliases.present(old, WHOLE)[0])
        for device in self.devices.values():
            device.zone = self._rules.zone_of(device.name) or device.zone
        self._review()

    def _join(self, old: str, new: str) -> None:
        if new not in self.devices:
            for attribute in self.devices[old].series:
                self.inventory.hand_over((old, attribute), (new, attribute))
            self.registry.rename(self.devices[old], new)
            self.inventory.refresh((old, new))
        elif old != new:
            self._forget(old)

    def _forget(self, name: str) -> None:
        if device := self.devices.get(name):
            self.inventory.forget(device)
            self.registry.remove(device)

    def _review(self) -> None:
        self._reviewed = self._now
        while self.inventory.is_due(self._now):
            self.inventory.review(self._now)

    def _enter(self, entry: Entry) -> None:
        if entry.retain:
            self.inventory.observe_retained(entry)
        elif not (entry.limits_only or self.registry.stays_retired(entry)):
            with suppress(Refused):
                self.inventory.observe(entry, self.registry.admit(entry))
