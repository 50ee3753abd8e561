"""What a slow check is given at the end of each hour or day."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from quadwatch.detect.contract import Result
from quadwatch.detect.physical.periods import Period
from quadwatch.detect.physical.subject import Subject
from quadwatch.domain.meanings import Meaning, Relation


class Review(NamedTuple):
    now: float
    partner: Callable[[Subject, Relation], tuple[Subject, Period] | None]  # with its own period, if it has a reading


class Check(NamedTuple):
    applies: Callable[[Meaning], bool]
    see: Callable[[Subject, Period, Review], Iterable[Result]]  # only for a period with readings
    needs: tuple[Relation, ...] = ()  # one of these partners
