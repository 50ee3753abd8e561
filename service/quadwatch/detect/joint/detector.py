"""Keeps the latest readings, and has each panel judged once an interval.

Panels are spread over the minutes of their interval, so that no tick has them all.
"""

from collections.abc import Mapping
from typing import Any
from zlib import crc32

import numpy as np
from msgspec import Raw, Struct

from quadwatch.detect.contract import Detector, Results, Site
from quadwatch.detect.joint import latest
from quadwatch.detect.joint.controls import Controls, scopes
from quadwatch.detect.joint.ensembles import Ensembles
from quadwatch.detect.joint.hierarchy import Hierarchy
from quadwatch.detect.joint.judge import Judge
from quadwatch.detect.joint.profiles import Profiles
from quadwatch.detect.joint.roster import MAX_CHANNELS, Feed, Panel, Roster
from quadwatch.domain.commands import ClearJoint, RegroupJoint, TuneJoint
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry, Event
from quadwatch.domain.rows import Row
from quadwatch.domain.times import MINUTE
from quadwatch.methods.packing import pack, unpack
from quadwatch.methods.profile import Profile

JUDGES: dict[str, type[Judge[Any]]] = {"default": Profiles, "off": Profiles, "fuzzy-art": Hierarchy}  # else Ensembles
WORTH_TELLING = 0.7  # of a method's limit; below it a zone's score is 0
_WIDTH, _HEARD = latest.FIELDS, latest.HEARD


def compile_kernels() -> None:
    """Now, and not at the first tick that needs them."""
    latest.take(Roster().table, Panel(0, "").slots, 0.0, MINUTE, np.empty(0))
    Profile.empty(2, 1).see(np.zeros(2), 1)


class Together(Struct):
    method: str
    roster: Roster
    controls: Controls
    scores: dict[int, tuple[float, list[str]]] = {}  # by panel, with the zones that it has devices of


