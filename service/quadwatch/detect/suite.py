"""The detectors that see whole messages. An error in one is counted, and the others go on."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from operator import methodcaller
from typing import Any

from quadwatch.detect.contract import CONSUMED, Detector, Result, Results, Site
from quadwatch.detect.joint.detector import Joint
from quadwatch.detect.labels.defence import LabelDefence
from quadwatch.detect.physical.detector import Physical
from quadwatch.detect.physical.hard_limits import HardLimits
from quadwatch.detect.physical.offline import Offline
from quadwatch.detect.security.detector import Security
from quadwatch.detect.traffic.absence import Absence
from quadwatch.detect.traffic.cadence import Cadence
from quadwatch.detect.traffic.flood import Flood
from quadwatch.detect.traffic.hours import Hours
from quadwatch.detect.traffic.identity import Identity
from quadwatch.detect.traffic.newcomers import Newcomers
from quadwatch.detect.traffic.novelty import Novelty
from quadwatch.detect.traffic.size import Size
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry

log = logging.getLogger(__name__)


class Suite:
    def __init__(self, site: Site) -> None:
        self.identity, self.labels, self.joint = Identity(site), LabelDefence(site), Joint(site)
        self.limits = HardLimits(site)
        later = (Absence, Newcomers, Cadence, Size, Novelty, Hours, Offline)
        self.all: list[Detector[Any]] = [self.identity, Flood(site), self.labels, *(d(site) for d in later), self.joint]
        self.physical = Physical(site)
        self.security = Security(site)
        self.all += self.physical, self.limits, self.security
        self.failures: Counter[str] = Counter()  # by detector
        self._tickers = [d for d in self.all if type(d).tick is not Detector.tick]
        self._observers = [(d, d.observe) for d in self.all if type(d).observe is not Detector.observe]

    def check_limits(self, entry: Entry) -> Results:
        try:
            return self.limits.check(entry)
        except Exception:
            self.failed(self.limits.name)
            return None

    def guarded(self, name: str, call: Callable[[], list[Result]]) -> list[Result]:
        try:
            return call()
        except Exception:
            self.failed(name)
            return []

    def observe(self, entry: Entry, device: Device, found: list[Result]) -> bool:
        """Add to `found`, and say whether the entry goes on to the numeric detectors."""
        for detector, observe in self._observers:
            try:
                if results := observe(entry, device):
                    found += results
                    if found and found[-1] is CONSUMED:
                        found.pop()
                        return False
            except Exception:
                self.failed(detector.name)
        return True

    def tick(self, now: float) -> list[Result]:
        return self.each(methodcaller("tick", now), self._tickers)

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
