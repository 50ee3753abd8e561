"""Collects the numeric rows of a batch, and judges them in one go."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from struct import Struct

import numpy as np

from quadwatch.detect.contract import Site, mark
from quadwatch.detect.numeric import feature
from quadwatch.detect.numeric.bank import Bank, Measured
from quadwatch.detect.numeric.records import LEARNING, MATURE, READING
from quadwatch.detect.numeric.rules import KINDS
from quadwatch.detect.numeric.wording import explain
from quadwatch.domain.arrays import HISTORY, Array
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry
from quadwatch.domain.findings import ONLINE, Cause, Finding, Persistence, Recovery, Sign
from quadwatch.domain.incidents import Condition
from quadwatch.domain.kinds import Kind
from quadwatch.domain.names import parent
from quadwatch.domain.parts import Part
from quadwatch.domain.rows import Risk, Row
from quadwatch.domain.times import MINUTE
from quadwatch.risk.model import RiskModel
from quadwatch.risk.scoring import LEVELS, Scores, score

QUIET_TIME = 30 * MINUTE
_pack_reading = Struct(f"<{READING.itemsize // 8}d").pack
SHARED_FROM = 0.3  # the same attribute elsewhere in the building has moved this far, in daily ranges


@dataclass
class ScoredBatch:
    signs: dict[tuple[int, float], list[Sign]] = field(default_factory=dict)  # by the entry's last reading and time
    unrest: Array = field(default_factory=lambda: np.zeros((1, 2), np.int64))  # running total and count
    history: Array = field(default_factory=lambda: np.zeros(0, HISTORY))


class Readings(Part[set[int]]):
    name, state_type = "readings", set[int]  # the series whose last reading was not seen to be well

    def __init__(self, site: Site, bank: Bank, joint_scores: Mapping[str, float]) -> None:
        super().__init__()
        self._site, self._bank, self._joint_scores = site, bank, joint_scores
        self._numbers = bytearray()
        self._rows: list[Row] = []
        self._entries: list[Entry] = []
        self._ends: list[int] = []

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, entry: Entry, device: Device) -> None:
        rows, numbers, series = self._rows, self._numbers, device.series
        joint = self._joint_scores.get(entry.zone, 0.0)
        stamp = time = slot = -1.0
        for row in entry.rows:
            value = row.value
            if type(value) is float or type(value) is int:
                if row.timestamp != stamp:
                    stamp = row.timestamp
                    time = stamp if stamp < entry.time else entry.time
                    slot = self._site.calendar.slot(time)
                index = device.commanded.get(row.attribute, -1) if row.message == "command" else series[row.attribute]
                index = index if index >= 0 else self._bank.add(device, row)
                numbers += _pack_reading(index, time, value, slot, joint, len(series))
                rows.append(row)
            elif row.score is None and device.is_ready(entry.time):
                row.score = 0.0
        self._entries.append(entry)
        self._ends.append(len(rows))

    def judge(self, model: RiskModel | None) -> ScoredBatch:
        """Score the collected rows and start again."""
        try:
            return self._judge(model) if self._rows else ScoredBatch()
        finally:
            self._numbers, self._rows, self._entries, self._ends = bytearray(), [], [], []

    def resume(self, condition: Condition) -> None:
        cause, device = condition.cause, self._site.devices.get(condition.cause.subject)
        if cause.trouble is Kind.UNUSUAL and device:
            self.state.add(max(device.series.get(cause.detail, -1), device.commanded.get(cause.detail, -1)))

    def _judge(self, model: RiskModel | None) -> ScoredBatch:
        readings = np.frombuffer(self._numbers, READING)
        measured = self._bank.measure(readings)
        sensitivity = self._site.settings.sensitivity
        scores = score(measured.features, measured.outcomes, model, sensitivity)
        for row, value in zip(self._rows, scores.score.round(3).tolist(), strict=True):
            if value == value and (row.score is None or row.score < value):
                row.score = value
        is_mature = measured.outcomes["stage"] == MATURE
        # Whole numbers, so that sums do not depend on where batches end.
        unrest = np.zeros((len(readings) + 1, 2), np.int64)
        unrest[1:, 0], unrest[1:, 1] = 1000 * np.minimum(5 * measured.outcomes["unrest"], 1) * is_mature, is_mature
        flagged = np.flatnonzero(scores.score >= LEVELS[sensitivity].medium)
        findings = self._findings(flagged, measured, scores, model) if len(flagged) else []
        is_out = measured.outcomes["unrest"] > LEVELS[sensitivity].still_out
        is_out[flagged] = True
        series = readings["series"].astype(np.int64)
        for index in np.flatnonzero(np.isin(series, [*self.state, *series[is_out].tolist()])).tolist():
            if is_out[index] != (series[index] in self.state):
                self.state ^= {int(series[index])}
                owner, row = bisect_right(self._ends, index), self._rows[index]
                cause = _cause(self._entries[owner], row)
                sign = Persistence(cause) if is_out[index] else Recovery(cause, row.value)
                findings.append((self._ends[owner], self._entries[owner].time, sign))
        signs: dict[tuple[int, float], list[Sign]] = {}
        for end, time, found in findings:
            signs.setdefault((end, time), []).append(found)
        return ScoredBatch(signs, unrest.cumsum(axis=0), _history(readings, measured))

    def _findings(
        self, flagged: Array, measured: Measured, scores: Scores, model: RiskModel | None
    ) -> list[tuple[int, float, Sign]]:
        kinds = scores.departures[flagged].argmax(axis=1)
        by_model = scores.by_model[flagged]
        if model is not None and by_model.any():
            kinds[by_model] = model.kinds(measured.features[flagged[by_model]])
        high = LEVELS[self._site.settings.sensitivity].high
        findings: list[tuple[int, float, Sign]] = []
        for index, kind, owner in zip(
            flagged.tolist(), kinds.tolist(), np.searchsorted(self._ends, flagged, "right").tolist(), strict=True
        ):
            entry, row, features = self._entries[owner], self._rows[index], measured.features[index]
            value = float(scores.score[index])
            risk: Risk = "high" if value >= high else "medium"
            mark(row, round(value, 3), risk)
            when = self._site.calendar.describe(min(row.timestamp, entry.time))
            text, evidence = explain(KINDS[kind], entry.device, row.attribute, measured.outcomes[index], features, when)
            wider = f"value {parent(entry.zone)} {row.attribute}"
            finding = Finding(
                cause=_cause(entry, row),
                groups=(f"value {entry.zone}", *[wider] * bool(features[feature.PEERS] > SHARED_FROM)),
                offers=(wider,),
                lasting=True,
                severity=max(float(features[feature.HOUR_EXCESS]), 0.0),
                hold=max(QUIET_TIME, 2 * float(measured.outcomes[index]["gap"])),
                kind=Kind(KINDS[kind]),
                risk=risk,
                score=value,
                summary=f"{self._site.inventory.title(entry.device)}: {text}",
                zone=entry.zone,
                devices=(entry.device,),
                evidence=(evidence,),
                model=model.name if model and scores.by_model[index] else ONLINE,
                features=tuple(features.tolist()),
            )
            findings.append((self._ends[owner], entry.time, finding))
        return findings


def _cause(entry: Entry, row: Row) -> Cause:
    return Cause(Kind.UNUSUAL, entry.device, row.attribute)


def _history(readings: Array, measured: Measured) -> Array:
    kept = np.flatnonzero(measured.outcomes["keep"])
    history, readings, outcomes = np.empty(len(kept), HISTORY), readings[kept], measured.outcomes[kept]
    for name in ("series", "time", "value", "slot"):
        history[name] = readings[name]
    has_band = (outcomes["stage"] != LEARNING) & (outcomes["is_rate"] == 0)
    for name in ("low", "high"):
        history[name] = np.where(has_band, outcomes[name], np.nan)
    history["peers"], history["neighbours"], history["joint"] = measured.peers[kept].T
    return history
