"""How the online detectors judge a reading's features by themselves."""

from functools import partial

import numpy as np

from quadwatch.detect.numeric import feature
from quadwatch.detect.numeric.feature import column
from quadwatch.detect.numeric.profile import KNOWN_HOUR_DAYS
from quadwatch.detect.numeric.records import LEARNING, MATURE, MEASURED, UNJUDGED
from quadwatch.domain.arrays import Array

KINDS = ("spike", "offset", "drift", "noise", "stuck", "odd_hour")
SPIKE, OFFSET, DRIFT, NOISE, STUCK, ODD_HOUR = range(len(KINDS))

YOUNG_BEYOND, MATURE_BEYOND = 3.0, 0.7  # daily ranges past the record that make a deviation of 1
DOUBT_DAYS = 4  # with this many days learned, a deviation must be twice as large
JUMP, LOUD, COARSE = 0.5, 0.08, 0.2  # ranges: a step into a fault, noise that matters, and a sensor too coarse to stick
BRIEF_HOURS, LONGEST_SPIKE_HOURS = 0.3, 1
# These make a deviation of 1: noise and stillness past their records, in scales; an odd hour, in ranges and widths.
NOISE_BEYOND, FLAT_BEYOND, ODD_BEYOND, ODD_TAIL = 2, 1.5, 0.4, 4
STUCK_PER_DAY, MAX_SUBTLE = 3, 2  # deviations: of a day's stillness, and the most for a fault inside the record
CALM_PEERS, CALM_NEIGHBOURS = 0.1, 0.02  # ranges
# The least signs of each kind, in the units of their features.
NEW_BEYOND, OUTSIDE, ODD_BELOW, NOISY, STILL, STILL_DAYS = 0.05, 0.1, 0.3, 0.5, 0.7, 0.1
LEAST_MISFIT = 0.2  # ranges
_RECORD_WEIGHTS = {feature.VALUE: 1.0, feature.SLOW_RESIDUAL: 0.5, feature.LIFT: 0.25}


def is_mature(outcomes: Array) -> Array:
    """Whether all detectors apply. Young series and set points report only gross deviations."""
    return np.asarray((outcomes["stage"] == MATURE) & (outcomes["role"] == MEASURED))


def deviations(features: Array, outcomes: Array) -> Array:
    """A column for each kind. 1 is worth a review, and more than 2 a page."""
    found = np.zeros((len(features), len(KINDS)), np.float32, order="F")  # whole columns are far quicker
    mature, of = is_mature(outcomes), partial(_measure, features)
    doubt = 1 + DOUBT_DAYS / np.maximum(features[:, feature.DAYS], 1)  # few days show little of what is usual
    beyond = of(feature.VALUE, feature.RECORD) / np.where(mature, MATURE_BEYOND * doubt, YOUNG_BEYOND)
    jumped, is_new = features[:, feature.ENTRY_JUMP] > JUMP, features[:, feature.EXCURSION] < BRIEF_HOURS
    found[:, SPIKE] = beyond * (jumped & is_new)
    found[:, OFFSET] = beyond * (jumped & ~is_new)
    found[:, DRIFT] = beyond * ~jumped
    is_loud = of(feature.ZIGZAG, feature.SIZE) > LOUD
    found[:, NOISE] = np.minimum(of(feature.ZIGZAG, feature.RECORD) / (NOISE_BEYOND * doubt), MAX_SUBTLE) * is_loud
    flat = np.minimum(
        of(feature.FLAT, feature.RECORD) / (FLAT_BEYOND * doubt), STUCK_PER_DAY * of(feature.FLAT, feature.SIZE)
    )
    found[:, STUCK] = np.minimum(flat, MAX_SUBTLE) * (features[:, feature.RESOLUTION] < COARSE)
    odd = np.minimum(features[:, feature.HOUR_EXCESS] / (ODD_BEYOND * doubt), features[:, feature.HOUR_TAIL] / ODD_TAIL)
    found[:, ODD_HOUR] = np.minimum(odd, MAX_SUBTLE) * (
        (features[:, feature.HOUR_DAYS] >= KNOWN_HOUR_DAYS) & (beyond < 1)
    )
    found[~mature, NOISE:] = 0
    found[(outcomes["stage"] == LEARNING) | (outcomes["stage"] == UNJUDGED)] = 0
    return found


def novelty(features: Array) -> Array:
    """How far the series is past all that it has lately been, in daily ranges. Weather and people do not count."""
    gains = (weight * features[:, column(view, feature.SEEN)].clip(0, 1) for view, weight in _RECORD_WEIGHTS.items())
    return np.asarray(
        sum(gains) * ((features[:, feature.PEERS] < CALM_PEERS) & (features[:, feature.NEIGHBOURS] < CALM_NEIGHBOURS))
    )


def is_misfit(features: Array, tolerances: float = 1.0) -> Array:
    """It is outside its virtual sensor's band, by more than so many times half its width."""
    tolerance = features[..., feature.TOLERANCE]
    return np.asarray(
        (tolerance > 0) & (features[..., feature.UNEXPLAINED] > np.maximum(tolerances * tolerance, LEAST_MISFIT))
    )


def is_outside_band(features: Array) -> Array:
    """Its hour's. A value that the series has had before means something only once it lasts."""
    is_new = features[..., column(feature.VALUE, feature.RECORD)] > NEW_BEYOND
    is_news = is_new | (features[..., feature.EXCURSION] >= BRIEF_HOURS)
    return np.asarray((features[..., feature.HOUR_EXCESS] > OUTSIDE) & is_news)


def possible_kinds(features: Array) -> Array:
    """The kinds that a reading shows any sign of. With none, no model may call it a fault: it could not say why."""
    possible, of = np.empty((len(features), len(KINDS)), bool), partial(_measure, features)
    is_outside = is_outside_band(features)
    possible[:, SPIKE] = is_outside & (features[:, feature.EXCURSION] < LONGEST_SPIKE_HOURS)
    possible[:, OFFSET] = possible[:, DRIFT] = is_outside | is_misfit(features)
    possible[:, ODD_HOUR] = is_outside & (of(feature.VALUE, feature.RECORD) < ODD_BELOW)
    possible[:, NOISE] = (of(feature.ZIGZAG, feature.USUAL) > NOISY) & (of(feature.FLAT, feature.SIZE) == 0)
    possible[:, STUCK] = (of(feature.FLAT, feature.USUAL) > STILL) & (of(feature.FLAT, feature.SIZE) > STILL_DAYS)
    return possible


def _measure(features: Array, view: int, measure: int) -> Array:
    return features[:, column(view, measure)]
