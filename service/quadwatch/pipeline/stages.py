"""Takes a batch through fixed stages: traffic, rules, anomalies, incidents.

Entries, ticks and what was found outside the stages collect in their order. `run` judges them together, and the
incident tracker hears of everything in that order, so it makes no difference where a batch ends. A stage that fails
costs only its own findings.
"""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from msgspec.structs import replace

from quadwatch.detect.batch import Batch
from quadwatch.detect.contract import Result
from quadwatch.detect.rules.engine import Outcome
from quadwatch.detect.suite import Heard, Suite
from quadwatch.domain.dangers import may_be_quieted
from quadwatch.domain.findings import AskRetained, Finding, Persistence, Publication, Reason, Sign
from quadwatch.domain.labels import Label
from quadwatch.domain.models import TrainingRequest
from quadwatch.incidents.reviewer import Reviewer
from quadwatch.incidents.tracker import Tracker
from quadwatch.inventory.inventory import Inventory
from quadwatch.pipeline.output import Output
from quadwatch.risk.drift import DriftWatch
from quadwatch.risk.models import Models
from quadwatch.risk.readings import Readings, ScoredBatch

Step = tuple[int, bool, float, Sequence[Result]]  # the position, whether it is a tick, the time, and what was found


class Stages:
    def __init__(
        self,
        inventory: Inventory,
        detectors: Suite,
        readings: Readings,
        models: Models,
        drift: DriftWatch,
        reviewers: Sequence[Reviewer[Any]],
        tracker: Tracker,
    ) -> None:
        self._detectors, self._readings, self._models, self._drift = detectors, readings, models, drift
        self._inventory, self._reviewers, self._tracker = inventory, reviewers, tracker
        self.output, self._batch = Output(), Batch()
        self._steps: list[Step] = []
        self.waiting: dict[str, Heard] = {}  # by device: entries that the traffic detectors have yet to see
        self.not_routine: list[Heard] = []  # of those

    def see_traffic(self) -> None:
        """The first stage. Whatever reads or changes what the traffic detectors know must call it first."""
        if not self.waiting:
            return
        heard, not_routine, self.waiting, self.not_routine = [*self.waiting.values()], self.not_routine, {}, []
        found, consumed = self._detectors.observe(heard, not_routine)
        batch, add = self._batch, self._readings.add
        for entry, device in heard:
            if entry.device not in consumed:
                add(batch, entry, device)
            device.last_seen = entry.time
            device.messages += 1
            if own := found.get(entry.device):
                self.report_oddities(entry.time, own)

    def report(self, now: float, found: Sequence[Result] | None) -> None:
        if found:
            self.see_traffic()
            self._steps.append((len(self._batch.entries), False, now, found))

    def report_oddities(self, now: float, found: list[Result]) -> None:
        if found:
            self.report(now, found)
            self._detectors.security.see_oddities(found, now)

    def watch(self, now: float, see: Callable[[], list[Result]]) -> None:
        self.see_traffic()
        self.report(now, self._detectors.guarded(self._detectors.security.name, see))

    def tick(self, now: float) -> None:
        self.see_traffic()
        self._batch.ticks.append((position := len(self._batch.entries), now))
        self._steps.append((position, True, now, self._detectors.tick(now)))

    def run(self) -> None:
        """Judge what has collected, and begin a new batch. It must come before any change to a device."""
        self.see_traffic()
        batch, steps, guarded = self._batch, self._steps, self._detectors.guarded
        if not (batch.entries or steps):
            return
        self._batch, self._steps, rules = Batch(), [], self._detectors.rules
        ruled = guarded(rules.name, lambda: rules.judge(batch)) if batch.entries or batch.ticks else None
        ruled = ruled or Outcome()
        scored = guarded("numeric", lambda: self._readings.judge(batch, self._models.risk, ruled.mistaught))
        scored = scored or ScoredBatch()
        self.output.history += scored.history
        for by_position in (scored.results, ruled.by_position):
            steps[:0] = [
                (position, False, batch.entries[position - 1].time, own) for position, own in by_position.items()
            ]
        self._track(sorted(steps, key=itemgetter(0)), batch, ruled, scored)

    def record(self, found: Sequence[Result], now: float) -> None:
        signs: list[Sign] = []
        for item in found:
            if isinstance(item, Sign):
                signs.append(self._reviewed(item, now))
            elif isinstance(item, Publication):
                self.output.publications.append(item)
            elif isinstance(item, AskRetained):
                self.output.retained_wanted.append(item.topic)
            elif isinstance(item, Label):
                self.output.held_labels.append(item)
            elif isinstance(item, TrainingRequest):
                self._models.ask(item)
        self.output.incidents += self._tracker.record(signs, now)

    def _track(self, steps: list[Step], batch: Batch, ruled: Outcome, scored: ScoredBatch) -> None:
        counted = 0

        def count_residual(position: int) -> None:
            nonlocal counted
            if scored.residual is not None and (until := batch.numbers_before(position)) > counted:
                self._drift.add(*(scored.residual[until] - scored.residual[counted]).tolist())
                counted = until

        for position, is_tick, now, found in steps:
            if is_tick and now in ruled.by_tick:
                found = [*found, *ruled.by_tick[now]]
            if found:
                self.record(found, now)
            if is_tick:
                count_residual(position)
                if request := self._drift.tick(now, self._models.risk is not None):
                    self._models.ask(request)
                self.output.incidents += self._tracker.tick(now)
        count_residual(len(batch.entries))

    def _reviewed(self, sign: Sign, now: float) -> Sign:
        cause, reasons = sign.cause, self.output.reasons
        if isinstance(sign, Persistence) and sign.step:
            reasons.append(Reason(now, *cause.series, sign.kind or cause.kind, sign.step, sign.detail))
        if isinstance(sign, Finding) and (piece := self._inventory.equipment_of(*cause.series)):
            sign = replace(sign, equipment=piece.id, upstream=self._inventory.upstream(piece.id))
        if isinstance(sign, Finding) and may_be_quieted(sign):
            for reviewer in self._reviewers:
                before, sign = sign.risk, reviewer.review(sign, now, self._tracker)
                if sign.risk == "low" != before:
                    reasons.append(Reason(now, *cause.series, sign.kind, reviewer.name, reviewer.reason))
        if isinstance(sign, Finding) and self._tracker.is_aftermath(sign, now):
            reasons.append(Reason(now, *cause.series, sign.kind, "aftermath", "it is settling after another trouble"))
        return sign
