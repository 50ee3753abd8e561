"""The numeric kernel: what is usual for each series, and how far a reading is from that.

Theory of operation

Each series has one fixed-size record (`state.py`), which only this package may read. A reading goes through five
steps (`kernel.py`), compiled by numba:

1. A counter's total becomes its rise per hour (`counters.py`).
2. The reading updates ten views of the series, such as its value, its trend and its noise (`views.py`).
3. Each view is compared with its own extremes of the last fortnight (`baseline.py`), and the value with the band
   of this hour of the day (`profile.py`). That gives the features (`feature.py` lists them, `comparing.py` computes
   them). Sizes are in "ranges": one range is the difference between a lively day's highest and lowest reading.
4. The series learns from the reading, unless it is so far out that it may be a fault (`learning.py`).
5. Two more features say what similar series are doing (`peers.py`).

The kernel decides nothing. `rules.py` and the risk model judge the features. A series is "learning" at first, then
"young", when only gross deviations count, and "mature" after two days (`stages.py`).
"""