class Joint(Detector[Together]):
    name = "joint"
    state_type = Together

    def __init__(self, site: Site) -> None:
        self.site = site
        self.zone_scores: dict[str, float] = {}  # 0 to 1; a feature of the risk model
        self._is_off = site.settings.joint_method == "off"
        self._rows = [np.empty(width) for width in range(MAX_CHANNELS + 1)]
        self._adopt(Together(site.settings.joint_method, Roster(), Controls()), None)

    def dump(self) -> bytes:
        return pack((self.state, self.judge.learned))

    def load(self, data: bytes) -> None:
        state, learned = unpack(data, tuple[Together, Raw])
        state.roster.share_names(self.site.devices.values())
        if state.method == self.state.method:
            self._adopt(state, unpack(learned, self.judge.learned_type))
        else:
            self._adopt(Together(self.state.method, Roster(), state.controls), None)

    def observe(self, entry: Entry, device: Device) -> None:
        feed = self._feeds.get(entry.device)
        if feed is None or feed.zone != entry.zone:
            if self._is_off:
                return
            self._remove(device)
            group = self.state.controls.groups.get(device.name, entry.zone)
            feed = self._feeds[device.name] = Feed(entry.zone, group)
        cells, slots, time = self._cells, feed.slots, entry.time
        for row in entry.rows:
            if row.message == "data":
                try:
                    if (cell := slots[row.attribute] * _WIDTH) >= 0:
                        cells[cell] = row.value
                        cells[cell + _HEARD] = time
                except (KeyError, TypeError):  # a new attribute, or a word
                    self._observe_slowly(entry, feed, row)
                    cells = self._cells

    def tick(self, now: float) -> Results:
        due = [panel for panel in self.state.roster.panels.values() if panel.due <= now]
        if due:
            had_scores = bool(self.state.scores)
            for panel in due:
                self._judge(panel, now)
            if had_scores or self.state.scores:
                self._tell_scores()
        self.judge.tick(now)
        found, self.judge.found[:] = list(self.judge.found), []
        return found

    def apply(self, event: Event) -> None:
        if isinstance(event, TuneJoint):
            self._tune(event.target, event.changes, event.time)
        elif isinstance(event, RegroupJoint):
            self._regroup(event.target, event.zone)
        elif isinstance(event, ClearJoint):
            self._clear(event.target)

    def forget(self, device: Device) -> None:
        self._remove(device)
        self.state.controls.groups.pop(device.name, None)
        if device.name != device.zone:
            self.state.controls.tunings.pop(device.name, None)

    def reached_by(self, target: str) -> list[str]:
        """The devices that a command for a device, a zone or anything wider acts on."""
        groups = self.state.controls.groups
        judged_with = {name: groups.get(name, device.zone) for name, device in self.site.devices.items()}
        zones = {zone for zone in set(judged_with.values()) if target in scopes(zone)}
        return [name for name, zone in judged_with.items() if name == target or zone in zones]

    def regrouped_by(self, target: str) -> list[str]:
        """Those too that were moved away from the target, so that a move can be undone by the same name."""
        moved = [name for name in self.state.controls.groups if target in scopes(self.site.devices[name].zone)]
        return list(dict.fromkeys([*self.reached_by(target), *moved]))

    def _adopt(self, state: Together, learned: object) -> None:
        self.state, self._feeds = state, state.roster.feeds
        self.judge = JUDGES.get(state.method, Ensembles)(self.site, state.roster, state.controls, learned)
        self._cells: Any = state.roster.table.reshape(-1).data  # far quicker to write to than the array
        for panel in state.roster.panels.values():
            panel.interval = 0.0  # the settings may have changed
        self._tell_scores()

    def _observe_slowly(self, entry: Entry, feed: Feed, row: Row) -> None:
        roster = self.state.roster
        if row.attribute not in feed.slots:
            roster.add(entry, feed, row, self.site.inventory.is_sensed(entry.device, row.attribute))
            self._cells = roster.table.reshape(-1).data
        elif isinstance(row.value, str):
            panels = feed.panels
            if (code := roster.code(feed, row.attribute, row.value)) is None:
                self._drop_empty(panels)
            else:
                roster.table[feed.slots[row.attribute], : latest.HEARD + 1] = code, entry.time

    def _judge(self, panel: Panel, now: float) -> None:
        # One that is new, or late after a stop, waits for its own minute, or all would come at once.
        is_late = now - panel.due >= MINUTE
        if panel.due == now and panel.interval:
            panel.due += panel.interval
        else:
            if not panel.interval:
                self._apply_controls(panel)
            panel.due = now + panel.interval - (now + crc32(panel.id.to_bytes(8)) * MINUTE) % panel.interval
        row, roster, ratio = self._rows[len(panel.serials)], self.state.roster, 0.0
        if not is_late and len(row) > 1 and latest.take(roster.table, panel.slots, now, panel.interval, row) > 1:
            ratio = self.judge.judge(panel, row, now)
        if ratio > WORTH_TELLING:
            zones = list(dict.fromkeys(self._feeds[device].zone for device in panel.devices))
            self.state.scores[panel.id] = ratio / (1 + ratio), zones
        elif self.state.scores:
            self.state.scores.pop(panel.id, None)

    def _apply_controls(self, panel: Panel) -> None:
        controls, settings = self.state.controls, self.site.settings
        tunings = {device: controls.in_force(settings, panel.zone, device) for device in set(panel.devices)}
        self.state.roster.table[panel.slots, latest.PAUSED] = [tunings[device].paused for device in panel.devices]
        panel.interval = MINUTE * min(tuning.interval_minutes for tuning in tunings.values())

    def _tell_scores(self) -> None:
        by_zone = self.zone_scores
        by_zone.clear()
        for score, zones in self.state.scores.values():
            for zone in zones:
                by_zone[zone] = max(score, by_zone.get(zone, 0.0))

    def _panels_of(self, devices: list[str]) -> list[Panel]:
        numbers = {number for name in devices if name in self._feeds for number in self._feeds[name].panels}
        return [self.state.roster.panels[number] for number in sorted(numbers)]

    def _tune(self, target: str, changes: Mapping[str, object], now: float) -> None:
        controls, devices = self.state.controls, self.reached_by(target)
        if "paused" in changes:  # the latest word holds for everything below the target
            for name in [name for name in controls.tunings if target in scopes(name)] + devices:
                controls.tune(name, {"paused": None})
        controls.tune(target, changes)
        for panel in self._panels_of(devices):
            panel.interval = 0.0
            if "interval_minutes" in changes:
                panel.due = now - MINUTE

    def _regroup(self, target: str, zone: str | None) -> None:
        groups = self.state.controls.groups
        for name in self.regrouped_by(target):
            device = self.site.devices[name]
            if (zone or device.zone) != groups.pop(name, device.zone):
                self._remove(device)
            if zone and zone != device.zone:
                groups[name] = zone

    def _clear(self, target: str) -> None:
        devices = self.reached_by(target)
        cleared = set(devices)
        for panel in self._panels_of(devices):
            self.state.roster.renew(panel, cleared)
            if cleared.issuperset(panel.devices):
                self.judge.drop(panel.id)
        self.judge.clear(target)

    def _remove(self, device: Device) -> None:
        if feed := self._feeds.get(device.name):
            panels = feed.panels
            self.state.roster.remove(device)
            self._drop_empty(panels)

    def _drop_empty(self, panels: tuple[int, ...]) -> None:
        for number in panels:
            if number not in self.state.roster.panels:
                self.judge.drop(number)
                if self.state.scores.pop(number, None):
                    self._tell_scores()
