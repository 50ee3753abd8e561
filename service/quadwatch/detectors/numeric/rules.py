"""How the online detectors judge a reading's features by themselves."""

import numpy as np

from quadwatch.detectors.numeric import layout as at
from quadwatch.detectors.numeric.layout import column

KINDS = ("spike", "offset", "drift", "noise", "stuck", "odd_hour")
SPIKE, OFFSET, DRIFT, NOISE, STUCK, ODD_HOUR = range(len(KINDS))

YOUNG_BEYOND, MATURE_BEYOND = 3.0, 0.7  # daily ranges past the record that make a departure of 1
_RECORD_WEIGHTS = {at.VALUE: 1.0, at.SLOW_RESIDUAL: 0.5, at.LIFT: 0.25}


def is_mature(outcomes: at.Table) -> at.Table:
    """Whether all detectors apply. Young series and set points report only gross departures."""
    return np.asarray((outcomes["stage"] == at.MATURE) & (outcomes["role"] == at.MEASURED))


def departures(features: at.Table, outcomes: at.Table) -> at.Table:
    """A column for each kind. 1 is worth a review, and more than 2 a page."""
    found = np.zeros((len(features), len(KINDS)), np.float32)
    mature = is_mature(outcomes)
    doubt = 1 + 4 / np.maximum(features[:, at.DAYS], 1)  # few days show little of what is usual
    beyond = features[:, column(at.VALUE, at.RECORD)] / np.where(mature, MATURE_BEYOND * doubt, YOUNG_BEYOND)
    jumped, is_new = features[:, at.ENTRY_JUMP] > 0.5, features[:, at.EXCURSION] < 0.3
    found[:, SPIKE] = beyond * (jumped & is_new)
    found[:, OFFSET] = beyond * (jumped & ~is_new)
    found[:, DRIFT] = beyond * ~jumped
    is_loud = features[:, column(at.ZIGZAG, at.SIZE)] > 0.08
    found[:, NOISE] = np.minimum(features[:, column(at.ZIGZAG, at.RECORD)] / (2 * doubt), 2) * is_loud
    flat = np.minimum(
        features[:, column(at.FLAT, at.RECORD)] / (1.5 * doubt), 3 * features[:, column(at.FLAT, at.SIZE)]
    )
    found[:, STUCK] = np.minimum(flat, 2) * (features[:, at.RESOLUTION] < 0.2)
    odd = np.minimum(features[:, at.HOUR_EXCESS] / (0.4 * doubt), features[:, at.HOUR_TAIL] / 4)
    found[:, ODD_HOUR] = np.minimum(odd, 2) * ((features[:, at.HOUR_DAYS] >= 3) & (beyond < 1))
    found[~mature, NOISE:] = 0
    found[(outcomes["stage"] == at.LEARNING) | (outcomes["stage"] == at.UNJUDGED)] = 0
    return found


def new_ground(features: at.Table) -> at.Table:
    """How far the series is past all that it has lately been, in daily ranges. Weather and people do not count."""
    gains = (weight * features[:, column(view, at.SEEN)].clip(0, 1) for view, weight in _RECORD_WEIGHTS.items())
    return np.asarray(sum(gains) * ((features[:, at.PEERS] < 0.1) & (features[:, at.NEIGHBOURS] < 0.02)))


def possible_kinds(features: at.Table) -> at.Table:
    """The kinds that a reading shows any sign of. With none, no model may call it a fault: it could not say why."""
    possible = np.empty((len(features), len(KINDS)), bool)
    # A value that the series has had before means something only once it lasts.
    is_news = (features[:, column(at.VALUE, at.RECORD)] > 0.05) | (features[:, at.EXCURSION] >= 0.3)
    is_outside = (features[:, at.HOUR_EXCESS] > 0.1) & is_news
    possible[:, SPIKE] = is_outside & (features[:, at.EXCURSION] < 1)
    possible[:, OFFSET] = possible[:, DRIFT] = is_outside
    possible[:, ODD_HOUR] = is_outside & (features[:, column(at.VALUE, at.RECORD)] < 0.3)
    possible[:, NOISE] = (features[:, column(at.ZIGZAG, at.USUAL)] > 0.5) & (features[:, column(at.FLAT, at.SIZE)] == 0)
    possible[:, STUCK] = (features[:, column(at.FLAT, at.USUAL)] > 0.7) & (features[:, column(at.FLAT, at.SIZE)] > 0.1)
    return possible
