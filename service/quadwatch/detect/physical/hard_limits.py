"""Bounds from the settings. They need no learning, and a breach lasts until a reading is back inside."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from math import inf

from quadwatch.detect.contract import Detector, Result, Results, Site, mark
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry
from quadwatch.domain.findings import Evidence, Finding, Recovery
from quadwatch.domain.names import short
from quadwatch.domain.rows import Row
from quadwatch.settings.detection import HardLimit

KIND = "limit"


class HardLimits(Detector[set[tuple[str, str]]]):
    name = "hard_limits"
    state_type = set[tuple[str, str]]  # the series now in breach

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._limits = site.settings.hard_limits

    def observe(self, entry: Entry, device: Device) -> Results:
        if not self._limits and not self.state:
            return None
        found: list[Result] = []
        for row in entry.rows:
            if isinstance(row.value, str | bool):
                continue
            broken = [limit for limit in self._limits if _breaks(limit, device.name, row.attribute, row.value)]
            if broken:
                found += self._breach(entry, row, min(broken, key=lambda limit: limit.risk != "high"))
            else:
                found += self._recover(device.name, row.attribute)
        return found

    def forget(self, device: Device) -> Iterator[Result]:
        for attribute in device.series:
            yield from self._recover(device.name, attribute)

    def _recover(self, device: str, attribute: str) -> Iterator[Result]:
        if (device, attribute) in self.state:
            self.state.remove((device, attribute))
            yield (Recovery(f"{KIND} {device} {attribute}"))

    def _breach(self, entry: Entry, row: Row, limit: HardLimit) -> Iterator[Result]:
        self.state.add((entry.device, row.attribute))
        bounds = (
            f"{word} {bound:g}"
            for word, bound in (("at least", limit.min), ("at most", limit.max))
            if bound is not None
        )
        mark(row, 1.0, limit.risk)
        yield (
            Finding(
                cause=f"{KIND} {entry.device} {row.attribute}",
                kind=KIND,
                risk=limit.risk,
                score=1.0,
                summary=f"{short(entry.device)}: {row.attribute} {row.value:g}, expected {' and '.join(bounds)}",
                zone=entry.zone,
                devices=(entry.device,),
                evidence=(Evidence(self.name, entry.device, row.attribute, row.value, limit.min, limit.max),),
                lasting=True,
            )
        )


def _breaks(limit: HardLimit, device: str, attribute: str, value: float) -> bool:
    inside = (-inf if limit.min is None else limit.min) <= value <= (inf if limit.max is None else limit.max)
    return (
        not inside
        and fnmatchcase(attribute.lower(), limit.attribute.lower())
        and fnmatchcase(device.lower(), limit.device.lower())
    )
