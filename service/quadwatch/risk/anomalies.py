"""Follows a series from the reading that is called a fault until it is seen to be well."""

from msgspec import Struct, field

from quadwatch.domain.kinds import Ending, Kind
from quadwatch.domain.times import DAY, HOUR, MINUTE

WEEK = 7 * DAY
SPIKE_ENDS = 20 * MINUTE  # what lasts longer is an offset
LINGERS = 30 * MINUTE  # after its end, an anomaly may go on without a new fault
ACCEPTED_AFTER = 12 * HOUR  # an anomaly that ends later, with the series still out, was learned and not mended
REPAIR_WITHIN = 90 * DAY
SAME_TIME, SAME_WEEKS, TIMES_AS_LONG, TIMES_AS_FAR = HOUR, 2, 1.5, 1.5  # of an episode that comes back each week
KEPT_EPISODES = 12


class Anomaly(Struct, array_like=True, gc=False):
    since: float
    low: float  # the band that was expected then
    high: float
    value: float  # the last that was out
    seen_at: float
    farthest: float = 0.0  # from the band
    integrated_excess: float = 0.0  # range-hours far outside the band, without a break
    ended_at: float = 0.0
    was_spike: bool = False
    echo: float = 0.0  # the zigzag that one bad reading has left, while that only fades
    unexplained: int = 0  # readings in a row that its virtual sensor did not expect

    def note(self, value: float, time: float, pull: float) -> None:
        self.integrated_excess = self.integrated_excess + pull * min(time - self.seen_at, HOUR) / HOUR if pull else 0.0
        self.value, self.seen_at, self.ended_at = value, time, 0.0
        self.farthest = max(self.farthest, self.outside(value))

    def hear_echo(self, zigzag: float, is_out: bool) -> bool:
        """The way back from one bad reading looks like noise for a while. Real noise soon grows again."""
        is_back = self.was_spike and self.seen_at == self.since and not self.ended_at
        self.echo = zigzag if not is_out and (is_back or zigzag < self.echo) else 0.0
        return self.echo > 0

    def outside(self, value: float) -> float:
        return max(value - self.high, self.low - value)

    def kind(self, called: Kind) -> Kind:
        """Only time tells a spike from an offset."""
        is_brief = self.seen_at - self.since < SPIKE_ENDS
        self.was_spike |= called is Kind.SPIKE
        if called is Kind.SPIKE or (called is Kind.OFFSET and self.was_spike):
            return Kind.SPIKE if is_brief else Kind.OFFSET
        return called

    def ending(self, value: float, time: float) -> Ending | None:
        """For a reading that is no longer called a fault. One that has not even moved has only become a habit."""
        if value == self.value and (self.outside(value) > 0 or not self.farthest):
            return None
        is_learned = time - self.since >= ACCEPTED_AFTER and self.outside(value) > self.farthest / 2 > 0
        return Ending.ACCEPTED if is_learned else Ending.RECOVERED


class Anomalies(Struct):
    """By a series' index in the numeric bank."""

    present: dict[int, Anomaly] = {}
    episodes: dict[int, list[tuple[float, float, float]]] = field(
        default_factory=dict, name="spells"
    )  # the start, length and farthest of past ones
    accepted: dict[int, Anomaly] = {}  # a return to its band is the repair

    def is_repair(self, index: int, anomaly: Anomaly) -> bool:
        old = self.accepted.get(index)
        is_recent = old and anomaly.since - old.ended_at < REPAIR_WITHIN
        return bool(old and is_recent and old.outside(anomaly.value) <= old.farthest / 4)

    def is_weekly(self, index: int, anomaly: Anomaly) -> bool:
        lasted = anomaly.seen_at - anomaly.since
        weeks = {
            round((anomaly.since - start) / WEEK)
            for start, length, farthest in self.episodes.get(index, ())
            if abs((anomaly.since - start + WEEK / 2) % WEEK - WEEK / 2) <= SAME_TIME
            and lasted <= TIMES_AS_LONG * length + SPIKE_ENDS
            and anomaly.farthest <= TIMES_AS_FAR * farthest
        }
        return len(weeks - {0}) >= SAME_WEEKS

    def end(self, index: int, ending: Ending, time: float) -> None:
        anomaly = self.present[index]
        anomaly.ended_at, anomaly.integrated_excess = time, 0.0
        if ending is Ending.ACCEPTED:
            self.accepted[index] = self.present.pop(index)

    def retire(self, index: int, time: float) -> None:
        """Once it has stayed away for long enough."""
        if time - (anomaly := self.present[index]).ended_at >= LINGERS:
            episode = anomaly.since, anomaly.ended_at - anomaly.since, self.present.pop(index).farthest
            self.episodes[index] = [*self.episodes.get(index, ()), episode][-KEPT_EPISODES:]

    def forget(self, index: int) -> None:
        for table in (self.present, self.episodes, self.accepted):
            table.pop(index, None)
