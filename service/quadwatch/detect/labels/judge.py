"""Weighs one label against the readings, the hour and its author's record.

A label's fit is how likely its activity is, with 1 for the likeliest. It is held back when the fit is below what
its author needs, which grows with the square root of the share of their labels that contradicted a room.
"""

from collections.abc import Collection
from math import sqrt
from typing import NamedTuple

from quadwatch.detect.labels.room import Room
from quadwatch.detect.labels.sensor import Sensor
from quadwatch.domain.arrays import Array
from quadwatch.domain.times import DAY

TREES = 48
SIMILARITY_SHARE = 0.3  # of the fit; the trees have the rest
STRICTNESS = 0.5
LEAST_LIE_SHARE = 0.02
TRUSTED_BELOW = 0.25
CONTRADICTION = 0.12  # a fit below this goes on the author's record
USUAL_BLUR, BLUR_LABELS = 0.2, 50
NEARBY_HOURS = 1.5
ODD_HOUR = 0.1  # of the examples that an even spread over the day would put nearby
QUIET_HOUR = 0.3  # the same, of all examples
HABIT_EXAMPLES, HABIT_SPAN = 15, 3 * DAY  # less shows no habits
ODD_HOUR_FIT = 0.8
ODD_HOUR_BLAME = 0.5  # of a contradiction, since the hour is weaker evidence than the readings
ECHO = 4.0
KINSHIP = 0.05  # two ways of using a room are more easily confused than use and emptiness
RARE, YOUNG = 5, 50  # examples: of one activity, and of the room
BENEFIT_OF_DOUBT = 0.3


class Claim(NamedTuple):
    activity: str
    lie_share: float  # of its author
    is_known: bool
    is_echo: bool  # a known author has just said the same


class Judgement(NamedTuple):
    fit: float
    needed: float
    expected: str
    is_odd_hour: bool = False

    @property
    def score(self) -> float:
        return self.needed / (self.needed + self.fit)

    @property
    def is_held(self) -> bool:
        return self.fit < self.needed

    @property
    def contradiction(self) -> float:
        """How much it counts against its author."""
        return self.is_held * (ODD_HOUR_BLAME if self.is_odd_hour else self.fit < CONTRADICTION)


def judge(room: Room, moment: Array, vacant: Collection[str], claim: Claim) -> Judgement:
    sensor, activity = room.sensor, claim.activity
    belief, similarity = sensor.belief(moment, TREES, evenly=True), sensor.similarity(moment)
    expected = max(belief, key=belief.__getitem__)
    by_trees = {name: share / belief[expected] for name, share in belief.items()}
    fits = {name: (1 - SIMILARITY_SHARE) * by_trees[name] + SIMILARITY_SHARE * similarity[name] ** 3 for name in belief}
    fit, in_use = fits.get(activity, 0.0), sum(share for name, share in belief.items() if name not in vacant)

    # Where the readings tell activities apart less sharply, even a blatant lie fits a little.
    room.blur += (sqrt(min(fits.values())) - room.blur) / BLUR_LABELS
    needed = STRICTNESS * sqrt(max(claim.lie_share, LEAST_LIE_SHARE))
    needed *= min(max(room.blur / USUAL_BLUR, 0.5), 1.5) if claim.is_known else 1.0

    is_trusted = claim.is_known and claim.lie_share < TRUSTED_BELOW
    is_rare = (count := sensor.count(activity)) < RARE
    is_odd_hour = activity not in vacant and _is_odd_hour(sensor, moment, vacant)  # emptiness is seldom labelled
    # Nights have few examples, so their readings are often strange. That alone is no sign of people.
    looks_empty = max(similarity, key=similarity.__getitem__) in vacant
    may_be_new = is_trusted and is_rare and not (is_odd_hour and looks_empty)
    if may_be_new and (len(sensor.examples) < YOUNG or sensor.is_strange(moment, NEARBY_HOURS)):
        return Judgement(max(fit, BENEFIT_OF_DOUBT), min(needed, BENEFIT_OF_DOUBT), expected)
    if is_odd_hour:
        fit = min(by_trees.get(activity, 0.0), similarity.get(activity, 0.0))
        return Judgement(fit, ODD_HOUR_FIT, expected, is_odd_hour=True)
    if is_trusted:
        fit *= ECHO if claim.is_echo else 1.0
        if activity not in vacant:
            fit += in_use**2 / (2 + count) if is_rare else in_use * KINSHIP
    return Judgement(fit, needed, expected)


def _is_odd_hour(sensor: Sensor, moment: Array, vacant: Collection[str]) -> bool:
    """A room that is seldom used has few examples of use. But the hours in which it is labelled at all show its day."""
    nearby, in_all = sensor.use_around(moment, NEARBY_HOURS, vacant)
    labelled_nearby, labelled = sensor.use_around(moment, NEARBY_HOURS, ())
    if labelled >= YOUNG and labelled_nearby < QUIET_HOUR * labelled * NEARBY_HOURS / 12:
        in_all = labelled
    return sensor.spans(HABIT_SPAN) and nearby < ODD_HOUR * (in_all - HABIT_EXAMPLES) * NEARBY_HOURS / 12
