"""Collects the rows of a batch, and takes its numbers through the kernel and the risk model."""

from collections.abc import Mapping, Sequence
from itertools import islice
from struct import Struct as Packer

import numpy as np
from msgspec import Struct, field

from quadwatch.detect.batch import Batch
from quadwatch.detect.contract import Result, Site, mark
from quadwatch.detect.numeric.bank import Bank, Measured
from quadwatch.detect.numeric.records import (
    BROKEN,
    HOUSEKEEPING,
    LEARNING,
    MATURE,
    MEASURED,
    READING,
    RELATED,
    SET_POINT,
    better_band,
)
from quadwatch.detect.rules.oversight import Overseer
from quadwatch.domain.arrays import HISTORY, Array
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry, Event, Link
from quadwatch.domain.findings import Finding
from quadwatch.domain.incidents import Condition
from quadwatch.domain.meanings import Meaning
from quadwatch.domain.parts import Part
from quadwatch.domain.times import HOUR, MINUTE
from quadwatch.inventory.inventory import Owned
from quadwatch.inventory.traits import Traits, is_judged, may_count, traits_of
from quadwatch.risk.anomalies import Anomalies
from quadwatch.risk.judge import Judge, Located
from quadwatch.risk.model import RiskModel
from quadwatch.risk.scoring import add_traits

# After a reconnect, messages may have queued for this long: a fixed time, and a share of the time away.
BACKLOG_TIME, BACKLOG_SHARE, LONGEST_BACKLOG = 10.0, 0.1, 10 * MINUTE
STOPPED_AFTER = 2 * HOUR  # a clock that has given the same time for this long
SET_BACK_AFTER = 10 * MINUTE  # and one that has given only earlier times
RESIDUAL_CAP = 0.2  # ranges outside the band; drift counts no more than this
DEVICES_AT_ONCE = 2_000  # while setting up, since Python would keep the room that a list of all series took
_pack_reading = Packer(f"<{READING.itemsize // 8}d").pack


class Memory(Anomalies):
    stamps: dict[int, float] = field(default_factory=dict)  # for a device that gives the time: the latest that it gave
    away_since: float = 0.0
    unsure_until: float = 0.0
    behind_since: dict[int, float] = field(default_factory=dict)  # since when its times have not advanced


class ScoredBatch(Struct):
    results: dict[int, list[Result]] = field(default_factory=dict)  # by the position after their entry
    residual: Array | None = None  # running total and count, by reading
    history: list[Array] = field(default_factory=list)


