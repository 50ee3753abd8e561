"""When a piece of equipment ran, as one of its own points tells it."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from quadwatch.console.states import SWITCHED
from quadwatch.detect.rules.levels import level
from quadwatch.domain.meanings import Meaning, Series
from quadwatch.inventory.pieces import fits

# The best witness comes first. A pump's status says little of its chiller.
WITNESSES = (
    "running status fan",
    "running status no_part",
    "speed fan",
    "volume_flow_rate supply_air measured",
    "running command fan",
    "running command no_part",
    "running status",
    "running command",
)
RUNS_ABOVE = 0.1  # of the highest reading


def witness(meanings: Mapping[Series, Meaning]) -> Series | None:
    told = {series: meaning for series, meaning in meanings.items() if meaning.role != "set_point"}
    return next((series for words in WITNESSES for series, meaning in told.items() if fits(words, meaning)), None)


def spells(
    times: Sequence[float], values: Sequence[float | None], states: Sequence[str] | None, end: float
) -> list[tuple[float, float, bool]]:
    """Each one's start, its end and whether it ran. A reading holds until the next, and the last until `end`.

    >>> spells([0, 1, 2, 3], [0, 50, 60, 2], None, 5)
    [(0, 1, False), (1, 3, True), (3, 5, False)]
    """
    if states:
        levels = [SWITCHED.index(each) if each in SWITCHED else level(each, "running") for each in states]
        values = [None if at is None else levels[int(at)] for at in values]
    readings = [(time, value) for time, value in zip(times, values, strict=True) if value is not None]
    least = RUNS_ABOVE * max((0, *(value for _, value in readings)))
    starts = [(next(spell)[0], runs) for runs, spell in groupby(readings, lambda each: each[1] > least)]
    ends = [*(start for start, _ in starts[1:]), end]
    return [(start, max(start, stop), runs) for (start, runs), stop in zip(starts, ends, strict=False)]
