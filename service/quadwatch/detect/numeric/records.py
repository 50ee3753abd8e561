"""What the kernel is given for a reading, and what it answers beside the features."""

import numpy as np

LEARNING, YOUNG, MATURE, UNJUDGED = range(4)  # a series' stage
MEASURED, SET_POINT, HOUSEKEEPING = range(3)  # how it is judged: in full, for gross deviations only, or not at all

# `slot` is the calendar's, `joint` the zone's joint score, and `siblings` the number of the device's series.
# A reading with the slot BROKEN is kept, and teaches nothing. One that came before `unsure_until` may have queued.
BROKEN = -1.0
READING = np.dtype([(name, "<f8") for name in ("series", "time", "value", "slot", "joint", "siblings", "unsure_until")])
OUTCOME = np.dtype(
    [
        *((name, "<f8") for name in ("observed", "low", "high")),  # the value or its rate, and the expected band
        *((name, "<f4") for name in ("shift", "residual")),  # ranges from the hour's mean, and outside its band
        *((name, "<f4") for name in ("gap", "siblings")),  # the usual seconds between readings; as given
        *((name, "i1") for name in ("stage", "role", "is_rate", "keep")),  # `keep`: it belongs in the history
    ],
    align=True,
)
