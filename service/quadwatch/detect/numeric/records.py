"""What the kernel is given for a reading, and what it answers beside the features."""

import numpy as np

from quadwatch.domain.arrays import Array

LEARNING, YOUNG, MATURE, UNJUDGED = range(4)  # a series' stage
MEASURED, SET_POINT, HOUSEKEEPING = range(3)  # how it is judged: in full, for gross deviations only, or not at all
WORKING, IDLE, FAULTY = range(3)  # the state of its equipment. One that is not known counts as working
RELATED = ("peers", "neighbours", "joint", "misfit", "tolerance", "state")  # the history keeps these for the trainer
PEERS, NEIGHBOURS, JOINT, MISFIT, TOLERANCE, STATE = range(len(RELATED))

# `slot` is the calendar's, `joint` the zone's joint score, and `siblings` the number of the device's series.
# A reading with the slot BROKEN is kept, and teaches nothing. One that came before `unsure_until` may have queued.
BROKEN = -1.0
READING = np.dtype([(name, "<f8") for name in ("series", "time", "value", "slot", "joint", "siblings", "unsure_until")])
OUTCOME = np.dtype(
    [
        *((name, "<f8") for name in ("observed", "low", "high")),  # the value or its rate, and the expected band
        ("implied", "<f8"),  # by its virtual sensor, give or take `tolerance`, which is 0 if it has none
        *((name, "<f4") for name in ("tolerance", "unit")),  # `unit` is one range
        ("lead", "<i4"),  # the series that moves `implied` most
        *((name, "<f4") for name in ("shift", "residual")),  # ranges from the hour's mean, and outside its band
        *((name, "<f4") for name in ("gap", "siblings")),  # the usual seconds between readings; as given
        *((name, "i1") for name in ("stage", "role", "is_rate", "keep")),  # `keep`: it belongs in the history
        ("has_new_input", "i1"),  # an input is past its own record
        ("has_due_input", "i1"),  # an input is about to be sent again
        ("is_better", "i1"),  # the virtual sensor's band is usually the narrower
    ],
    align=True,
)


def better_band(outcomes: Array) -> tuple[Array, Array]:
    is_better, implied, tolerance = outcomes["is_better"] > 0, outcomes["implied"], outcomes["tolerance"]
    return np.where(is_better, implied - tolerance, outcomes["low"]), np.where(
        is_better, implied + tolerance, outcomes["high"]
    )
