"""How the online detectors score a reading by themselves: before there is a model, and for young series.

A departure of 1 is worth a review, and one of 3 a page.
"""

import numpy as np

from quadwatch.detectors.numeric import layout as at

KINDS = ("spike", "offset", "drift", "noise", "stuck", "odd_hour")
SPIKE, OFFSET, DRIFT, NOISE, STUCK, ODD_HOUR = range(len(KINDS))


def column(view: int, measure: int) -> int:
    return view * at.MEASURE_COUNT + measure


def departures(features: at.Table, outcomes: at.Table) -> at.Table:
    """A column for each kind."""
    found = np.zeros((len(features), len(KINDS)), np.float32)
    is_mature = (outcomes["stage"] == at.MATURE) & (outcomes["role"] == at.MEASURED)
    doubt = 1 + 4 / np.maximum(features[:, at.DAYS], 1)  # few days show little of what is usual
    beyond = features[:, column(at.VALUE, at.RECORD)] / np.where(is_mature, 0.7 * doubt, 3.0)
    jumped = features[:, at.ENTRY_JUMP] > 0.5
    found[:, SPIKE] = beyond * (features[:, at.EXCURSION] < 0.3)
    found[:, OFFSET] = 0.999 * beyond * jumped
    found[:, DRIFT] = 0.998 * beyond
    found[:, NOISE] = (
        features[:, column(at.ZIGZAG, at.RECORD)] / (2 * doubt) * (features[:, column(at.ZIGZAG, at.SIZE)] > 0.08)
    )
    is_lively = (features[:, at.STILL_SHARE] < 0.8) & (features[:, at.RESOLUTION] < 0.2)
    found[:, STUCK] = (
        np.minimum(features[:, column(at.FLAT, at.RECORD)] / doubt, 4 * features[:, column(at.FLAT, at.SIZE)]).clip(
            max=2
        )
        * is_lively
    )
    found[:, ODD_HOUR] = np.minimum(features[:, at.HOUR_EXCESS] / (0.4 * doubt), features[:, at.HOUR_TAIL] / 4).clip(
        max=0.997 * beyond.clip(min=2)
    )
    found[:, ODD_HOUR] *= features[:, at.HOUR_DAYS] >= 3
    found[~is_mature, NOISE:] = 0
    found[(outcomes["stage"] == at.LEARNING) | (outcomes["stage"] == at.UNJUDGED)] = 0
    return found


def possible_kinds(features: at.Table) -> at.Table:
    possible = np.ones((len(features), len(KINDS)), bool)
    possible[:, STUCK] = features[:, column(at.FLAT, at.USUAL)] > 0.5
    possible[:, NOISE] = (
        np.maximum(features[:, column(at.ZIGZAG, at.USUAL)], features[:, column(at.VOLATILITY, at.USUAL)]) > 0.2
    )
    possible[:, SPIKE] = features[:, at.EXCURSION] < 1
    possible[:, ODD_HOUR] = features[:, at.HOUR_EXCESS] > 0
    return possible
