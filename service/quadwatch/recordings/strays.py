"""Finds the days of a recording that come from a wrong clock. One such time would move the pipeline's for good."""

from collections.abc import Mapping

from quadwatch.domain.times import DAY

FAR_DAYS = 366
FAR_DAYS_AHEAD = 2  # for a jump into the future, where `run` could not go on
MANY = 100
YEAR_2000 = 10_957


def stray_days(days: Mapping[int, int], now: float) -> set[int]:
    """Long gaps cut the days into stretches. The main one stays, and so does any other with many messages."""
    tomorrow = now // DAY + 1
    stretches: list[list[int]] = []
    for day in sorted(days):
        if not stretches or day - stretches[-1][-1] > (FAR_DAYS_AHEAD if day > tomorrow else FAR_DAYS):
            stretches.append([])
        stretches[-1].append(day)

    def merit(stretch: list[int]) -> tuple[bool, int, float]:
        return YEAR_2000 <= stretch[0] <= tomorrow, sum(days[day] for day in stretch), -abs(stretch[0] - tomorrow)

    main = max(stretches, key=merit, default=[])
    if main and main[0] > tomorrow:  # a simulated future
        return {day for day in days if not main[0] - FAR_DAYS <= day <= main[-1] + FAR_DAYS}
    return {day for other in stretches if other is not main and merit(other)[:2] < (True, MANY) for day in other}
