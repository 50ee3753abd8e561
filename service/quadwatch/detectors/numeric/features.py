"""Compares a series' views with its baseline. Every feature is free of the series' unit and scale."""

from math import exp, log2
from typing import Any

from quadwatch.detectors.numeric import layout as at
from quadwatch.detectors.numeric.baseline import middle_of
from quadwatch.detectors.numeric.profile import band, spread_at
from quadwatch.domain.times import HOUR
from quadwatch.methods.compiled import compiled

RUN = 4 * HOUR  # new ground gained in small steps adds up over about this long


@compiled
def unit_of(series: Any) -> float:
    """A lively day's range, but no less than a few of the sensor's own steps."""
    return float(max(series.swing, 4 * series.resolution, series.least_unit, 1e-20))


@compiled
def measure_views(series: Any, views: at.Table, unit: float, elapsed: float, out: at.Table) -> None:
    fade = exp(-elapsed / RUN)
    for view in range(at.VIEW_COUNT):
        x = views[view]
        one_sided = view >= at.VOLATILITY
        side = 0 if one_sided or x - series.usual[view, 0] >= -x - series.usual[view, 1] else 1
        x *= 1 - 2 * side
        usual, record, middle = series.usual[view, side], series.record[view, side], middle_of(series, view, side)
        if view == at.FLAT:
            scale, size = max(usual, 1.0), x / 24
        elif one_sided:
            scale, size = max(usual, 0.5 * record, 0.02 * unit), x / unit
        elif view in (at.VALUE, at.LEVEL):
            scale, size = unit, (x - middle) / unit
        else:
            scale, size = max(usual + series.usual[view, 1 - side], 0.5 * record, 0.1 * unit), x / unit
        first = view * at.MEASURE_COUNT
        out[first + at.USUAL] = (x - usual) / scale
        out[first + at.RECORD] = (x - record) / scale
        gain = (x - series.seen[view, side]) / scale
        series.gained[view] = fade * series.gained[view] + min(max(gain, 0.0), 1.0)
        out[first + at.SEEN] = max(gain, series.gained[view]) if gain > 0 else gain
        out[first + at.SIZE] = size
        out[first + at.TAIL] = (x - middle) / (record - middle + 0.1 * scale)


@compiled
def measure_rest(
    series: Any, step: float, unit: float, slot: float, profile: float, elapsed: float, out: at.Table
) -> None:
    value, (low, high) = series.value, band(series, at.VALUE_BAND, slot)
    top, bottom = series.usual[at.VALUE, 0], -series.usual[at.VALUE, 1]
    beyond = max(value - high, low - value)
    sign = 1.0 if value >= profile else -1.0
    spread = spread_at(series, slot) if series.hour_days[int(slot)] >= 3 else 0.5 * unit
    out[at.HOUR_EXCESS] = beyond / unit
    out[at.HOUR_TAIL] = beyond / (high - low + 0.05 * unit)
    out[at.RESIDUAL_Z] = abs(value - profile) / (spread + 0.03 * unit)
    move, (least, most) = value - series.mean_2h, band(series, at.MOVE_BAND, slot)
    out[at.MOVE_EXCESS] = max(move - most, least - move) / unit
    out[at.MOVE_TAIL] = max(move - most, least - move) / (most - least + 0.05 * unit)
    out[at.HOUR_WIDTH] = (most - least) / unit
    out[at.DAYS] = min(series.days, at.KEPT_DAYS)
    out[at.RESOLUTION] = series.resolution / unit
    out[at.STILL_SHARE] = series.still_share
    out[at.POSITION] = min(top - value, value - bottom) / unit
    out[at.OUTWARD] = sign * series.step / unit
    out[at.SKEW] = sign * (top + bottom - 2 * series.mean_24h) / unit
    out[at.JUMPINESS] = max(series.usual[at.STEP, 0], series.usual[at.STEP, 1]) / unit
    out[at.STRAYS] = series.strays if series.time - series.held_last > 2 * HOUR else max(series.strays - 1, 0)
    out[at.WILDNESS] = series.wildness
    out[at.PACE] = log2(1 + series.gap / 60)
    out[at.GAP] = log2(1 + elapsed / (series.gap + 1))

    # A fault tends to arrive in one jump, where a room gets there by degrees.
    if beyond <= 0:
        series.excursion_start, series.entry_jump = series.time, 0.0
    else:
        series.entry_jump = max(series.entry_jump, sign * step / unit)
    out[at.ENTRY_JUMP] = series.entry_jump
    out[at.EXCURSION] = (series.time - series.excursion_start) / HOUR
