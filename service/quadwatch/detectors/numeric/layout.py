"""The arrays that the kernel reads and writes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Table = NDArray[Any]

# A view is one way of looking at a series. Each keeps its own extremes.
VIEWS = ("value", "step", "level", "trend", "lift", "residual", "slow_residual", "volatility", "zigzag", "flat")
VALUE, STEP, LEVEL, TREND, LIFT, RESIDUAL, SLOW_RESIDUAL, VOLATILITY, ZIGZAG, FLAT = range(len(VIEWS))
VIEW_COUNT = len(VIEWS)

# How far a view is beyond its usual daily extreme, its record and all it has ever been; its size; its tail.
MEASURES = ("usual", "record", "seen", "size", "tail")
USUAL, RECORD, SEEN, SIZE, TAIL = range(len(MEASURES))
MEASURE_COUNT = len(MEASURES)

_OTHERS = (
    "hour_excess", "hour_tail", "move_excess", "move_tail", "hour_width", "residual_z", "hour_days", "days",
    "resolution", "still_share", "position", "strays", "outward", "skew", "jumpiness", "wildness", "entry_jump",
    "excursion", "pace", "gap", "peers", "neighbours", "joint",
)  # fmt: skip
FEATURES = (*(f"{view}_{measure}" for view in VIEWS for measure in MEASURES), *_OTHERS)
(
    HOUR_EXCESS, HOUR_TAIL, MOVE_EXCESS, MOVE_TAIL, HOUR_WIDTH, RESIDUAL_Z, HOUR_DAYS, DAYS, RESOLUTION,
    STILL_SHARE, POSITION, STRAYS, OUTWARD, SKEW, JUMPINESS, WILDNESS, ENTRY_JUMP, EXCURSION, PACE, GAP, PEERS,
    NEIGHBOURS, JOINT,
) = range(VIEW_COUNT * MEASURE_COUNT, len(FEATURES))  # fmt: skip
FEATURE_COUNT = len(FEATURES)

VALUE_BAND, MOVE_BAND = range(2)
KEPT_DAYS = 14
LEARNING, YOUNG, MATURE, UNJUDGED = range(4)  # a series' stage; a young one reports only gross departures
MEASURED, SET_POINT, HOUSEKEEPING = range(3)  # a series' role

_SIDES = (VIEW_COUNT, 2)  # side 0 holds the highest, side 1 the negated lowest


def _fields(kind: str, names: str, shape: tuple[int, ...] = ()) -> list[tuple[str, str, tuple[int, ...]]]:
    return [(name, kind, shape) for name in names.split()]


SERIES = np.dtype(
    [
        *_fields(
            "<f8", "time raw value origin first born day_start held_time held_last kept_at excursion_start company_at"
        ),
        *_fields("<i4", "count days rises falls slot_count zone peer_group"),
        *_fields("<f4", "least_unit strays step gap resolution still_share swing wildness entry_jump"),
        *_fields("<f4", "mean_30m mean_2h mean_12h mean_24h residual slow_residual volatility zigzag"),
        *_fields("<f4", "flat_hours last_flat_hours slot_sum own_weight own_shift own_unrest"),
        *_fields("i1", "has_worked direction role stage slot last_hour"),
        *_fields("<f4", "gained", (VIEW_COUNT,)),
        *_fields("<f4", "today usual middle record seen", _SIDES),
        *_fields("<u2", "daily_reach", _SIDES),  # for this and the narrow fields below, see narrow.py
        *_fields("i1", "daily", (KEPT_DAYS, *_SIDES)),  # differences from the middle
        *_fields("<f4", "hour_mean", (72,)),  # by kind of day and hour
        *_fields("<u2", "hour_spread", (72,)),
        *_fields("<f4", "value_bands", (24, 2)),
        *_fields("<u2", "move_bands", (24, 2)),
        *_fields("<f4", "slot_band last_band", (2, 2)),
        *_fields("u1", "hour_days", (72,)),
    ],
    align=True,
)

# Fading sums over the series of a zone, or over those with one attribute name in a building.
GROUP = np.dtype(_fields("<f8", "time weight total members"))

READING = np.dtype(_fields("<f8", "series time value slot joint siblings"))

# What the kernel says of a reading, beside its features.
OUTCOME = np.dtype(
    [
        *_fields("<f8", "observed low high"),
        *_fields("<f4", "shift unrest gap siblings"),
        *_fields("i1", "stage role is_rate keep"),
    ],
    align=True,
)

# What is kept of a reading for charts and for training.
HISTORY = np.dtype(
    [
        ("series", "<u4"),
        *_fields("<f8", "time value"),
        *_fields("<f4", "slot low high"),
        *_fields("<f2", "peers neighbours joint"),
    ]
)


def column(view: int, measure: int) -> int:
    return view * MEASURE_COUNT + measure
