"""What a series' peers are doing: the same attribute elsewhere in the building, and the rest of its zone.

Weather moves the first and people move the second, while a broken sensor moves alone. A series that is the only one
of its name in its building, as a substation's or an intake meter's is, has those of the other buildings for peers.
"""

from math import exp
from typing import Any

from quadwatch.detect.numeric.records import MATURE
from quadwatch.domain.arrays import Array
from quadwatch.domain.times import HOUR
from quadwatch.methods.compiled import compiled, subroutine

LEAST_WEIGHT, PRIOR_WEIGHT = 0.01, 0.2  # in series: the mean of very few is pulled toward 0
MEMORY = 0.5 * HOUR


@compiled
def add_peers(bank: Array, groups: Array, readings: Array, outcomes: Array, peers: Array) -> None:
    """Fill `peers` with the others' mean shift and mean residual, leaving out each series' own share."""
    for index in range(len(readings)):
        outcome, series = outcomes[index], bank[int(readings[index].series)]
        if outcome.stage != MATURE:
            continue
        time = max(readings[index].time, series.peers_at)
        fade = exp((series.peers_at - time) / MEMORY)
        weight, own = 1 - fade, series.own_weight * fade
        peers[index, 0] = _others(groups[series.peer_group], time, weight, outcome.shift, own, series.own_shift * fade)
        if series.site_group:
            further = _others(groups[series.site_group - 1], time, weight, outcome.shift, own, series.own_shift * fade)
            peers[index, 0] = further if groups[series.peer_group].members == 1 else peers[index, 0]
        peers[index, 1] = _others(groups[series.zone], time, weight, outcome.residual, own, series.own_unrest * fade)
        series.peers_at, series.own_weight = time, own + weight
        series.own_shift = series.own_shift * fade + weight * outcome.shift
        series.own_unrest = series.own_unrest * fade + weight * outcome.residual


@subroutine
def _others(group: Any, time: float, weight: float, value: float, own_weight: float, own_total: float) -> float:
    if time > group.time:
        fade = exp((group.time - time) / MEMORY)
        group.time, group.weight, group.total = time, group.weight * fade, group.total * fade
    others = group.weight - own_weight
    mean = (group.total - own_total) / (others + PRIOR_WEIGHT) if others > LEAST_WEIGHT else 0.0
    group.weight += weight
    group.total += weight * value
    return float(mean)
