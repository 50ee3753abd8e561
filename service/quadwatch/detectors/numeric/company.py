"""What a series' company is doing: the same attribute elsewhere in the building, and the rest of its zone.

Weather moves the first and people move the second, while a broken sensor moves alone.
"""

from math import exp
from typing import Any

from quadwatch.detectors.numeric import layout as at
from quadwatch.domain.times import HOUR
from quadwatch.methods.compiled import compiled

MEMORY = 0.5 * HOUR


@compiled
def add_company(bank: at.Table, groups: at.Table, readings: at.Table, outcomes: at.Table, company: at.Table) -> None:
    """Fill `company` with the others' mean shift and mean unrest, leaving out each series' own share."""
    for index in range(len(readings)):
        outcome, series = outcomes[index], bank[int(readings[index].series)]
        if outcome.stage != at.MATURE:
            continue
        time = max(readings[index].time, series.company_at)
        fade = exp((series.company_at - time) / MEMORY)
        weight, own = 1 - fade, series.own_weight * fade
        company[index, 0] = _others(
            groups[series.peer_group], time, weight, outcome.shift, own, series.own_shift * fade
        )
        company[index, 1] = _others(groups[series.zone], time, weight, outcome.unrest, own, series.own_unrest * fade)
        series.company_at, series.own_weight = time, own + weight
        series.own_shift = series.own_shift * fade + weight * outcome.shift
        series.own_unrest = series.own_unrest * fade + weight * outcome.unrest


@compiled
def _others(group: Any, time: float, weight: float, value: float, own_weight: float, own_total: float) -> float:
    if time > group.time:
        fade = exp((group.time - time) / MEMORY)
        group.time, group.weight, group.total = time, group.weight * fade, group.total * fade
    others = group.weight - own_weight
    mean = (group.total - own_total) / (others + 0.2) if others > 0.01 else 0.0
    group.weight += weight
    group.total += weight * value
    return float(mean)
