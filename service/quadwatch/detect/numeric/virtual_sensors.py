"""Predicts each point from the others of its piece of equipment, and from the weather.

Every few minutes a piece adds its points' latest readings to their fading covariance. A few times a day each point
then chooses the inputs that explain it best. A reading is held against their latest values, those of its own message
among them. Nothing is learned from an idle or faulty piece, or from a point that is far from what its inputs imply.
"""

from math import inf, nan, sqrt
from typing import Any

import numpy as np

from quadwatch.detect.numeric import feature
from quadwatch.detect.numeric.learning import ACCEPT_AFTER, HOLD_BEYOND
from quadwatch.detect.numeric.records import (
    HOUSEKEEPING,
    IDLE,
    LEARNING,
    MATURE,
    MEASURED,
    MISFIT,
    STATE,
    TOLERANCE,
    WORKING,
)
from quadwatch.domain.arrays import Array
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.methods.compiled import compiled, subroutine
from quadwatch.methods.regression import choose_inputs

PLACES, INPUTS = 32, 3
WEATHER = PLACES - 1  # the place of the site's outdoor temperature in every piece
SITE = 0  # this piece has no points. It names that series, and a series with no piece names it
SAMPLE_EVERY, FIT_EVERY, MEMORY, ERROR_MEMORY = 9 * MINUTE, 4 * HOUR, 14 * DAY, 5 * DAY
LEAST_SAMPLES, LEAST_ERRORS = 30, 24
LONGEST_SAMPLE = HOUR  # after a gap, a sample weighs no more than this
STALE_GAPS, STALE_AFTER = 3, HOUR  # a measurement older than both no longer counts
DUE_GAPS = 0.95  # points that are sent one by one, in rounds, are this old just before their turn
WEATHER_LOST = DAY  # then another outdoor temperature takes its place
LEAST_EXPLAINED = 0.5  # of a point's variance
SPREADS, LEAST_TOLERANCE = 3.0, 0.03  # the band is this many usual errors wide on each side, and these ranges more
FAR_MISFIT = 2.0  # tolerances, from which nothing is learned until it has lasted
KNOWN_GROUND = 0.05  # ranges past its record, up to which an input is doing what it has done before
LARGEST = 1e4  # ranges, which half precision can store
_BEYOND = feature.column(feature.VALUE, feature.RECORD)

SENSOR = np.dtype(
    [
        *((name, "<f8") for name in ("latest", "mean")),
        ("expires", "<f8"),  # when the latest reading is stale
        ("due", "<f8"),  # when the next is about to come
        ("far_since", "<f8"),
        ("piece", "<i4"),
        *((name, "<f4") for name in ("samples", "errors")),  # how many it has learned from
        ("square_error", "<f4"),
        *((name, "<f4") for name in ("hour_width", "usual_hour_width")),  # of the other model's band
        ("misfit", "<f4"),  # of the latest reading, or NaN
        ("weights", "<f4", (INPUTS,)),
        ("inputs", "i1", (INPUTS,)),  # places, each plus one
        *((name, "i1") for name in ("place", "is_weather", "is_new", "is_held")),
    ],
    align=True,
)
PIECE = np.dtype(
    [
        *((name, "<f8") for name in ("sampled_at", "fitted_at", "weather_mean")),
        *((name, "<f4") for name in ("weather_variance", "weather_samples")),
        # Its covariances lie in one pool. Each point has a row of `columns`, and the last column is the weather's.
        *((name, "<i4") for name in ("first_cell", "columns")),
        ("points", "<i4", (PLACES,)),  # series, each plus one
    ],
    align=True,
)


@compiled
def predict(
    sensors: Array,
    pieces: Array,
    covariances: Array,
    readings: Array,
    ends: Array,
    features: Array,
    outcomes: Array,
    related: Array,
) -> None:
    """Fills in what the inputs imply. `ends` has the place after each message's last reading."""
    start, site = 0, pieces[SITE]
    for end in ends:
        for at in range(start, end):
            if outcomes[at].keep:
                _note(sensors, site, int(readings[at].series), readings[at].time, features[at, _BEYOND], outcomes[at])
        for at in range(start, end):
            sensor, outcome = sensors[int(readings[at].series)], outcomes[at]
            if sensor.inputs[0] and outcome.stage == MATURE and outcome.role == MEASURED and related[at, STATE] != IDLE:
                piece = pieces[sensor.piece]
                variance = covariances[piece.first_cell + sensor.place * (piece.columns + 1)]
                _judge(sensors, piece, site, sensor, variance, readings[at].time, outcome)
            if outcome.tolerance:
                related[at, MISFIT] = min(max(sensor.misfit / outcome.unit, -LARGEST), LARGEST)
                related[at, TOLERANCE] = min(outcome.tolerance / outcome.unit, LARGEST)
        for at in range(start, end):
            number, time = sensors[int(readings[at].series)].piece, readings[at].time
            if number != SITE and time - pieces[number].sampled_at >= SAMPLE_EVERY and related[at, STATE] == WORKING:
                _learn(sensors, pieces[number], covariances, site, time)
        start = end


@subroutine
def _note(sensors: Array, site: Any, index: int, time: float, beyond: float, outcome: Any) -> None:
    sensor = sensors[index]
    sensor.misfit, sensor.expires = nan, 0.0
    if not outcome.gap or outcome.role == HOUSEKEEPING:  # a broken reading has no gap
        return
    if outcome.stage == LEARNING and outcome.role == MEASURED:
        sensor.samples = sensor.errors = 0.0
        sensor.inputs[0] = 0
        return
    is_measured = outcome.role == MEASURED
    sensor.latest = outcome.observed
    sensor.expires = time + max(STALE_GAPS * outcome.gap, STALE_AFTER) if is_measured else inf
    sensor.due = time + DUE_GAPS * outcome.gap if is_measured else inf
    sensor.is_new, sensor.is_held = is_measured and beyond > KNOWN_GROUND, is_measured and beyond > HOLD_BEYOND
    known = site.points[WEATHER]
    if sensor.is_weather and (not known or time - sensors[known - 1].expires > WEATHER_LOST):
        site.points[WEATHER] = index + 1


