"""What the joint detector asks of a method, and how a method reports."""

from collections.abc import Mapping, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from quadwatch.detect.contract import SCORES, Result, Site
from quadwatch.detect.joint import latest
from quadwatch.detect.joint.controls import Controls
from quadwatch.detect.joint.roster import Panel, Roster
from quadwatch.detect.rules.plausibility import possible
from quadwatch.domain.arrays import Array
from quadwatch.domain.findings import Cause, Evidence, Finding
from quadwatch.domain.kinds import Kind
from quadwatch.domain.names import parent
from quadwatch.domain.quantities import about
from quadwatch.domain.times import DAY, MINUTE
from quadwatch.inventory.traits import traits_of

WARM_UP = 7 * DAY  # a building's cycle
LASTING = 30 * MINUTE  # readings come at different times, so shorter disagreements are usual

Learned = TypeVar("Learned")


def sources(old: Sequence[int], new: Sequence[int]) -> Array:
    """For each new serial, its place among the old ones, or -1."""
    places = {serial: place for place, serial in enumerate(old)}
    return np.array([places.get(serial, -1) for serial in new], np.intp)


class Judge(Generic[Learned]):
    learned_type: Any
    learned: Learned

    def __init__(self, site: Site, roster: Roster, controls: Controls, learned: Learned | None) -> None:
        self.site, self.roster, self.controls = site, roster, controls
        self.found: list[Result] = []  # in this tick
        self.learned = self.learned_type() if learned is None else learned

    def judge(self, panel: Panel, row: Array, now: float) -> float:
        """Score a panel's latest readings as a multiple of the method's limit, and report what should be."""
        raise NotImplementedError

    def drop(self, panel: int) -> None:
        raise NotImplementedError

    def describe(self, panel: Panel) -> str:
        """How far learning has come, in a few words."""
        raise NotImplementedError

    def tick(self, now: float) -> None:
        """After the panels that were due."""

    def clear(self, target: str) -> None:
        """Forget what is kept above the panels."""

    def use(self, models: Mapping[str, str]) -> None:
        """Be told the models in use, by job."""

    def is_vouched_for(self, panel: Panel, channels: Sequence[int], since: float) -> bool:
        """A sensor that has just died holds its value for a few beats. That must not make a finding."""
        rows = self.roster.table[panel.slots[list(channels)]]
        return bool(((rows[:, latest.HEARD] >= since) | (rows[:, latest.PACE] >= latest.ON_CHANGE)).all())

    def phrase(self, panel: Panel, channels: Sequence[int]) -> str:
        """Such as "alder/101 motion: occupancy false while climate co2 950 and lamp illuminance 300"."""
        owner, parts = panel.devices[channels[0]], []
        for channel in channels[:3]:
            device, value = panel.devices[channel], self.roster.value(panel.slots[channel])
            name = "" if device == owner else f"{device.rpartition('/')[2]} "
            text = (
                f'"{value}"'
                if isinstance(value, str)
                else f"{value:.6g}"
                if type(value) is float
                else str(value).lower()
            )
            parts.append(f"{name}{panel.attributes[channel]} {text}")
        return f"{self.site.inventory.title(owner)}: {parts[0]}" + (
            f" while {' and '.join(parts[1:])}" if parts[1:] else ""
        )

    def report(
        self,
        panel: Panel,
        channels: Sequence[int],
        detector: str,
        why: str,
        since: float | None = None,
        band: tuple[float | None, float | None] = (None, None),
    ) -> None:
        """The first channel is the one most at odds, and `band` is what was expected of it."""
        if not self._matters(panel, channels[0], band):
            return
        evidence = tuple(
            Evidence(
                detector,
                panel.devices[channel],
                panel.attributes[channel],
                self.roster.value(panel.slots[channel]),
                *((None, None) if rank else band),
                note="at the same time" if rank else why,
            )
            for rank, channel in enumerate(channels)
        )
        zone = self.roster.feeds[panel.devices[channels[0]]].zone
        self.found.append(
            Finding(
                cause=Cause(Kind.COMBINATION, zone),
                groups=(f"value {zone}", f"combination {parent(zone)}"),
                kind=Kind.COMBINATION,
                risk="medium",
                score=SCORES["medium"],
                summary=f"{self.phrase(panel, channels)}; {why}",
                zone=zone,
                devices=tuple(dict.fromkeys(panel.devices[channel] for channel in channels)),
                evidence=evidence,
                since=since,
            )
        )

    def _matters(self, panel: Panel, channel: int, band: tuple[float | None, float | None]) -> bool:
        """The weather is no fault, nor is a difference that is too small in its own unit."""
        meaning = self.site.inventory.meaning(panel.devices[channel], panel.attributes[channel])
        traits, value, (low, high) = traits_of(meaning), self.roster.value(panel.slots[channel]), band
        if traits.follows_weather or "weather" in about(meaning.quantity).traits:
            return False
        if isinstance(value, str) or low is None or high is None:
            return True
        lowest, highest = possible(meaning)
        return lowest <= high and low <= highest and not max(low - value, value - high) < traits.least_size
