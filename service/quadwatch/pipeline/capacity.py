"""Makes room in the table of series, and says when it is full.

A client that puts a request id into its topics invents a device with each message. Devices that have spoken only
once therefore give way, the oldest first, unless something is wrong with them.
"""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from quadwatch.detect.contract import SCORES
from quadwatch.domain.devices import Device
from quadwatch.domain.errors import Refused
from quadwatch.domain.events import Entry
from quadwatch.domain.findings import Cause, Evidence, Finding
from quadwatch.domain.kinds import Ending, Kind
from quadwatch.domain.parts import Part
from quadwatch.domain.rows import Risk
from quadwatch.domain.times import DAY, MINUTE
from quadwatch.incidents.tracker import Tracker
from quadwatch.inventory import registry
from quadwatch.inventory.registry import Registry
from quadwatch.pipeline.controls import Controls

FREED_AT_ONCE = 0.001  # of the table
REPORT_EVERY = SEARCH_EVERY = MINUTE  # the second after a search that found nothing
STALE_AFTER, MOST_STALE = 2 * DAY, 0.005  # more of the table than this is not left to devices that never spoke again


class Pressure(Struct):
    next_search: float = 0.0
    reported: dict[str, float] = {}  # by reason


class Capacity(Part[Pressure]):
    name, state_type = "capacity", Pressure

    def __init__(self, known: Registry, tracker: Tracker, controls: Controls) -> None:
        super().__init__()
        self._known, self._tracker, self._controls = known, tracker, controls
        known.on_full = self._make_room

    def end_day(self, now: float, quiet: Iterable[Device]) -> None:
        """Memory is not held until the table is full."""
        stale = [device for device in quiet if _spoke_once(device, before=now - STALE_AFTER)]
        surplus = sum(len(device.series) for device in stale) - MOST_STALE * registry.MAX_SERIES
        if surplus > 0 and (dropped := self._drop(iter(stale), surplus, now)):
            self._report("churn", "medium", _churn(dropped), dropped[0].name, now)

    def _make_room(self, entry: Entry, refusal: Refused) -> None:
        now, dropped = entry.time, []
        if refusal.reason != "device_series_limit" and now >= self.state.next_search:
            once = (each for each in self._known.devices.values() if _spoke_once(each) and each.name != entry.device)
            if refusal.reason == "branch_series_limit":
                once = (each for each in once if self._known.is_in_crowd(each))
            dropped = self._drop(once, max(FREED_AT_ONCE * registry.MAX_SERIES, len(entry.rows)), now)
            self.state.next_search = now if dropped else now + SEARCH_EVERY
        if dropped:
            self._report("churn", "medium", _churn(dropped), dropped[0].name, now)
        else:
            text = f"new series such as those of {entry.topic} are refused, and only hard limits watch them: {refusal}"
            risk: Risk = "medium" if refusal.reason == "device_series_limit" else "high"
            self._report(refusal.reason, risk, text, entry.topic, now)

    def _drop(self, candidates: Iterator[Device], series: float, now: float) -> list[Device]:
        self._controls.settle()
        # Being new is the one trouble that such a device is sure to have.
        troubled = {
            name for each in self._tracker.conditions() if each.kind is not Kind.NEW_DEVICE for name in each.devices
        }
        chosen = []
        for device in (each for each in candidates if each.name not in troubled):
            chosen.append(device)
            if (series := series - len(device.series)) <= 0:
                break
        for device in chosen:
            self._controls.forget(device, Ending.NOT_AGAIN, now)
        return chosen

    def _report(self, reason: str, risk: Risk, text: str, example: str, now: float) -> None:
        if now - self.state.reported.get(reason, 0.0) < REPORT_EVERY:
            return
        self.state.reported[reason] = now
        finding = Finding(
            cause=Cause(Kind.CAPACITY, "series", reason),
            groups=("series table",),
            kind=Kind.CAPACITY,
            risk=risk,
            score=SCORES[risk],
            summary=f"Gateway: {text}",
            zone="",
            devices=(),
            evidence=(Evidence(self.name, None, None, self._known.state.series, 0, registry.MAX_SERIES, example),),
            hold=DAY,
        )
        self._controls.report(now, [finding])


def _spoke_once(device: Device, before: float = float("inf")) -> bool:
    return device.messages == 1 and device.last_seen < before


def _churn(dropped: list[Device]) -> str:
    return (
        f"devices that spoke only once, such as {dropped[0].name}, are filling the table of series and are dropped. "
        "Look for an id in their topics, and add a rule or ignore_topics"
    )
