"""How long a source of messages may stay quiet before that means something."""

from math import floor, inf, log2

from msgspec import Struct

from quadwatch.domain.times import DAY, HOUR, MINUTE

SHORTEST_LIMIT = 5 * MINUTE
BURST = 1.0  # messages closer than this are one report
STEPS_PER_DOUBLING = 4
MEMORY = 4000  # gaps
PAUSE_MEMORY = 30 * DAY
WEEK = 7 * DAY
MISSED_HOURS = 4  # of those in which it always speaks


class Rhythm(Struct, array_like=True, gc=False):
    since: float
    gaps: dict[int, int] = {}  # a histogram on a log scale
    count: int = 0
    pauses: tuple[tuple[float, float], ...] = ()  # the three longest recent gaps, and when they ended
    usual: float = inf  # the 99th percentile
    typical: float = inf  # the median
    limit: float = inf  # infinite while learning
    skipped: int = 0  # a bit for each hour of the day that it let pass this week, and 24 more for the week before
    week: int = 0

    def learn(self, gap: float, now: float) -> None:
        if gap < BURST:
            return
        step, gaps = floor(STEPS_PER_DOUBLING * log2(gap)), self.gaps
        gaps[step] = gaps.get(step, 0) + 1
        self.count += 1
        if gap > 1.5 * self.typical:
            recent = [pause for pause in self.pauses if now - pause[1] < PAUSE_MEMORY]
            self.pauses = tuple(sorted([*recent, (gap, now)], reverse=True)[:3])
        if self.count & 31 == 0 or gap > HOUR or gap > self.usual:
            self._review(now)
        if gap > HOUR:
            self.skipped |= _whole_hours(gap, now)

    def misses_its_hours(self, quiet: float, now: float) -> bool:
        """A light sensor that rests all night may still be missed by noon."""
        missed = _whole_hours(quiet, now) & ~(self.skipped | self.skipped >> 24)
        return self.week > 0 and missed.bit_count() >= MISSED_HOURS

    def sleeps(self) -> bool:
        """Whether it is off for hours most nights, and so probably for whole weekends."""
        return len(self.pauses) >= 2 and self.pauses[1][0] > 6 * HOUR

    def _review(self, now: float) -> None:
        if self.count > MEMORY:
            self.gaps = {step: count // 2 for step, count in self.gaps.items() if count > 1}
            self.count = sum(self.gaps.values())
        self.typical, self.usual = self._quantile(0.5), self._quantile(0.99)
        age = now - self.since
        if age // WEEK > self.week:
            self.week, self.skipped = int(age // WEEK), (self.skipped & 0xFFFFFF) << 24
        if self.usual > 20 * self.typical and self.usual > HOUR:  # it speaks only when something happens
            ready = age >= 14 * DAY and self.count >= 30
            limit = 3 * max(self.usual, self.pauses[0][0] if self.pauses else 0, DAY)
        else:
            ready = self.count >= 500 or (age >= 2 * DAY and self.count >= 40)
            recurring = [gap for gap, time in self.pauses if now - time < PAUSE_MEMORY][1:]  # once is a fault
            limit = max(4 * self.usual, 1.3 * max(recurring, default=0), SHORTEST_LIMIT)
        self.limit = limit if ready else inf

    def _quantile(self, share: float) -> float:
        left = share * self.count
        for step in sorted(self.gaps):
            left -= self.gaps[step]
            if left <= 0:
                return float(2 ** ((step + 1) / STEPS_PER_DOUBLING))
        return inf


def _whole_hours(gap: float, end: float) -> int:
    """A bit for each hour of the day that lies wholly within the gap."""
    last = int(end // HOUR)
    first = max(int((end - gap) // HOUR) + 1, last - 24)
    hours = (1 << max(last - first, 0)) - 1 << first % 24
    return (hours | hours >> 24) & 0xFFFFFF
