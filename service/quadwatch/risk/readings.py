"""Collects the numeric rows of a batch, and takes them through the physical screen, the kernel and the model."""

from bisect import bisect_right
from struct import Struct as Packer

import numpy as np
from msgspec import Struct, field

from quadwatch.detect.contract import Result, Site, mark
from quadwatch.detect.numeric.bank import Bank, Measured
from quadwatch.detect.numeric.records import BROKEN, HOUSEKEEPING, LEARNING, MATURE, MEASURED, READING, SET_POINT
from quadwatch.detect.suite import Suite
from quadwatch.domain.arrays import HISTORY, Array
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry, Event, Link
from quadwatch.domain.findings import Cause, Finding
from quadwatch.domain.incidents import Condition
from quadwatch.domain.meanings import Meaning
from quadwatch.domain.parts import Part
from quadwatch.domain.rows import Row
from quadwatch.domain.times import HOUR, MINUTE
from quadwatch.inventory.inventory import Owned
from quadwatch.inventory.traits import Traits, is_judged, may_count, traits_of
from quadwatch.risk.judge import Judge, Located
from quadwatch.risk.model import RiskModel
from quadwatch.risk.scoring import add_traits
from quadwatch.risk.troubles import Troubles

# After a reconnect, messages may have queued for this long: a fixed time, and a share of the time away.
BACKLOG_TIME, BACKLOG_SHARE, LONGEST_BACKLOG = 10.0, 0.1, 10 * MINUTE
STOPPED_AFTER = 2 * HOUR  # a clock that has given the same time for this long
SET_BACK_AFTER = 10 * MINUTE  # and one that has given only earlier times
UNREST_CAP = 0.2  # ranges outside the band; drift counts no more than this
_pack_reading = Packer(f"<{READING.itemsize // 8}d").pack


class Memory(Troubles):
    stamps: dict[int, float] = field(default_factory=dict)  # for a device that gives the time: the latest that it gave
    away_since: float = 0.0
    unsure_until: float = 0.0
    behind_since: dict[int, float] = field(default_factory=dict)  # since when its times have not advanced


class ScoredBatch(Struct):
    results: dict[tuple[int, float], list[Result]] = field(default_factory=dict)  # by the entry's last reading and time
    unrest: Array = field(default_factory=lambda: np.zeros((1, 2), np.int64))  # running total and count
    history: Array = field(default_factory=lambda: np.zeros(0, HISTORY))


