"""Finds the days of a recording that come from a wrong clock. One such time would move the pipeline's for good."""

from collections.abc import Mapping

from quadwatch.domain.times import DAY

GAP_DAYS, FAR_DAYS = 30, 366
GAP_DAYS_AHEAD = 2  # for a jump into the future, from where `run` could not go on
MANY = 100
YEAR_2000 = 10_957


def outlying_days(days: Mapping[int, int], now: float) -> set[int]:
    """Gaps cut the days into stretches. Beside the main one, those stay that are large, or sparse like it and near."""
    tomorrow = now // DAY + 1
    stretches: list[list[int]] = []
    for day in sorted(days):
        if not stretches or day - stretches[-1][-1] > (GAP_DAYS_AHEAD if day > tomorrow else GAP_DAYS):
            stretches.append([])
        stretches[-1].append(day)
    if len(stretches) < 2:
        return set()
    sizes = [sum(days[day] for day in stretch) for stretch in stretches]
    is_past = [YEAR_2000 <= stretch[0] <= tomorrow for stretch in stretches]
    places = range(len(stretches))
    main = max(
        places,
        key=lambda at: (stretches[at][0] >= YEAR_2000, sizes[at], is_past[at], -abs(stretches[at][0] - tomorrow)),
    )

    def stays(at: int) -> bool:
        gaps = (stretches[later][0] - stretches[later - 1][-1] for later in (at, at + 1) if 0 < later < len(stretches))
        is_sparse_too = sizes[at] * MANY > sizes[main] and min(gaps) <= FAR_DAYS
        return at == main or ((is_past[at] or not is_past[main]) and (sizes[at] >= MANY or is_sparse_too))

    return {day for at in places if not stays(at) for day in stretches[at]}
