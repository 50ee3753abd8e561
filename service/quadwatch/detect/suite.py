"""The detectors that see whole messages. An error in one is counted, and the others go on."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from quadwatch.detect.alarms.detector import Alarms
from quadwatch.detect.contract import CONSUMED, Detector, Result, Results, Site
from quadwatch.detect.joint.detector import Joint
from quadwatch.detect.labels.defence import LabelDefence
from quadwatch.detect.rules.detector import Rules
from quadwatch.detect.rules.hard_limits import HardLimits
from quadwatch.detect.security.detector import Security
from quadwatch.detect.traffic.absence import Absence
from quadwatch.detect.traffic.cadence import Cadence
from quadwatch.detect.traffic.flood import Flood
from quadwatch.detect.traffic.hours import Hours
from quadwatch.detect.traffic.identity import Identity
from quadwatch.detect.traffic.neighbours import NeighbourWatch
from quadwatch.detect.traffic.newcomers import Newcomers
from quadwatch.detect.traffic.novelty import Novelty
from quadwatch.detect.traffic.offline import Offline
from quadwatch.detect.traffic.size import Size
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry

log = logging.getLogger(__name__)
Found = TypeVar("Found")
Heard = tuple[Entry, Device]


class Suite:
    def __init__(self, site: Site) -> None:
        self.identity, self.labels, self.joint = Identity(site), LabelDefence(site), Joint(site)
        self.limits, self.alarms = HardLimits(site), Alarms(site)
        later = (Absence, Newcomers, Cadence, Size, Novelty, Hours, Offline, NeighbourWatch)
        self.all: list[Detector[Any]] = [self.identity, Flood(site), self.labels, *(d(site) for d in later), self.joint]
        self.rules = Rules(site)
        self.security = Security(site)
        self.all += self.rules, self.limits, self.alarms, self.security
        self._tuning = site.tuning
        self.failures: Counter[str] = Counter()  # by detector
        self.is_joint_on = site.settings.joint_method != "off"
        busy = [d for d in self.all if d is not self.joint or self.is_joint_on]
        self._tickers = [(d, d.tick) for d in busy if type(d).tick is not Detector.tick]
        self._observers = [(d, d.observe, d.sees_routine) for d in busy if type(d).observe is not Detector.observe]

    def screen(self, entry: Entry, device: Device | None, is_routine: bool) -> list[Result] | None:
        """Alarms and hard limits, which hear every entry first, even one that nothing else may see."""
        found = None
        if device is None or not (is_routine and self.alarms.has_none(device)):
            is_known = device is not None and entry.rows[0].attribute in device.series
            harmless = device.series if device is not None and is_known and self.alarms.has_none(device) else ()
            found = self._checked(self.alarms.name, self.alarms.check(entry, harmless))
        if self._tuning.has_limits or self.limits.state.latest:
            found = (found or []) + self._checked(self.limits.name, self.limits.check(entry))
        return found

    def _checked(self, name: str, results: Iterator[Result]) -> list[Result]:
        return self.guarded(name, lambda: list(results)) or []

    def guarded(self, name: str, call: Callable[[], Found]) -> Found | None:
        try:
            return call()
        except Exception:
            self.failed(name)
            return None

    def observe(self, heard: list[Heard], not_routine: list[Heard]) -> tuple[dict[str, list[Result]], set[str]]:
        """What was found in each device's entry, and the devices whose entry was consumed. None may come twice.

        Each detector sees all the entries before the next one does, which Python runs much faster than taking turns.
        """
        found: dict[str, list[Result]] = {}
        consumed: set[str] = set()
        for detector, observe, sees_routine in self._observers:
            shown = heard if sees_routine else not_routine
            for entry, device in _without(shown, consumed) if consumed else shown:
                try:
                    if results := observe(entry, device):
                        own = found.setdefault(entry.device, [])
                        own += results
                        if own and own[-1] is CONSUMED:
                            own.pop()
                            consumed.add(entry.device)
                except Exception:
                    self.failed(detector.name)
        return found, consumed

    def tick(self, now: float) -> list[Result]:
        found: list[Result] = []
        for detector, tick in self._tickers:  # not through `each`: a sparse recording has far more ticks than messages
            try:
                found += tick(now) or ()
            except Exception:
                self.failed(detector.name)
        return found

    def each(self, call: Callable[[Detector[Any]], Results], chosen: Sequence[Detector[Any]] = ()) -> list[Result]:
        found: list[Result] = []
        for detector in chosen or self.all:
            try:
                found += call(detector) or ()
            except Exception:
                self.failed(detector.name)
        return found

    def failed(self, name: str) -> None:
        self.failures[name] += 1
        if self.failures[name] == 1:
            log.exception("The %s detector failed. The others go on; further failures are only counted.", name)


def _without(heard: list[Heard], devices: set[str]) -> list[Heard]:
    return [(entry, device) for entry, device in heard if entry.device not in devices]
