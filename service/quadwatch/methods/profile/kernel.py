"""One row through a profile: judge it, then learn from it."""

import math

import numpy as np

from quadwatch.domain.arrays import Array
from quadwatch.methods.compiled import compiled, subroutine
from quadwatch.methods.profile import layout
from quadwatch.methods.profile.states import judge_state

SMOOTHING = 0.18  # like a mean of ten rows
LIMIT = 4.5  # standard deviations, for one row
SMOOTH_LIMIT = 4.0
RELATION_SLACK = 1.2  # a fitted relation holds less well later than a level does
WANDER = 8.0  # widens the limits of a signal whose variance is mostly slow: its past says little about its range
PEAK_SHARE, PEAK_MARGIN = 0.01, 1.1  # a limit also clears what this share of the rows exceed
LEAST_MEMORY = 4000  # rows
ODD_WEIGHT = 0.01  # of an anomalous row in learning, until anomalies have gone on so long that they are the new normal
LARGEST = 1e15  # its square must fit the covariance's 32 bits


@subroutine
def _predict(covariance: Array, offsets: Array, usable: Array, target: int) -> tuple[float, float, int, int]:
    """Regress a channel's offset from its mean on the best other channel, then on the best for what is left.

    Gives the implied offset, the variance that the first partner leaves, and the partners.
    """
    first, gain = -1, 0.1 * covariance[target, target]
    for other in range(len(offsets)):
        if usable[other] and other != target:
            explained = covariance[target, other] / covariance[other, other] * covariance[target, other]
            if explained > gain:
                first, gain = other, explained
    if first < 0:
        return 0.0, covariance[target, target], -1, -1
    left = abs(covariance[target, target] - gain)
    second, gain, rest = -1, 0.05 * left, 0.0
    for other in range(len(offsets)):
        if usable[other] and other != target and other != first:
            slope = covariance[first, other] / covariance[first, first]
            variance = covariance[other, other] - slope * covariance[first, other]
            shared = covariance[target, other] - slope * covariance[target, first]
            if variance > 0.05 * covariance[other, other] and shared / variance * shared > gain:
                second, gain = other, shared / variance * shared
                rest = shared / variance * (offsets[other] - slope * offsets[first])
    return covariance[target, first] / covariance[first, first] * offsets[first] + rest, left, first, second


@subroutine
def _lacks_partner(covariance: Array, row: Array, target: int) -> bool:
    """Without it, the others predict less well than the learned limits suppose."""
    for other in range(len(row)):
        if row[other] != row[other] and covariance[target, other]:
            slope = covariance[target, other] / covariance[other, other]
            if slope * covariance[target, other] > 0.1 * covariance[target, target]:
                return True
    return False


@subroutine
def _judge(channel: Array, signal: int, value: float, is_young: bool, floor: float) -> tuple[float, float]:
    """Smooth a signal. Gives its size as a multiple of its limits, and the limit of the smoothed signal."""
    smooth_square = channel[signal + layout.SMOOTH_SQUARE]
    slow_share = min(1.0, channel[signal + layout.SLOW_SQUARE] / smooth_square) if smooth_square > 0 else 0.0
    widening = (1 + WANDER * slow_share**3) * (RELATION_SLACK if signal == layout.RELATION else 1.0)
    limit = max(
        LIMIT * math.sqrt(channel[signal + layout.SQUARE]) * widening, PEAK_MARGIN * channel[signal + layout.PEAK]
    )
    smooth_limit = max(
        SMOOTH_LIMIT * math.sqrt(smooth_square) * widening, PEAK_MARGIN * channel[signal + layout.SMOOTH_PEAK]
    )
    limit, smooth_limit = max(limit, floor), max(smooth_limit, floor)
    most = math.inf if is_young else max(limit, 2 * smooth_limit)  # so that a spike does not linger
    channel[signal + layout.SMOOTH] += SMOOTHING * (min(max(value, -most), most) - channel[signal + layout.SMOOTH])
    if not smooth_limit:
        return 0.0, 0.0
    return max(abs(value) / limit, abs(channel[signal + layout.SMOOTH]) / smooth_limit), smooth_limit


@subroutine
def _peak(peak: float, size: float, rate: float) -> float:
    """A running high quantile."""
    if size <= peak:
        return peak * (1 - rate)
    return min(size, peak * (1 + min(1.0, rate / PEAK_SHARE))) if peak else size


@subroutine
def _learn(channel: Array, signal: int, value: float, rate: float, slow_rate: float) -> None:
    smooth = channel[signal + layout.SMOOTH]
    channel[signal + layout.SLOW] += slow_rate * (value - channel[signal + layout.SLOW])
    channel[signal + layout.SLOW_SQUARE] += rate * (
        channel[signal + layout.SLOW] ** 2 - channel[signal + layout.SLOW_SQUARE]
    )
    channel[signal + layout.SQUARE] += rate * (value**2 - channel[signal + layout.SQUARE])
    channel[signal + layout.SMOOTH_SQUARE] += rate * (smooth**2 - channel[signal + layout.SMOOTH_SQUARE])
    channel[signal + layout.PEAK] = _peak(channel[signal + layout.PEAK], abs(value), rate)
    channel[signal + layout.SMOOTH_PEAK] = _peak(channel[signal + layout.SMOOTH_PEAK], abs(smooth), rate)


@subroutine
def _clipped(value: float, square: float) -> float:
    """One wild reading must not widen a limit for weeks."""
    most = LIMIT * math.sqrt(square)
    return min(max(value, -most), most) if most else value