class Readings(Part[Memory]):
    name, state_type = "readings", Memory

    def __init__(self, site: Site, bank: Bank, joint_scores: Mapping[str, float], overseer: Overseer) -> None:
        super().__init__()
        self._site, self._bank, self._joint_scores = site, bank, joint_scores
        self._overseer = overseer
        self._traits = np.zeros((0, len(Traits._fields)), np.float32)  # by series
        self._is_set_up = False

    def add(self, batch: Batch, entry: Entry, device: Device) -> None:
        rows, numbers, series, arrived = batch.rows, batch.numbers, device.series, entry.time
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
                    index = self._bank.add(device, row)
                    self.recognise(device, row.attribute)
                    batch.admitted.append((device, row.attribute))
                numbers += _pack_reading(index, time, value, slot, joint, siblings, unsure_until)
                rows.append(row)
                continue
            if value is not None and row.message != "command":
                batch.flags.append((len(batch.entries), device, row))
            if row.score is None and device.is_ready(arrived):
                row.score = 0.0
        batch.entries.append(entry)
        batch.senders.append(device.id)
        batch.ends.append(len(rows))

    def judge(self, batch: Batch, model: RiskModel | None, mistaught: Sequence[tuple[int, int]]) -> ScoredBatch:
        """`mistaught` has the positions from which a series must learn anew, each with its index."""
        self.set_up()
        readings, scored, start = np.frombuffer(batch.numbers, READING), ScoredBatch(), 0
        # Whole numbers, so that sums do not depend on where batches end.
        residual = np.zeros((len(readings) + 1, 2), np.int64)
        for position, index in (*mistaught, (len(batch.entries), None)):
            if (stop := batch.numbers_before(position)) > start:
                residual[start + 1 : stop + 1] = self._judge(batch, readings[start:stop], start, model, scored)
            if index is not None:
                self._bank.relearn(index)
                self.state.forget(index)
            start = stop
        scored.residual = residual.cumsum(axis=0)
        return scored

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
        self._describe(meaning := self._site.inventory.meaning(device.name, attribute), [(device, attribute)])
        self._place(device, attribute, meaning)

    def set_up(self) -> None:
        """Once after loading, and at the latest with the first readings."""
        if not self._is_set_up:
            self._is_set_up = True
            devices = iter(self._site.devices.values())
            while some := list(islice(devices, DEVICES_AT_ONCE)):
                for meaning, series in self._site.inventory.by_meaning(some).items():
                    self._describe(meaning, series)
            unplaced = set(self._bank.pieces.unplaced(self._bank.state.count).tolist()).difference(
                self._bank.state.free
            )
            for device in self._site.devices.values() if unplaced else ():  # after an upgrade, or a loss of state
                if attributes := [name for name, index in device.series.items() if index in unplaced]:
                    self._bank.move(device)
                for attribute in attributes:
                    self._place(device, attribute, self._site.inventory.meaning(device.name, attribute))

    def forget(self, device: Device) -> None:
        self.state.stamps.pop(device.id, None)
        self.state.behind_since.pop(device.id, None)
        for index in (*device.series.values(), *device.commanded.values()):
            self.state.forget(index)

    def resume(self, condition: Condition) -> None:
        Judge(self._site, self.state, self._overseer).resume(condition)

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

    def _place(self, device: Device, attribute: str, meaning: Meaning) -> None:
        """Among the series that predict each other. A device's only series joins the others of its zone."""
        if (index := device.series.get(attribute, -1)) >= 0:
            piece = self._site.inventory.equipment_of(device.name, attribute)
            name = piece.id if piece else device.name if len(device.series) > 1 else device.zone
            is_weather = (meaning.quantity, meaning.context, meaning.role) == ("temperature", "outdoor", "measured")
            self._bank.pieces.place(index, name, is_weather)

    def _judge(self, batch: Batch, readings: Array, start: int, model: RiskModel | None, scored: ScoredBatch) -> Array:
        def locate(place: int) -> Located:
            return Located(batch.entries[batch.entry_of(start + place)], rows[place])

        rows, stop = batch.rows[start : start + len(readings)], start + len(readings)
        ends = np.fromiter(batch.ends[batch.entry_of(start) : batch.entry_of(stop)], np.int64) - start
        measured = self._bank.measure(
            readings, ends, np.zeros(len(readings)) if batch.states is None else batch.states[start:stop]
        )
        add_traits(measured.features, measured.outcomes, self._traits.take(readings["series"].astype(np.int64), axis=0))
        scores, signs = Judge(self._site, self.state, self._overseer).judge(readings, measured, model, locate)
        for row, value in zip(rows, scores.round(3).tolist(), strict=True):
            if value == value and (row.score is None or row.score < value):
                row.score = value
        for place, sign in signs:
            scored.results.setdefault(batch.entry_of(start + place) + 1, []).append(sign)
            if isinstance(sign, Finding):
                mark(rows[place], round(sign.score, 3), sign.risk)
        scored.history.append(_history(readings, measured))
        is_mature = measured.outcomes["stage"] == MATURE
        return np.column_stack(
            [1000 * np.minimum(measured.outcomes["residual"] / RESIDUAL_CAP, 1) * is_mature, is_mature]
        )


def _history(readings: Array, measured: Measured) -> Array:
    kept = np.flatnonzero(measured.outcomes["keep"])
    # `take` copies whole records, and is many times quicker than indexing.
    history, readings, outcomes = np.empty(len(kept), HISTORY), readings.take(kept), measured.outcomes.take(kept)
    for name in ("series", "time", "value", "slot"):
        history[name] = readings[name]
    has_band = (outcomes["stage"] != LEARNING) & (outcomes["is_rate"] == 0) & (readings["slot"] != BROKEN)
    for name, edge in zip(("low", "high"), better_band(outcomes), strict=True):
        history[name] = np.where(has_band, edge, np.nan)
    for name, column in zip(RELATED, measured.related.take(kept, axis=0).T, strict=True):
        history[name] = column
    return history
