"""Counts faults caught and false incidents."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from benchmarks.detecting.faults import Fault
from benchmarks.detecting.sites import WARM_UP, Site
from quadwatch.domain.incidents import Incident
from quadwatch.domain.rows import RANK, Risk
from quadwatch.domain.times import HOUR

ABOUT_SILENCE = ("silent", "outage", "ingest_gap")
END_MARGIN = 1.5 * HOUR  # the jump back at the end of a long fault earns nothing


class Naming(NamedTuple):
    """An incident names a device for the first time."""

    time: float
    incident: str
    device: str
    kind: str


def namings(revisions: list[Incident], least: Risk = "medium") -> list[Naming]:
    found: dict[tuple[str, str], Naming] = {}
    for revision in revisions:
        if revision.status == "firing" and RANK[revision.risk] >= RANK[least]:
            for device in revision.devices:
                found.setdefault((revision.id, device), Naming(revision.updated_at, revision.id, device, revision.kind))
    return list(found.values())


@dataclass
class Score:
    planted: Counter[str] = field(default_factory=Counter)
    caught: Counter[str] = field(default_factory=Counter)
    called: Counter[tuple[str, str]] = field(default_factory=Counter)  # planted kind, and the kind in the first alert
    false: int = 0
    series_days: float = 0.0

    @property
    def share(self) -> float:
        return self.caught.total() / self.planted.total()

    @property
    def rate(self) -> float:
        return 100 * self.false / self.series_days

    def add_untouched(self, site: Site, named: list[Naming]) -> None:
        """With no labels, every incident counts as false, but for silence in a real gap."""
        arrivals, false = site.arrivals(), set()
        for naming in named:
            times = arrivals[naming.device]
            if times[0] + WARM_UP <= naming.time < times[-1]:
                gaps = np.diff(times)
                in_gap = gaps[np.searchsorted(times, naming.time) - 1] >= 3 * np.percentile(gaps, 99)
                if not (in_gap and naming.kind in ABOUT_SILENCE):
                    false.add(naming.incident)
        self.false += len(false)
        self.series_days += site.series_days()

    def add_faulty(self, faults: list[Fault], named: list[Naming]) -> None:
        for fault in faults:
            end = fault.end - END_MARGIN if fault.end - fault.start > 8 * HOUR else fault.end
            kinds = [
                naming.kind
                for naming in named
                if naming.device == fault.device
                and fault.start <= naming.time <= end
                and (naming.kind in ABOUT_SILENCE) == (fault.kind == "silent")
            ]
            self.planted[fault.kind] += 1
            if kinds:
                self.caught[fault.kind] += 1
                self.called[fault.kind, kinds[0]] += 1
