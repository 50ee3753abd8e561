"""Bursts of refused logins: guessed passwords, or a device whose password is out of date."""

from msgspec import Struct, field

from quadwatch.detect.fading import Fading
from quadwatch.detect.security.surge import FAINT_TIMES, Surge
from quadwatch.detect.security.suspicion import Grade, Suspicion
from quadwatch.domain.kinds import Kind

FAINT_FROM, ODD_FROM = 8, 20  # in ten minutes
GROSS_FROM, GROSS_WITHIN = 30, 10.0  # and seconds: faster than devices retry
MOSTLY = 0.8
REGULAR_WITHIN = 0.15  # of the gap before


class Refusals(Struct):
    surge: Surge = field(default_factory=Surge)
    rush: Fading = field(default_factory=Fading)  # refusals, less the logins that were let in beside them
    top_rush: float = 0.0  # since the last tick
    gap: float = 0.0

    def refuse(self, now: float, source: int, is_familiar: bool) -> bool:
        gap, before = now - self.surge.last, self.gap
        self.gap, self.top_rush = gap, max(self.top_rush, self.rush.add(1, now, GROSS_WITHIN))
        return self.surge.add(now, str(source), familiar=is_familiar, regular=abs(gap - before) < REGULAR_WITHIN * gap)

    def admit(self, now: float, source: int) -> int:
        """How often this address was refused just before."""
        self.rush.add(-1, now, GROSS_WITHIN)
        episode = self.surge.episode
        return episode.sources.get(str(source), 0) if episode and source and self.surge.at(now) >= 1 else 0

    def suspicion(self) -> Suspicion | None:
        surge, episode = self.surge, self.surge.episode
        if episode is None or (grade := surge.grade(FAINT_FROM, ODD_FROM)) is None:
            return None
        source, share = episode.main_source()
        if self.top_rush >= GROSS_FROM + FAINT_TIMES * surge.peak / 10 and share >= MOSTLY:
            grade = Grade.GROSS
        if share < MOSTLY or source == "0":
            origin = "from several addresses"
        elif episode.share("familiar") >= MOSTLY:
            origin = "from an address that has logged in before"
        else:
            origin = "from an address that has not been seen to log in"
        text = f"{episode.count} logins refused {origin}"
        advice = "whose address that is, and whether a password was changed"
        return Suspicion(
            Kind.REFUSED_LOGINS, grade, text, surge.usual_text(), advice, episode.since, episode.count, surge.peak
        )