@subroutine
def _ends(width: int, slots: int) -> tuple[int, int, int, int, int]:
    """Of the arrays in a buffer, with the widest numbers first."""
    totals = 8 * layout.TOTAL_FIELDS
    channels = totals + 8 * width * layout.CHANNEL_FIELDS
    covariance = channels + 4 * width * width
    tallies = covariance + 4 * slots * layout.TALLY_FIELDS
    return totals, channels, covariance, tallies, tallies + slots * width


@compiled
def buffer_size(width: int, slots: int) -> int:
    return _ends(width, slots)[-1]


@compiled
def split(buffer: Array, width: int, slots: int) -> tuple[Array, Array, Array, Array, Array]:
    totals, channels, covariance, tallies, states = _ends(width, slots)
    return (
        buffer[totals:channels].view(np.float64).reshape(width, layout.CHANNEL_FIELDS),
        buffer[channels:covariance].view(np.float32).reshape(width, width),
        buffer[tallies:states].reshape(slots, width),
        buffer[covariance:tallies].view(np.float32).reshape(slots, layout.TALLY_FIELDS),
        buffer[:totals].view(np.float64),
    )


@compiled
def see(
    buffer: Array, slots: int, row: Array, warm_up: int
) -> tuple[tuple[float, float, float, int, int, int, float, float, int, float], float]:
    """Gives the fields of a Judgement, and the number of states."""
    channels, covariance, states, tallies, totals = split(buffer, len(row), slots)
    width, memory = len(row), max(warm_up, LEAST_MEMORY)
    offsets, residuals = np.zeros(width), np.zeros(width)
    young, usable = np.empty(width, np.bool_), np.empty(width, np.bool_)
    for index in range(width):
        channel, is_present = channels[index], row[index] == row[index]
        young[index] = channel[layout.AGE] < warm_up or channel[layout.COUNT] < warm_up / 4
        usable[index] = is_present and covariance[index, index] > 0 and channel[layout.COUNT] >= min(30, warm_up / 2)
        channel[layout.AGE] += 1
        if is_present:
            value = min(max(row[index], -LARGEST), LARGEST)
            if not channel[layout.COUNT]:
                channel[layout.MEAN] = value
            offsets[index] = value - channel[layout.MEAN]
    state, slot = judge_state(channels, states, tallies, totals, row, young, memory)

    level, relation, culprit, partners, expected, margin = 0.0, 0.0, -1, (-1, -1), 0.0, 0.0
    for index in range(width):
        if row[index] != row[index]:
            continue
        channel = channels[index]
        is_switch = channel[layout.DISTINCT] <= 2  # among switches, the state says all that there is to say
        score = _judge(channel, layout.LEVEL, offsets[index], young[index], 0.0)[0]
        if not (young[index] or is_switch):
            level = max(level, score)
        implied, left, first, second = _predict(covariance, offsets, usable, index)
        implied = _clipped(implied, covariance[index, index]) if young[index] else implied
        residuals[index] = offsets[index] - implied
        is_bereft = _lacks_partner(covariance, row, index)
        floor = LIMIT * RELATION_SLACK * math.sqrt(left) if is_bereft else 0.05 * math.sqrt(covariance[index, index])
        score, limit = _judge(channel, layout.RELATION, residuals[index], young[index], floor)
        if is_bereft:
            residuals[index], channel[layout.RELATION + layout.SMOOTH] = math.nan, 0.0
        if first < 0 or young[index] or young[first] or (second >= 0 and young[second]):
            continue
        if score > relation and not (is_switch and channels[first, layout.DISTINCT] <= 2):
            relation, culprit, partners = score, index, (first, second)
            expected, margin = channel[layout.MEAN] + implied, limit

    is_odd = max(level, relation) > 1
    totals[layout.ODD_RUN] = min(max(totals[layout.ODD_RUN] + (1.0 if is_odd else -0.1), 0.0), memory / 3)
    weight = ODD_WEIGHT if is_odd and totals[layout.ODD_RUN] < memory / 4 else 1.0
    for index in range(width):
        if not young[index]:
            offsets[index] = _clipped(offsets[index], covariance[index, index])
            residuals[index] = _clipped(residuals[index], channels[index, layout.RELATION + layout.SQUARE])
    for index in range(width):
        if row[index] != row[index]:
            continue
        channel = channels[index]
        channel[layout.COUNT] += 1
        for other in range(width):
            if row[other] == row[other]:
                rate = weight / memory
                if young[index] or young[other]:
                    rate = 1 / min(channel[layout.COUNT], channels[other, layout.COUNT] + (other > index))
                covariance[index, other] += rate * (offsets[index] * offsets[other] - covariance[index, other])
        rate, slow_rate = 1 / channel[layout.COUNT] if young[index] else weight / memory, weight / max(30, warm_up / 20)
        channel[layout.MEAN] += rate * offsets[index]
        _learn(channel, layout.LEVEL, offsets[index], rate, slow_rate)
        if residuals[index] == residuals[index]:
            # The first residuals come from a fit to a few rows, so the warm-up leans on its later ones.
            _learn(channel, layout.RELATION, residuals[index], min(1.0, 3 * rate) if young[index] else rate, slow_rate)
    worst = max(level, relation, state)
    return (level, relation, state, culprit, partners[0], partners[1], expected, margin, slot, worst), totals[
        layout.STATES
    ]
