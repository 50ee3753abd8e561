"""A count of one kind of event across the site, with the highest count that is usual."""

from math import exp

from msgspec import Struct

from quadwatch.detect.security.suspicion import Grade
from quadwatch.domain.times import DAY, HOUR, MINUTE

FADES_OVER = 10 * MINUTE
PEAK_FADES_OVER = 14 * DAY
ACCEPT_AFTER = DAY
FAINT_TIMES, ODD_TIMES = 1.5, 3.0  # the usual peak
URGENT_FROM = 32  # events in a minute; at this many and at each doubling, judging does not wait for the tick
MAX_SOURCES = 200


class Episode(Struct):
    """The events since the level last rose past its usual peak."""

    since: float = 0.0
    count: int = 0
    chance: float = 0.0  # the highest that the model has given, so that an attack keeps its name as it dies down
    sources: dict[str, int] = {}
    traits: dict[str, int] = {}  # the keys are fixed words

    def share(self, trait: str) -> float:
        return self.traits.get(trait, 0) / max(self.count, 1)

    def main_source(self) -> tuple[str, float]:
        """With its share."""
        source = max(self.sources, key=self.sources.__getitem__, default="")
        return source, self.sources.get(source, 0) / max(self.count, 1)


class Surge(Struct):
    level: float = 0.0  # about the number in the last ten minutes
    last: float = 0.0
    fresh: int = 0  # since the last tick
    peak: float = 0.0
    top: float = 0.0  # the highest level that is not yet learned
    episode: Episode | None = None
    alarm_since: float = 0.0
    alarm_last: float = 0.0
    has_paged: bool = False

    def add(self, now: float, source: str, **traits: bool) -> bool:
        """Answers whether to judge at once."""
        level = self.at(now)
        if self.episode is None or level < self.peak or now - self.last > FADES_OVER:
            self.episode = Episode(now)
        episode, self.level, self.last = self.episode, level + 1, now
        self.top, self.fresh = max(self.top, self.level), self.fresh + 1
        episode.count += 1
        if source in episode.sources or len(episode.sources) < MAX_SOURCES:
            episode.sources[source] = episode.sources.get(source, 0) + 1
        for trait, holds in traits.items():
            episode.traits[trait] = episode.traits.get(trait, 0) + holds
        return self.fresh >= URGENT_FROM and self.fresh.bit_count() == 1

    def at(self, now: float) -> float:
        return self.level * exp((self.last - now) / FADES_OVER)

    def grade(self, faint_from: float, odd_from: float) -> Grade | None:
        if not self.fresh or self.level < faint_from + FAINT_TIMES * self.peak:
            return None
        return Grade.ODD if self.level >= odd_from + ODD_TIMES * self.peak else Grade.FAINT

    def measures(self, now: float) -> tuple[float, ...]:
        """For the model: the level, how unusual it is, the pace, the minutes, the sources and the main one's share."""
        if self.episode is None or now - self.last > FADES_OVER:
            return (0.0,) * 6
        level, episode = self.at(now), self.episode
        minutes = (self.last - episode.since) / MINUTE
        pace = episode.count / (minutes + 0.05)
        return level, level / (self.peak + 1), pace, minutes, len(episode.sources), episode.main_source()[1]

    def note_alarm(self, now: float, pages: bool) -> None:
        self.alarm_since, self.alarm_last, self.has_paged = self.alarm_since or now, now, self.has_paged or pages

    def end_minute(self, is_learning: bool) -> None:
        self.fresh = 0
        if is_learning and not self.has_paged:
            self.peak = max(self.peak, self.top)

    def end_hour(self, now: float) -> None:
        """An oddity is usual once it is over, so a nightly one is told once. An attack is only if it lasts a day."""
        self.peak *= exp(-HOUR / PEAK_FADES_OVER)
        if now - self.last > FADES_OVER:
            self.episode = None
        is_accepted = bool(self.alarm_since) and self.alarm_last - self.alarm_since >= ACCEPT_AFTER
        if is_accepted or now - self.alarm_last >= HOUR:
            if is_accepted or not self.has_paged:
                self.peak = max(self.peak, self.top)
            self.top, self.alarm_since, self.has_paged = 0.0, 0.0, False

    def usual_text(self) -> str:
        return f"at most {self.peak:.0f} in ten minutes" if self.peak >= 1 else "none"
