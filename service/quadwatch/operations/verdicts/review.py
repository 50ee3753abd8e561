"""Chooses the incidents whose verdict would teach most: uncertain ones that stand for many others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quadwatch.domain.incidents import Incident
from quadwatch.methods.ssdo import closeness
from quadwatch.operations.verdicts.reviewer import NOT_SPREAD, Lessons
from quadwatch.operations.verdicts.similarity import Case, Gallery

LEAST_DOUBT = 0.2  # a verdict on a case that the detectors are sure of still teaches something


class Question(NamedTuple):
    incident: Incident
    belief: float  # that it is a true one
    similar: int  # other incidents without a verdict that its own would reach

    @property
    def why(self) -> str:
        doubt = "the gateway is unsure of it" if abs(self.belief - 0.5) < 0.25 else "no one has judged it"
        if not self.similar:
            return doubt
        return f"{doubt}, and it is like {self.similar} other incident{'s' * (self.similar > 1)} without a verdict"


def questions(unjudged: Sequence[Incident], lessons: Lessons, most: int) -> list[Question]:
    """Each choice lowers the worth of those like it, so that the list is varied."""
    incidents = [each for each in unjudged if each.kind not in NOT_SPREAD and each.evidence and not each.has_danger]
    if not incidents:
        return []
    cases = [Case.of(i.evidence[0], i.starts_at, i.risk, i.features, i.principal) for i in incidents]
    gallery = Gallery([case] for case in cases)
    alike = np.array([closeness(gallery.compare(case)[0], 1.0) for case in cases])
    beliefs = np.array([lessons.weigh(case, i.score)[0] for case, i in zip(cases, incidents, strict=True)])
    taught = np.array([closeness(lessons.gallery.compare(case)[0], 1.0).max(initial=0.0) for case in cases])
    doubt, unknown = np.maximum(1 - np.abs(2 * beliefs - 1), LEAST_DOUBT), 1 - 0.9 * taught
    chosen: list[int] = []
    for _ in range(min(most, len(cases))):
        worth = alike @ (doubt * unknown)
        worth[chosen] = -1
        chosen.append(int(worth.argmax()))
        unknown *= 1 - alike[chosen[-1]]
    return [Question(incidents[i], float(beliefs[i]), int((alike[i] >= 0.5).sum()) - 1) for i in chosen]
