"""Draws a chart. One layout serves SVG, for pages, and PNG, which e-mail clients show."""

import io
from collections.abc import Iterator
from datetime import datetime, timedelta
from html import escape
from math import ceil, floor, log10
from typing import Literal, NamedTuple

import numpy as np

from quadwatch.domain.arrays import Array
from quadwatch.domain.times import HOUR
from quadwatch.operations.reports.charts import Chart

WIDTH, HEIGHT = 640, 190
LEFT, RIGHT, TOP, BOTTOM = 58, WIDTH - 34, 8, HEIGHT - 22
FONT_SIZE, NARROWEST_MARK = 11, 3
MOST_VALUE_TICKS, MOST_TIME_TICKS = 5, 7
SHARPNESS = 2  # a PNG's pixels for each of the layout's
_TICK_HOURS = (1 / 60, 1 / 12, 0.25, 0.5, 1, 3, 6, 12, 24, 48, 96, 168, 336)
_READING, _BAND, _MARKED, _LIMIT, _GRID, _TEXT = "#1f66b8", "#d5e3f4", "#fbe1df", "#c92a30", "#e2e6ec", "#5a6676"

Point = tuple[float, float]


class _Shape(NamedTuple):
    points: list[Point]
    colour: str
    width: float = 0.0  # of a line; an area has none


class _Label(NamedTuple):
    at: Point
    text: str
    anchor: Literal["middle", "end"]


def as_svg(chart: Chart) -> str:
    parts = []
    for item in _layout(chart):
        if isinstance(item, _Label):
            x, y = item.at
            parts.append(f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{item.anchor}">{item.text}</text>')
            continue
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in item.points)
        line = f'<polyline points="{points}" fill="none" stroke="{item.colour}" stroke-width="{item.width}"/>'
        parts.append(line if item.width else f'<polygon points="{points}" fill="{item.colour}"/>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" role="img" '
        f'aria-label="{escape(chart.caption)}" font-family="sans-serif" font-size="{FONT_SIZE}" fill="{_TEXT}" '
        f'stroke-linejoin="round" stroke-linecap="round">{"".join(parts)}</svg>'
    )


def as_png(chart: Chart) -> bytes:
    """Twice the layout's size, for sharp screens. It holds only numbers and times, so show the caption beside it."""
    from PIL import Image, ImageDraw, ImageFont

    scale = 2 * SHARPNESS  # lines are smoothed by drawing large, and shrinking
    image = Image.new("RGB", (scale * WIDTH, scale * HEIGHT), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(scale * FONT_SIZE)
    for item in _layout(chart):
        if isinstance(item, _Label):
            at, anchor = (scale * item.at[0], scale * item.at[1]), "ms" if item.anchor == "middle" else "rs"
            draw.text(at, item.text, _TEXT, font, anchor)
        elif item.width:
            draw.line([(scale * x, scale * y) for x, y in item.points], item.colour, round(scale * item.width), "curve")
        else:
            draw.polygon([(scale * x, scale * y) for x, y in item.points], item.colour)
    image.reduce(2).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _layout(chart: Chart) -> Iterator[_Shape | _Label]:
    """From back to front."""
    shown = np.concatenate([chart.limits, *(part[key] for part in chart.stretches for key in ("value", "low", "high"))])
    ticks = _value_ticks(float(shown[np.isfinite(shown)].min()), float(shown[np.isfinite(shown)].max()))

    def place(times: Array | list[float], values: Array | list[float]) -> list[Point]:
        xs, ys = np.interp(times, chart.span, (LEFT, RIGHT)), np.interp(values, (ticks[0], ticks[-1]), (BOTTOM, TOP))
        return list(zip(xs.tolist(), ys.tolist(), strict=True))

    (start, _), (end, _) = place(list(chart.marked), ticks[:2])
    start, end = min(start, end - NARROWEST_MARK), end
    yield _Shape([(start, TOP), (end, TOP), (end, BOTTOM), (start, BOTTOM)], _MARKED)
    for part in chart.stretches:
        if len(banded := part[np.isfinite(part["low"]) & np.isfinite(part["high"])]) > 1:
            yield _Shape(place(banded["time"], banded["high"]) + place(banded["time"], banded["low"])[::-1], _BAND)
    for value in ticks:
        yield _Shape(line := place(list(chart.span), [value, value]), _GRID, 0.7)
        yield _Label((LEFT - 6, line[0][1] + 4), f"{value + 0.0:,.7g}", "end")
    for time, text in _time_ticks(chart):
        ((x, _),) = place([time], ticks[:1])
        yield _Shape([(x, BOTTOM), (x, BOTTOM + 4)], _TEXT, 0.7)
        yield _Label((x, HEIGHT - 5), text, "middle")
    for limit in chart.limits:
        yield _Shape(place(list(chart.span), [limit, limit]), _LIMIT, 1)
    for part in chart.stretches:
        line = place(part["time"], part["value"])
        yield _Shape(line if line[1:] else [line[0], (line[0][0] + 1, line[0][1])], _READING, 1.4)


def _value_ticks(low: float, high: float) -> list[float]:
    """Round numbers that enclose both."""
    spread = max(high - low, 1e-6 * max(abs(low), abs(high)), 1e-30) if high > low else abs(low) / 10 or 1.0
    size = 10.0 ** floor(log10(spread / MOST_VALUE_TICKS))
    step = next(size * factor for factor in (1, 2, 5, 10, 20) if size * factor * MOST_VALUE_TICKS >= spread)
    first, last = floor(low / step), ceil(high / step)
    return [number * step for number in range(first - (first == last), last + 1 + (first == last))]


def _time_ticks(chart: Chart) -> Iterator[tuple[float, str]]:
    start, end = chart.span
    hours = next((hours for hours in _TICK_HOURS if hours * HOUR * MOST_TIME_TICKS >= end - start), _TICK_HOURS[-1])
    moment = datetime.fromtimestamp(start, chart.tz).replace(hour=0, minute=0, second=0, microsecond=0)
    while (time := moment.timestamp()) <= end:
        if time >= start:
            yield time, f"{moment:%H:%M}" if moment.hour or moment.minute else f"{moment:%a} {moment.day} {moment:%b}"
        moment += timedelta(hours=hours)
