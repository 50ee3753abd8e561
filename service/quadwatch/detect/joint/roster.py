"""Which readings are judged together.

A channel is one attribute of one device. A panel is a zone's channels, or a share of them in a large zone, since
the cost of judging grows with the square of their number. A device's channels stay together where they fit.
"""

from collections.abc import Iterable

import numpy as np
from msgspec import Struct, field

from quadwatch.detect.joint import latest
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry
from quadwatch.domain.rows import Row, Value
from quadwatch.methods.profile.layout import MAX_LEVELS

MAX_CHANNELS = 32  # in a panel
ROOM_FOR_A_DEVICE = 4  # at least, since its first message may not have all its attributes
LONGEST_WORD = 80
IGNORED = -1


class Panel(Struct, array_like=True, gc=False):
    id: int
    zone: str
    slots: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int32))  # rows of the roster's table
    serials: tuple[int, ...] = ()  # never used twice; a channel with a new one starts learning again
    devices: list[str] = []
    attributes: list[str] = []
    due: float = 0.0
    interval: float = 0.0  # 0 until the controls have been applied


class Feed(Struct, array_like=True, gc=False):
    """What one device gives."""

    zone: str  # its own
    group: str  # the one that it is judged with
    slots: dict[str, int] = {}  # by attribute; IGNORED for set points, housekeeping and free text
    panels: tuple[int, ...] = ()


class Roster(Struct):
    table: np.ndarray = field(default_factory=lambda: np.zeros((0, latest.FIELDS)))
    feeds: dict[str, Feed] = {}
    panels: dict[int, Panel] = {}
    filling: dict[str, int] = {}  # by zone: the panel that new devices join
    words: dict[int, list[Value]] = {}  # by slot: a text or a switch is read as its place in this list
    free: list[int] = []
    serial: int = 0

    def add(self, entry: Entry, feed: Feed, row: Row, is_sensed: bool) -> None:
        if not is_sensed:
            feed.slots[row.attribute] = IGNORED
            return
        if not self.free:
            size = len(self.table)
            self.table = np.concatenate([self.table, np.zeros((size // 4 + 64, latest.FIELDS))])
            self.free = list(range(len(self.table) - 1, size - 1, -1))
        slot = feed.slots[row.attribute] = self.free.pop()
        if isinstance(row.value, bool | str):
            self.words[slot] = [False, True] if isinstance(row.value, bool) else [row.value[:LONGEST_WORD]]
        value = 0.0 if isinstance(row.value, str) else row.value
        self.table[slot] = value, entry.time, value, entry.time, entry.time, 0, latest.LONGEST_CLIMB, False
        panel = self._panel_for(feed, max(len(entry.rows), ROOM_FOR_A_DEVICE))
        panel.slots = np.append(panel.slots, np.int32(slot))
        panel.serials += (self._next_serial(),)
        panel.devices.append(entry.device)
        panel.attributes.append(row.attribute)
        panel.interval = 0.0

    def share_names(self, devices: Iterable[Device]) -> None:
        """After loading, where every mention of a name has become a string of its own."""
        names = {name: name for device in devices for name in (device.name, device.zone)}

        def shared(name: str) -> str:
            return names.setdefault(name, name)

        for feed in self.feeds.values():
            feed.zone, feed.group = shared(feed.zone), shared(feed.group)
        for panel in self.panels.values():
            panel.zone, panel.devices[:] = shared(panel.zone), map(shared, panel.devices)
            panel.attributes[:] = map(shared, panel.attributes)
        self.feeds = {shared(name): feed for name, feed in self.feeds.items()}
        self.filling = {shared(zone): panel for zone, panel in self.filling.items()}

    def code(self, feed: Feed, attribute: str, word: str) -> float | None:
        """None for a word among numbers, such as "unavailable". A channel with too many words is dropped."""
        slot, word = feed.slots[attribute], word[:LONGEST_WORD]
        words = self.words.get(slot)
        if words is None or isinstance(words[0], bool):
            return None
        if word not in words:
            if len(words) == MAX_LEVELS:
                self._drop(feed, {slot})
                feed.slots[attribute] = IGNORED
                return None
            words.append(word)
        return words.index(word)

    def value(self, slot: int) -> Value:
        """The latest, as the device gave it."""
        number, words = float(self.table[slot, latest.VALUE]), self.words.get(slot, [])
        if number.is_integer() and abs(number) < latest.LARGEST:
            return words[int(number)] if 0 <= number < len(words) else int(number)
        return number

    def remove(self, device: Device) -> None:
        if feed := self.feeds.pop(device.name, None):
            self._drop(feed, set(feed.slots.values()) - {IGNORED})

    def renew(self, panel: Panel, devices: set[str]) -> None:
        panel.serials = tuple(
            self._next_serial() if device in devices else serial
            for device, serial in zip(panel.devices, panel.serials, strict=True)
        )

    def _panel_for(self, feed: Feed, width: int) -> Panel:
        if feed.panels and len((own := self.panels[feed.panels[-1]]).serials) < MAX_CHANNELS:
            return own
        panel = self.panels.get(self.filling.get(feed.group, -1))
        if panel is None or len(panel.serials) + width > MAX_CHANNELS:
            panel = Panel(self._next_serial(), feed.group)
            self.panels[panel.id], self.filling[feed.group] = panel, panel.id
        feed.panels = (*(number for number in feed.panels if number != panel.id), panel.id)
        return panel

    def _drop(self, feed: Feed, slots: set[int]) -> None:
        own = set(feed.slots.values()) - slots
        for panel in [self.panels[number] for number in feed.panels]:
            kept = [index for index, slot in enumerate(panel.slots.tolist()) if slot not in slots]
            panel.slots, panel.serials = panel.slots[kept], tuple(panel.serials[index] for index in kept)
            panel.devices = [panel.devices[index] for index in kept]
            panel.attributes = [panel.attributes[index] for index in kept]
            panel.interval = 0.0
            if own.isdisjoint(panel.slots.tolist()):
                feed.panels = tuple(number for number in feed.panels if number != panel.id)
            if not kept:
                del self.panels[panel.id]
                if self.filling.get(panel.zone) == panel.id:
                    del self.filling[panel.zone]
        for slot in sorted(slots):
            self.words.pop(slot, None)
            self.free.append(slot)

    def _next_serial(self) -> int:
        self.serial += 1
        return self.serial