class Readings(Part[Memory]):
    name, state_type = "readings", Memory

    def __init__(self, site: Site, bank: Bank, detectors: Suite) -> None:
        super().__init__()
        self._site, self._bank, self._physical = site, bank, detectors.physical
        self._joint_scores = detectors.joint.zone_scores
        self._traits = np.zeros((0, len(Traits._fields)), np.float32)  # by series
        self._is_set_up = False
        self._screened = 0  # readings
        self._start_again()

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, entry: Entry, device: Device) -> None:
        rows, numbers, series, arrived = self._rows, self._numbers, device.series, entry.time
        joint, unsure_until = self._joint_scores.get(entry.zone, 0.0), self.state.unsure_until
        stamp = time = slot = -1.0
        siblings = float(len(series))
        latest = None
        for row in entry.rows:
            value = row.value
            if type(value) is float or type(value) is int:
                if row.timestamp != stamp:
                    stamp, time = row.timestamp, arrived
                    if stamp != arrived:
                        known = self.state.stamps.get(device.id, device.last_seen if device.messages else 0.0)
                        latest = known if latest is None else latest  # as it was before this message
                        time = self._taken_at(device, stamp, latest, arrived) if stamp < arrived else arrived
                        self.state.stamps[device.id] = known if known > time else time
                    slot = self._site.calendar.slot(time)
                index = device.commanded.get(row.attribute, -1) if row.message == "command" else series[row.attribute]
                if index < 0:
                    index = self._admit(device, row)
                numbers += _pack_reading(index, time, value, slot, joint, siblings, unsure_until)
                rows.append(row)
            elif row.score is None and device.is_ready(arrived):
                row.score = 0.0
        self._entries.append(entry)
        self._ends.append(len(rows))

    def screen(self) -> None:
        """Show the physical checks the readings that they have not seen."""
        start, self._screened = self._screened, len(self._rows)
        if start < self._screened:
            self.set_up()
            new = self._numbers[start * READING.itemsize :]  # a copy: a view that a profiler kept would stop it growing
            for place, result in self._physical.screen(np.frombuffer(new, READING)):
                self._note(start + place, result)
            self._numbers[start * READING.itemsize :] = new  # with the broken ones marked

    def judge(self, model: RiskModel | None) -> ScoredBatch:
        """Score the collected rows and start again."""
        try:
            return self._judge(model) if self._rows else ScoredBatch()
        finally:
            self._start_again()

    def apply(self, event: Event) -> None:
        state = self.state
        if isinstance(event, Link) and event.up:
            away = event.time - (state.away_since or event.time)
            state.away_since, state.unsure_until = (
                0.0,
                event.time + min(BACKLOG_TIME + BACKLOG_SHARE * away, LONGEST_BACKLOG),
            )
        elif isinstance(event, Link):
            state.away_since = state.away_since or max((d.last_seen for d in self._site.devices.values()), default=0.0)

    def recognise(self, device: Device, attribute: str) -> None:
        self._describe(self._site.inventory.meaning(device.name, attribute), [(device, attribute)])

    def set_up(self) -> None:
        """Once after loading, and at the latest with the first readings."""
        if not self._is_set_up:
            self._is_set_up = True
            by_meaning = self._site.inventory.by_meaning()
            self._physical.set_up(by_meaning)
            for meaning, series in by_meaning.items():
                self._describe(meaning, series)

    def forget(self, device: Device) -> None:
        self.state.stamps.pop(device.id, None)
        self.state.behind_since.pop(device.id, None)
        for index in (*device.series.values(), *device.commanded.values()):
            self.state.forget(index)

    def relearn(self, causes: list[Cause]) -> None:
        for cause in causes:
            if (index := self._site.devices[cause.subject].series.get(cause.detail, -1)) >= 0:
                self._bank.relearn(index)
                self.state.forget(index)

    def resume(self, condition: Condition) -> None:
        Judge(self._site, self.state).resume(condition)

    def _start_again(self) -> None:
        self._numbers = bytearray()
        self._screened = 0
        self._rows: list[Row] = []
        self._entries: list[Entry] = []
        self._ends: list[int] = []
        self._results: dict[tuple[int, float], list[Result]] = {}

    def _taken_at(self, device: Device, stamp: float, latest: float, arrived: float) -> float:
        """A few old times are a backlog. If no later one comes, the clock has been set back or has stopped."""
        behind = self.state.behind_since
        if stamp > latest:
            since = behind.pop(device.id, 0.0)
            if not since or stamp - latest >= arrived - since:
                return stamp
            behind[device.id] = 0.0  # it was set back by a little, and has only just caught up
        waited = arrived - behind.setdefault(device.id, arrived)
        return stamp if waited < (STOPPED_AFTER if stamp == latest else SET_BACK_AFTER) else arrived

    def _describe(self, meaning: Meaning, series: list[Owned]) -> None:
        reported = [index for device, name in series if (index := device.series.get(name, -1)) >= 0]
        commanded = [device.commanded[name] for device, name in series if name in device.commanded]
        own = MEASURED if meaning.role in ("measured", "status") else SET_POINT
        for indexes, role in ((reported, own), (commanded, SET_POINT)):
            if indexes:
                if (last := max(indexes)) >= len(self._traits):
                    self._traits = np.resize(self._traits, (last + last // 8 + 16, len(Traits._fields)))
                chosen = np.array(indexes) if len(indexes) > 1 else last
                self._traits[chosen] = traits_of(meaning)
                self._bank.describe(chosen, role if is_judged(meaning) else HOUSEKEEPING, may_count(meaning))

    def _admit(self, device: Device, row: Row) -> int:
        index = self._bank.add(device, row)
        self.recognise(device, row.attribute)
        self._physical.admit(device, row.attribute, index)
        return index

    def _locate(self, place: int) -> Located:
        return Located(self._entries[bisect_right(self._ends, place)], self._rows[place])

    def _note(self, place: int, result: Result) -> None:
        owner = bisect_right(self._ends, place)
        self._results.setdefault((self._ends[owner], self._entries[owner].time), []).append(result)
        if isinstance(result, Finding):
            mark(self._rows[place], round(result.score, 3), result.risk)

    def _judge(self, model: RiskModel | None) -> ScoredBatch:
        self.screen()
        readings = np.frombuffer(self._numbers, READING)
        measured = self._bank.measure(readings)
        add_traits(measured.features, measured.outcomes, self._traits.take(readings["series"].astype(np.int64), axis=0))
        scores, signs = Judge(self._site, self.state).judge(readings, measured, model, self._locate)
        for row, value in zip(self._rows, scores.round(3).tolist(), strict=True):
            if value == value and (row.score is None or row.score < value):
                row.score = value
        for place, sign in signs:
            self._note(place, sign)
        is_mature = measured.outcomes["stage"] == MATURE
        # Whole numbers, so that sums do not depend on where batches end.
        unrest = np.zeros((len(readings) + 1, 2), np.int64)
        unrest[1:, 0], unrest[1:, 1] = (
            1000 * np.minimum(measured.outcomes["unrest"] / UNREST_CAP, 1) * is_mature,
            is_mature,
        )
        return ScoredBatch(self._results, unrest.cumsum(axis=0), _history(readings, measured))


def _history(readings: Array, measured: Measured) -> Array:
    kept = np.flatnonzero(measured.outcomes["keep"])
    # `take` copies whole records, and is many times quicker than indexing.
    history, readings, outcomes = np.empty(len(kept), HISTORY), readings.take(kept), measured.outcomes.take(kept)
    for name in ("series", "time", "value", "slot"):
        history[name] = readings[name]
    has_band = (outcomes["stage"] != LEARNING) & (outcomes["is_rate"] == 0) & (readings["slot"] != BROKEN)
    for name in ("low", "high"):
        history[name] = np.where(has_band, outcomes[name], np.nan)
    history["peers"], history["neighbours"], history["joint"] = measured.peers.take(kept, axis=0).T
    return history
