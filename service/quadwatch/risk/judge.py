"""From a batch's features to findings: is it a fault, how soon must someone act, and when is it over?"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from quadwatch.detect.contract import SCORES, Site
from quadwatch.detect.numeric import feature
from quadwatch.detect.numeric.bank import Measured
from quadwatch.detect.numeric.records import LEARNING, MATURE, YOUNG
from quadwatch.detect.numeric.rules import KINDS
from quadwatch.detect.rules.oversight import Overseer
from quadwatch.domain.arrays import Array
from quadwatch.domain.events import Entry
from quadwatch.domain.findings import ONLINE, Cause, Finding, Persistence, Recovery, Sign
from quadwatch.domain.incidents import Condition
from quadwatch.domain.kinds import Kind
from quadwatch.domain.names import parent
from quadwatch.domain.rows import Risk, Row
from quadwatch.domain.times import HOUR, MINUTE, duration
from quadwatch.risk.anomalies import LINGERS, Anomalies, Anomaly
from quadwatch.risk.deviations import Call, Deviation, broken_band, is_against_inputs, is_collapse, is_far, pull
from quadwatch.risk.model import RiskModel
from quadwatch.risk.quieting import quieted_by
from quadwatch.risk.scoring import LEVELS, Scores, score
from quadwatch.risk.wording import explain

TASK_HOLD = 2 * HOUR  # no one waits for a task to resolve, and its anomaly often comes again
SHARED_FROM = 0.3  # the same attribute elsewhere in the building has moved this far, in daily ranges
_ZIGZAG = feature.column(feature.ZIGZAG, feature.SIZE)


class Located(NamedTuple):
    entry: Entry
    row: Row

    @property
    def cause(self) -> Cause:
        return Cause(Kind.UNUSUAL, self.entry.device, self.row.attribute)


@dataclass
class Judge:
    site: Site
    anomalies: Anomalies
    overseer: Overseer

    def judge(
        self, readings: Array, measured: Measured, model: RiskModel | None, locate: Callable[[int], Located]
    ) -> tuple[Array, list[tuple[int, Sign]]]:
        """Each reading's score, and the signs with the places of their readings."""
        stages = measured.outcomes["stage"]
        judged, scores = np.flatnonzero((stages == MATURE) | (stages == YOUNG)), np.where(stages == LEARNING, np.nan, 0)
        if not len(judged):  # as in a flood, whose readings are thinned
            return scores, []
        features, outcomes = measured.features.take(judged, axis=0), measured.outcomes.take(judged)
        scores[judged], signs = self._judge(
            readings.take(judged), features, outcomes, model, lambda place: locate(int(judged[place]))
        )
        return scores, [(int(judged[place]), sign) for place, sign in signs]

    def _judge(
        self,
        readings: Array,
        features: Array,
        outcomes: Array,
        model: RiskModel | None,
        locate: Callable[[int], Located],
    ) -> tuple[Array, list[tuple[int, Sign]]]:
        scores, series = self._scores(features, outcomes, model, locate), readings["series"].astype(np.int64)
        is_fault = scores.is_fault | is_far(features, outcomes)
        followed = [*self.anomalies.present, *series[is_fault].tolist()]
        if not followed:
            return scores.score, []
        kinds = scores.deviations.argmax(axis=1)
        if model is not None and (chosen := is_fault & scores.by_model).any():
            kinds[chosen] = model.kinds(features[chosen])
        signs: list[tuple[int, Sign | None]] = []
        for place in np.flatnonzero(np.isin(series, followed)).tolist():
            index, time, outcome = int(series[place]), float(readings[place]["time"]), outcomes[place]
            value, anomaly = float(outcome["observed"]), self.anomalies.present.get(index)
            is_out = bool(scores.is_out[place])
            is_echo = anomaly and anomaly.hear_echo(float(features[place, _ZIGZAG]), is_out)
            if is_fault[place] and is_echo and anomaly and anomaly.ended_at:
                continue  # it is over, and must not be forgotten before its echo has faded
            has_collapsed = bool(anomaly and not anomaly.ended_at and is_collapse(features[place], outcome))
            if (is_fault[place] and not is_echo) or has_collapsed:
                if anomaly is None:
                    band = broken_band(outcome)
                    anomaly = self.anomalies.present[index] = Anomaly(time, *band, value, time)
                anomaly.note(value, time, pull(features[place], outcome))
                judged_by = model.name if model and scores.by_model[place] else ONLINE
                kind = anomaly.kind(Kind(KINDS[kinds[place]]))
                is_doubtful = bool(scores.is_doubtful[place]) and not has_collapsed
                sureness = max(float(scores.score[place]), SCORES["medium"] * has_collapsed)
                called = Call(kind, sureness, judged_by, is_doubtful, bool(scores.is_wanted[place]))
                signs.append((place, self._finding(locate(place), index, outcome, features[place], called)))
            elif anomaly:
                signs.append((place, self._aftermath(locate(place), index, value, time, is_out)))
        return scores.score, [(place, sign) for place, sign in signs if sign]

    def resume(self, condition: Condition) -> None:
        cause, device = condition.cause, self.site.devices.get(condition.cause.subject)
        if cause.kind is Kind.UNUSUAL and device and (index := device.series.get(cause.detail, -1)) >= 0:
            piece = condition.evidence[0]
            value = piece.observed if isinstance(piece.observed, int | float) else 0.0
            anomaly = Anomaly(condition.starts_at, piece.low or 0.0, piece.high or 0.0, value, condition.seen_at)
            anomaly.note(value, condition.seen_at, pull=0.0)
            self.anomalies.present.setdefault(index, anomaly)

    def _scores(
        self, features: Array, outcomes: Array, model: RiskModel | None, locate: Callable[[int], Located]
    ) -> Scores:
        tuning, usual = self.site.tuning, self.site.settings.sensitivity
        scores = score(features, outcomes, model, usual)
        if tuning.has_sensitivities:
            located = map(locate, range(len(features)))
            own = np.array([tuning.sensitivity_of(entry.device, row.attribute) for entry, row in located])
            for sensitivity in LEVELS:
                if sensitivity != usual and (chosen := own == sensitivity).any():
                    for column, part in zip(
                        scores, score(features[chosen], outcomes[chosen], model, sensitivity), strict=True
                    ):
                        column[chosen] = part
        return scores

    def _aftermath(self, located: Located, index: int, value: float, time: float, is_out: bool) -> Sign | None:
        anomaly = self.anomalies.present[index]
        if is_out:
            was_over, anomaly.ended_at = anomaly.ended_at, 0.0
            return Persistence(located.cause) if was_over else None
        if anomaly.ended_at:
            self.anomalies.retire(index, time)
        elif ending := anomaly.ending(value, time):
            self.anomalies.end(index, ending, time)
            return Recovery(located.cause, round(value, 6), ending)
        return None

    def _finding(self, located: Located, index: int, outcome: np.void, features: Array, call: Call) -> Sign:
        (entry, row), anomaly, site = located, self.anomalies.present[index], self.site
        meaning, lasted = site.inventory.meaning(entry.device, row.attribute), anomaly.seen_at - anomaly.since
        overseen = self.overseer.oversight((entry.device, row.attribute))
        case, kind = Deviation(call, meaning, features, outcome, index, anomaly, self.anomalies, overseen), call.kind
        anomaly.unexplained = 0 if case.is_explained else anomaly.unexplained + 1
        if case.is_page:
            case.set_points = site.inventory.set_points_in(entry, row.attribute)
        if quieted := quieted_by(case):
            return Persistence(located.cause, *quieted, kind=kind)
        risk: Risk = "high" if case.is_page else "medium"
        clock = site.calendar.clock(anomaly.since, entry.time)
        when = f"since {clock} ({duration(lasted)})" if lasted >= MINUTE else f"on {clock}"
        lead = self.overseer.series_at(int(outcome["lead"])) if is_against_inputs(outcome) else None
        text, evidence = explain(kind, (entry.device, row.attribute), meaning, outcome, features, when, lead)
        wider = f"value {parent(entry.zone)} {row.attribute}"
        return Finding(
            cause=located.cause,
            groups=(f"value {entry.zone}", *[wider] * bool(features[feature.PEERS] > SHARED_FROM)),
            offers=(wider,),
            lasting=True,
            since=anomaly.since,
            hold=max(LINGERS if risk == "high" else TASK_HOLD, 2 * float(outcome["gap"])),
            kind=kind,
            risk=risk,
            score=call.score,
            severity=max(float(features[feature.HOUR_EXCESS]), 0.0),
            summary=f"{site.inventory.title(entry.device)}: {text}",
            zone=entry.zone,
            devices=(entry.device,),
            evidence=(evidence,),
            model=call.model,
            features=tuple(features.tolist()),
        )
