"""Spreads each verdict to similar findings, by SSDO's label propagation.

Invariants: no verdict changes a hard limit, and one on a danger teaches nothing. A false verdict does not count
against a case that is far worse than the judged one, and it silences neither a page, unless it was given on one, nor
a finding that is reported only once.
"""

from functools import cached_property

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from quadwatch.domain.arrays import Array
from quadwatch.domain.events import Command
from quadwatch.domain.findings import Finding
from quadwatch.domain.incidents import Incident
from quadwatch.domain.kinds import Ending, Kind
from quadwatch.domain.rows import Risk
from quadwatch.domain.times import MINUTE
from quadwatch.domain.verdicts import GiveVerdict, RevokeVerdicts, Verdict
from quadwatch.incidents.reviewer import Reviewer
from quadwatch.incidents.tracker import Tracker
from quadwatch.methods.ssdo import propagate
from quadwatch.operations.verdicts.similarity import Case, Gallery

NOT_SPREAD = (Kind.LIMIT, Kind.POISONING, Kind.INGEST_GAP)
MUTE_BELOW = 0.5  # of the finding's own score
PAGE_FROM = 0.85
MAX_VERDICTS = 1_000
MAX_TRAILS = 1_000
LONGEST_TRAIL = 12
TRAIL_STEP = 20 * MINUTE


class Lesson(Struct):
    is_true: bool
    risk: Risk
    cases: list[Case]
    muted: int = 0


class Memory(Struct):
    judged: dict[str, Lesson] = {}  # by incident, oldest first
    trails: dict[str, list[Case]] = {}  # how recent incidents went on after their first finding


class Lessons:
    """The verdicts at one moment. It never changes, so other threads may use it."""

    def __init__(self, judged: dict[str, Lesson]) -> None:
        self.incidents = list(judged)
        self.gallery = Gallery(each.cases for each in judged.values())
        self._is_true = np.array([each.is_true for each in judged.values()], np.bool_)
        self._was_page = np.array([each.risk == "high" for each in judged.values()], np.bool_)

    def weigh(self, case: Case, score: float) -> tuple[float, Risk, str | None]:
        """The case's score and risk in the light of the verdicts, and the incident whose verdict lowered it."""
        distances, is_far_worse = self.gallery.compare(case)
        to_true, to_false = distances[self._is_true], np.where(self._is_true | is_far_worse, np.inf, distances)

        def belief(to_normal: Array) -> float:
            return float(propagate(score, to_true, to_normal, reach=1.0))

        found = belief(to_false)
        if found < MUTE_BELOW * score:
            stays_for_review = case.risk == "high" and belief(to_false[self._was_page]) >= MUTE_BELOW * score
            return found, "medium" if stays_for_review else "low", self.incidents[int(to_false.argmin())]
        is_confirmed = found >= PAGE_FROM and to_true.min(initial=np.inf) < 1
        return found, "high" if is_confirmed else case.risk, None


class Spreading(Reviewer[Memory]):
    name, reason = "verdicts", "it is like a case that was judged a false alarm"
    state_type = Memory

    @cached_property
    def lessons(self) -> Lessons:
        return Lessons(self.state.judged)

    def load(self, data: bytes) -> None:
        super().load(data)
        vars(self).pop("lessons", None)

    def review(self, finding: Finding, now: float, tracker: Tracker) -> Finding:
        if finding.kind in NOT_SPREAD or finding.risk == "low" or not finding.evidence:
            return finding
        incident = tracker.state.by_cause.get(finding.cause)
        if incident is None and not self.state.judged:
            return finding
        case = Case.of(finding.evidence[0], now, finding.risk, finding.features, finding.principal)
        if incident is not None:
            self._extend_trail(incident, case)
        if not self.lessons.gallery.has_family(case):
            return finding
        score, risk, lowered_by = self.lessons.weigh(case, finding.score)
        if risk == "low" and finding.kind in (
            Kind.SILENT,
            Kind.OUTAGE,
        ):  # nothing would report it again, however long it went on
            risk = "medium"
        if risk == finding.risk:
            return finding
        if lowered_by:
            self.state.judged[lowered_by].muted += 1
        why = "false" if lowered_by else "true"
        return replace(finding, risk=risk, score=score, summary=f"{finding.summary} (like a case judged {why})")

    def apply(self, command: Command, tracker: Tracker) -> list[Incident]:
        if isinstance(command, RevokeVerdicts):
            forgotten = {incident: self.state.judged.pop(incident, None) for incident in command.incidents}
            for verdict in command.restored:
                self._learn(verdict, forgotten[verdict.incident])
            vars(self).pop("lessons", None)
        elif isinstance(command, GiveVerdict):
            verdict = command.verdict
            self._learn(verdict, self.state.judged.pop(verdict.incident, None))
            vars(self).pop("lessons", None)
            if not verdict.is_true and verdict.kind != Kind.LIMIT and verdict.incident in tracker.state.open:
                return tracker.resolve(verdict.incident, Ending.FALSE_ALARM, command.time, verdict.seen)
        return []

    def _learn(self, verdict: Verdict, earlier: Lesson | None) -> None:
        if verdict.kind in NOT_SPREAD or verdict.is_on_danger:
            return
        features = [verdict.features, *[()] * len(verdict.signs)]  # they belong to the first piece of evidence
        cases = [
            Case.of(sign, verdict.began, verdict.risk, its_features, verdict.principal)
            for sign, its_features in zip(verdict.signs, features, strict=False)
        ]
        trail = self.state.trails.get(verdict.incident)
        if trail and verdict.seen is not None:
            subjects = {cause.subject for cause, _ in verdict.seen} | {sign.device or "" for sign in verdict.signs}
            trail = [case for case in trail if case.device in subjects]
        cases = earlier.cases if earlier and trail is None else [*cases, *(trail or ())]
        judged = self.state.judged
        judged[verdict.incident] = Lesson(verdict.is_true, verdict.risk, cases)
        if len(judged) > MAX_VERDICTS:
            del judged[next(iter(judged))]

    def _extend_trail(self, incident: str, case: Case) -> None:
        """Keep a case now and then, and the worst of each series."""
        trails = self.state.trails
        trail = trails.setdefault(incident, [])
        if len(trails) > MAX_TRAILS:
            del trails[next(iter(trails))]
        own = [index for index, kept in enumerate(trail) if (kept.family, kept.device) == (case.family, case.device)]
        if len(trail) < LONGEST_TRAIL and (len(own) < 2 or case.time - trail[own[-1]].time >= TRAIL_STEP):
            trail.append(case)
        elif own and abs(case.excess) > max(abs(trail[index].excess) for index in own):
            trail[own[-1]] = case


REVIEWER = Spreading