@subroutine
def _judge(sensors: Array, piece: Any, site: Any, sensor: Any, variance: float, time: float, outcome: Any) -> None:
    implied, lead, most, is_new = sensor.mean, 0, -1.0, False
    for step in range(INPUTS):
        place = sensor.inputs[step] - 1
        if place < 0:
            break
        index = site.points[place] if place == WEATHER else piece.points[place]
        other = sensors[index - 1]
        if not index or other.expires < time or (other.samples < LEAST_SAMPLES and place != WEATHER):
            return
        effect = sensor.weights[step] * (other.latest - (piece.weather_mean if place == WEATHER else other.mean))
        implied, is_new = implied + effect, is_new or (other.is_new and place != WEATHER)
        outcome.has_due_input |= other.due <= time
        if abs(effect) > most:
            lead, most = index - 1, abs(effect)
    tolerance = SPREADS * sqrt(sensor.square_error) + LEAST_TOLERANCE * outcome.unit
    sensor.misfit, sensor.hour_width = sensor.latest - implied, outcome.high - outcome.low
    if sensor.errors < LEAST_ERRORS:
        return
    is_far = abs(sensor.misfit) > FAR_MISFIT * tolerance
    sensor.far_since = (sensor.far_since or time) if is_far else 0.0
    sensor.is_held = is_far and time - sensor.far_since < ACCEPT_AFTER
    if sensor.square_error < (1 - LEAST_EXPLAINED) * variance:
        outcome.implied, outcome.tolerance, outcome.lead = implied, tolerance, lead
        outcome.has_new_input, outcome.is_better = is_new, 2 * tolerance < sensor.usual_hour_width


@subroutine
def _learn(sensors: Array, piece: Any, covariances: Array, site: Any, time: float) -> None:
    elapsed, piece.sampled_at = min(time - piece.sampled_at, LONGEST_SAMPLE), time
    offsets, rates, width = np.zeros(PLACES), np.zeros(PLACES), 0
    for place in range(WEATHER):
        if piece.points[place]:
            sensor, width = sensors[piece.points[place] - 1], place + 1
            if sensor.expires >= time and not sensor.is_held:
                sensor.samples += 1
                rates[place], offsets[place] = max(1 / sensor.samples, elapsed / MEMORY), sensor.latest - sensor.mean
                sensor.mean += rates[place] * offsets[place]
                _learn_error(sensor, elapsed)
    weather = sensors[site.points[WEATHER] - 1]
    if site.points[WEATHER] and weather.expires >= time and not weather.is_held:
        piece.weather_samples += 1
        rate, offset = max(1 / piece.weather_samples, elapsed / MEMORY), weather.latest - piece.weather_mean
        rates[WEATHER], offsets[WEATHER] = rate, offset
        piece.weather_mean += rate * offset
        piece.weather_variance = (1 - rate) * (piece.weather_variance + rate * offset**2)
    for place in range(width):
        if rates[place]:
            row = piece.first_cell + place * piece.columns
            for each in range(width + 1):
                other, cell = (each, row + each) if each < width else (WEATHER, row + piece.columns - 1)
                if rates[other]:
                    rate = max(rates[place], rates[other])
                    covariances[cell] = (1 - rate) * (covariances[cell] + rate * offsets[place] * offsets[other])
    if time - piece.fitted_at >= FIT_EVERY:
        piece.fitted_at = time
        _fit(sensors, piece, covariances, site, time, width)


@subroutine
def _learn_error(sensor: Any, elapsed: float) -> None:
    if sensor.misfit != sensor.misfit:
        return
    sensor.errors += 1
    square, rate = sensor.misfit**2, max(1 / sensor.errors, elapsed / ERROR_MEMORY)
    sensor.square_error += rate * (square - sensor.square_error)
    sensor.usual_hour_width += rate * (sensor.hour_width - sensor.usual_hour_width)
    sensor.misfit = nan


@subroutine
def _fit(sensors: Array, piece: Any, covariances: Array, site: Any, time: float, width: int) -> None:
    """The weather takes the place after the last point."""
    covariance, usable = np.zeros((width + 1, width + 1), np.float32), np.zeros(width + 1, np.bool_)
    for place in range(width):
        if piece.points[place]:
            sensor, row = sensors[piece.points[place] - 1], piece.first_cell + place * piece.columns
            usable[place] = sensor.samples >= LEAST_SAMPLES and sensor.expires >= time
            for other in range(width):
                covariance[place, other] = covariances[row + other]
            covariance[place, width] = covariance[width, place] = covariances[row + piece.columns - 1]
    covariance[width, width] = piece.weather_variance
    has_weather = piece.weather_samples >= LEAST_SAMPLES and sensors[site.points[WEATHER] - 1].expires >= time
    inputs, weights = np.zeros(INPUTS, np.int64), np.zeros(INPUTS)
    for place in range(width):
        if usable[place]:
            sensor = sensors[piece.points[place] - 1]
            usable[width] = has_weather and site.points[WEATHER] != piece.points[place]
            choose_inputs(covariance, usable, place, inputs, weights)
            for step in range(INPUTS):
                sensor.inputs[step] = (WEATHER if inputs[step] == width else inputs[step]) + 1
                sensor.weights[step] = weights[step]
