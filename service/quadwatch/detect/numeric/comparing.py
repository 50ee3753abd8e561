"""Compares a series' views with its baseline. Every feature is free of the series' unit and scale."""

from math import exp, log2
from typing import Any

from quadwatch.detect.numeric import feature
from quadwatch.detect.numeric.baseline import middle_of
from quadwatch.detect.numeric.profile import KNOWN_HOUR_DAYS, band, spread_at
from quadwatch.detect.numeric.state import KEPT_DAYS, MOVE_BAND, VALUE_BAND
from quadwatch.domain.arrays import Array
from quadwatch.domain.times import HOUR, MINUTE
from quadwatch.methods.compiled import subroutine

TRIP_PAUSE = 2 * HOUR  # between two trips beyond the record
LEAST_STEPS = 4  # of the sensor, in a range
SCALE_OF_RECORD = 0.5  # a view's scale is at least this share of its record
# Floors, in ranges, for what a feature is divided by. They keep a very steady series from looking wild.
LEAST_NOISE, LEAST_SCALE, LEAST_BAND, LEAST_SPREAD, UNKNOWN_SPREAD = 0.02, 0.1, 0.05, 0.03, 0.5
RUN = 4 * HOUR  # novelty gained in small steps adds up over about this long


@subroutine
def unit_of(series: Any) -> float:
    """A lively day's range, but no less than a few of the sensor's own steps."""
    return float(max(series.swing, LEAST_STEPS * series.resolution, series.least_unit, 1e-20))


@subroutine
def measure_views(series: Any, views: Array, unit: float, elapsed: float, out: Array) -> None:
    fade = exp(-elapsed / RUN)
    for view in range(feature.VIEW_COUNT):
        x = views[view]
        one_sided = view >= feature.VOLATILITY
        side = 0 if one_sided or x - series.usual[view, 0] >= -x - series.usual[view, 1] else 1
        x *= 1 - 2 * side
        usual, record, middle = series.usual[view, side], series.record[view, side], middle_of(series, view, side)
        if view == feature.FLAT:
            scale, size = max(usual, 1.0), x / 24
        elif one_sided:
            scale, size = max(usual, SCALE_OF_RECORD * record, LEAST_NOISE * unit), x / unit
        elif view in (feature.VALUE, feature.LEVEL):
            scale, size = unit, (x - middle) / unit
        else:
            scale, size = (
                max(usual + series.usual[view, 1 - side], SCALE_OF_RECORD * record, LEAST_SCALE * unit),
                x / unit,
            )
        first = view * feature.MEASURE_COUNT
        out[first + feature.USUAL] = (x - usual) / scale
        out[first + feature.RECORD] = (x - record) / scale
        gain = (x - series.seen[view, side]) / scale
        series.gained[view] = fade * series.gained[view] + min(max(gain, 0.0), 1.0)
        out[first + feature.SEEN] = max(gain, series.gained[view]) if gain > 0 else gain
        out[first + feature.SIZE] = size
        out[first + feature.TAIL] = (x - middle) / (record - middle + LEAST_SCALE * scale)


@subroutine
def measure_rest(
    series: Any, step: float, unit: float, slot: float, profile: float, elapsed: float, out: Array
) -> None:
    value, (low, high) = series.value, band(series, VALUE_BAND, slot)
    top, bottom = series.usual[feature.VALUE, 0], -series.usual[feature.VALUE, 1]
    beyond = max(value - high, low - value)
    sign = 1.0 if value >= profile else -1.0
    spread = spread_at(series, slot) if series.hour_days[int(slot)] >= KNOWN_HOUR_DAYS else UNKNOWN_SPREAD * unit
    out[feature.HOUR_EXCESS] = beyond / unit
    out[feature.HOUR_TAIL] = beyond / (high - low + LEAST_BAND * unit)
    out[feature.RESIDUAL_Z] = abs(value - profile) / (spread + LEAST_SPREAD * unit)
    move, (least, most) = value - series.mean_2h, band(series, MOVE_BAND, slot)
    out[feature.MOVE_EXCESS] = max(move - most, least - move) / unit
    out[feature.MOVE_TAIL] = max(move - most, least - move) / (most - least + LEAST_BAND * unit)
    out[feature.HOUR_WIDTH] = (most - least) / unit
    out[feature.DAYS] = min(series.days, KEPT_DAYS)
    out[feature.RESOLUTION] = series.resolution / unit
    out[feature.STILL_SHARE] = series.still_share
    out[feature.POSITION] = min(top - value, value - bottom) / unit
    out[feature.OUTWARD] = sign * series.step / unit
    out[feature.SKEW] = sign * (top + bottom - 2 * series.mean_36h) / unit
    out[feature.JUMPINESS] = max(series.usual[feature.STEP, 0], series.usual[feature.STEP, 1]) / unit
    out[feature.STRAYS] = series.strays if series.time - series.held_last > TRIP_PAUSE else max(series.strays - 1, 0)
    out[feature.WILDNESS] = series.wildness
    out[feature.PACE] = log2(1 + series.gap / MINUTE)
    out[feature.GAP] = log2(1 + elapsed / (series.gap + 1))

    # A fault tends to arrive in one jump, where a room gets there by degrees.
    if beyond <= 0:
        series.excursion_start, series.entry_jump = series.time, 0.0
    else:
        series.entry_jump = max(series.entry_jump, sign * step / unit)
    out[feature.ENTRY_JUMP] = series.entry_jump
    out[feature.EXCURSION] = (series.time - series.excursion_start) / HOUR
