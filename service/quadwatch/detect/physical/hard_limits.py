"""Bounds from the settings. They need no learning, and a breach lasts until a reading is back inside.

They are checked before anything else sees a message, so neither a full table of devices nor a bug can disarm them.
"""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from math import inf

from quadwatch.detect.contract import Detector, Result, Results, Site, mark
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry
from quadwatch.domain.findings import Cause, Evidence, Finding, Recovery
from quadwatch.domain.incidents import Condition
from quadwatch.domain.kinds import Ending, Kind
from quadwatch.domain.rows import Row
from quadwatch.domain.times import MINUTE
from quadwatch.settings.tuning import HardLimit

HOLD = 5 * MINUTE
SEVERITY_STEP = 0.1  # of the bound
CACHED_SERIES = 65_536


class HardLimits(Detector[set[tuple[str, str]]]):
    name = "hard_limits"
    state_type = set[tuple[str, str]]  # the series now in breach

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._limits = sorted(site.settings.hard_limits, key=lambda limit: limit.risk != "high")
        self._limits_of = lru_cache(CACHED_SERIES)(self._find_limits)

    def check(self, entry: Entry) -> Results:
        return list(self._check(entry)) if self._limits or self.state else None

    def forget(self, device: Device) -> None:
        self.state -= {(device.name, attribute) for attribute in device.series}

    def resume(self, condition: Condition) -> None:
        if condition.cause.trouble is Kind.LIMIT:
            self.state.add((condition.cause.subject, condition.cause.detail))

    def _check(self, entry: Entry) -> Iterator[Result]:
        for row in entry.rows:
            if isinstance(value := row.value, str):
                continue
            limits = self._limits_of(entry.device, entry.sent_as, row.attribute)
            if limit := next((limit for limit in limits if _excess(limit, value) > 0), None):
                self.state.add((entry.device, row.attribute))
                yield self._breach(entry, row, limit, value)
            elif (entry.device, row.attribute) in self.state and row.message != "command":
                self.state.remove((entry.device, row.attribute))
                ending = Ending.RECOVERED if limits else Ending.UNWATCHED
                yield Recovery(Cause(Kind.LIMIT, entry.device, row.attribute), value, ending)

    def _find_limits(self, device: str, sent_as: str | None, attribute: str) -> list[HardLimit]:
        return [limit for limit in self._limits if any(matches(limit, name, attribute) for name in {device, sent_as})]

    def _breach(self, entry: Entry, row: Row, limit: HardLimit, value: float) -> Finding:
        mark(row, 1.0, limit.risk)
        inventory, sides = self.site.inventory, (("at least", limit.min), ("at most", limit.max))
        meaning = inventory.meaning(entry.device, row.attribute)
        unit = f" {meaning.unit}" if meaning.unit else ""
        expected = " and ".join(f"{word} {bound:g}{unit}" for word, bound in sides if bound is not None)
        seen = f"{value:g}{unit}"
        if isinstance(value, bool):
            seen, expected = f"is {str(value).lower()}", str(not value).lower()
        excess = _excess(limit, value)
        bound = limit.max if limit.max is not None and value > limit.max else limit.min
        bounds = limit.min, limit.max, "", meaning.quantity, meaning.unit
        return Finding(
            cause=Cause(Kind.LIMIT, entry.device, row.attribute),
            groups=(f"limit {entry.device}",),
            kind=Kind.LIMIT,
            risk=limit.risk,
            score=1.0,
            severity=excess / max(SEVERITY_STEP * abs(bound or 0), 1.0),
            summary=f"{inventory.title(entry.device)}: {row.attribute} {seen}, expected {expected}",
            zone=entry.zone,
            devices=(entry.device,),
            evidence=(Evidence(self.name, entry.device, row.attribute, value, *bounds),),
            lasting=True,
            hold=HOLD,
        )


def matches(limit: HardLimit, device: str | None, attribute: str) -> bool:
    pairs = ((device or "", limit.device), (attribute, limit.attribute))
    return bool(device) and all(fnmatchcase(name.lower(), pattern.lower()) for name, pattern in pairs)


def _excess(limit: HardLimit, value: float) -> float:
    return max(-inf if limit.min is None else limit.min - value, -inf if limit.max is None else value - limit.max)
