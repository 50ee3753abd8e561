"""The table of what is kept for each series. It is private to this package.

Values are in the series' own unit, less its `origin`. A checkpoint is loaded by field name, so a field may be added.
"""

import numpy as np

from quadwatch.detect.numeric.feature import VIEW_COUNT

VALUE_BAND, MOVE_BAND = range(2)
KEPT_DAYS = 14
SLOTS = 72  # the hours of a workday, a weekend day and a holiday
_SIDES = (VIEW_COUNT, 2)  # side 0 holds the highest, and side 1 the negated lowest

FIELDS = (  # name, type, shape, meaning. narrow.py explains the types u2 and i1 for values.
    ("time", "<f8", (), "when the last reading was taken"),
    ("raw", "<f8", (), "the last reading, as it came"),
    ("value", "<f8", (), "the last reading, or a counter's rise per hour"),
    ("origin", "<f8", (), "the first value"),
    ("first", "<f8", (), "when the first reading was taken"),
    ("born", "<f8", (), "when learning last began"),
    ("day_start", "<f8", (), "when the series' present day began"),
    ("held_time", "<f8", (), "seconds for which readings have been too far out to learn"),
    ("held_last", "<f8", (), "when the last such reading came"),
    ("before_reset", "<f8", (), "a counter's total before it fell to near 0, in case that was a blip"),
    ("moved_at", "<f8", (), "when the reading last changed"),
    ("excursion_start", "<f8", (), "when the value was last inside its band"),
    ("peers_at", "<f8", (), "when the series last added to its groups' sums"),
    ("count", "<i4", (), "readings since learning began"),
    ("days", "<i4", (), "whole days since then"),
    ("rises", "<i4", (), "readings above the one before"),
    ("falls", "<i4", (), "readings below it: 1 for a counter's restart, and DIP for any other"),
    ("slot_count", "<i4", (), "readings learned in the present hour"),
    ("zone", "<i4", (), "the group of its zone"),
    ("peer_group", "<i4", (), "the group of its attribute in its building"),
    ("site_group", "<i4", (), "the group of its attribute on the whole site, plus one; 0 until it has joined"),
    ("least_unit", "<f4", (), "a floor for the range while the series is young"),
    ("strays", "<f4", (), "a fading count of trips far beyond the record"),
    ("step", "<f4", (), "the last change"),
    ("gap", "<f4", (), "the usual seconds between readings"),
    ("resolution", "<f4", (), "the smallest change seen"),
    ("still_share", "<f4", (), "the share of readings that equal the one before"),
    ("swing", "<f4", (), "a lively day's range"),
    ("wildness", "<f4", (), "a fading sum of the time outside the band, in range-days"),
    ("entry_jump", "<f4", (), "the largest step since the value left its band, in ranges"),
    *((f"mean_{span}", "<f4", (), f"a mean with a memory of {span}") for span in ("30m", "2h", "12h", "36h")),
    *((view, "<f4", (), "the view of this name") for view in ("residual", "slow_residual", "volatility", "zigzag")),
    ("flat_hours", "<f4", (), "hours without a change"),
    ("last_flat_hours", "<f4", (), "the same, for the episode that ended last"),
    ("slot_sum", "<f4", (), "the sum of the present hour's values"),
    *((f"own_{part}", "<f4", (), "its own share of its groups' sums") for part in ("weight", "shift", "unrest")),
    ("has_worked", "i1", (), "whether it has seen a workday's hours"),
    ("is_counter", "i1", (), "whether it only climbs"),
    ("never_counts", "i1", (), "whether what it measures rules that out"),
    ("is_unsure", "i1", (), "whether the time of the last reading is in doubt"),
    ("role", "i1", (), "measured, a set point, or housekeeping"),
    ("stage", "i1", (), "learning, young or mature"),
    ("slot", "i1", (), "the present hour's slot"),
    ("last_hour", "i1", (), "the hour of the day that ended last"),
    ("gained", "<f4", (VIEW_COUNT,), "novelty gained in the last hours, in scales"),
    ("today", "<f4", _SIDES, "the present day's extremes"),
    ("usual", "<f4", _SIDES, "a rather lively day's extremes"),
    ("middle", "<f4", _SIDES, "a rather quiet day's extremes"),
    ("record", "<f4", _SIDES, "the extremes that were learned"),
    ("seen", "<f4", _SIDES, "the extremes that came, learned or not"),
    ("daily_reach", "<u2", _SIDES, "the largest distance of a kept day's extreme from `middle`"),
    ("daily", "i1", (KEPT_DAYS, *_SIDES), "each kept day's extreme, less `middle`"),
    ("hour_mean", "<f4", (SLOTS,), "each slot's mean"),
    ("hour_spread", "<u2", (SLOTS,), "how far the value usually gets from that mean"),
    ("value_bands", "<f4", (24, 2), "each hour's band of the value"),
    ("move_bands", "<u2", (24, 2), "each hour's band of the value less `mean_2h`"),
    ("slot_band", "<f4", (2, 2), "the extremes of both in the present hour"),
    ("last_band", "<f4", (2, 2), "the bands of `last_hour`, before that hour widened them"),
    ("hour_days", "u1", (SLOTS,), "the days that each slot has seen"),
)
SERIES = np.dtype([field[:3] for field in FIELDS], align=True)

# Fading sums over the series of a zone, or over those with one attribute name in a building.
GROUP = np.dtype([(name, "<f8") for name in ("time", "weight", "total", "members")])
