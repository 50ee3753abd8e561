"""A surge of messages and packets that cannot be read. Broken firmware fails in one way, and a fuzzer in many."""

from msgspec import Struct, field

from quadwatch.detect.security.surge import Surge
from quadwatch.detect.security.suspicion import Grade, Suspicion, quoted
from quadwatch.domain.kinds import Kind

FAINT_FROM, ODD_FROM, GROSS_FROM = 10, 30, 100  # in ten minutes
MANY_WAYS, LEAST_SHARE = 3, 0.05
MOSTLY = 0.8
MAX_NAMED = 5
BAD_PACKET = "bad_packet"
NOT_MALFORMED = ("unknown_alias", "decoder_error")  # a missed birth message, and our own fault


class Malformed(Struct):
    surge: Surge = field(default_factory=Surge)

    def see(self, now: float, topic: str, reason: str) -> bool:
        """A packet that the broker itself refused has no topic."""
        return reason not in NOT_MALFORMED and self.surge.add(now, topic, **{reason: True})

    def ways(self) -> list[str]:
        episode = self.surge.episode
        return [reason for reason in episode.traits if episode.share(reason) >= LEAST_SHARE] if episode else []

    def suspicion(self) -> Suspicion | None:
        surge, episode = self.surge, self.surge.episode
        if episode is None or (grade := surge.grade(FAINT_FROM, ODD_FROM)) is None:
            return None
        ways, (topic, share) = self.ways(), episode.main_source()
        if grade is Grade.ODD and len(ways) >= MANY_WAYS and surge.level >= GROSS_FROM:
            grade = Grade.GROSS
        where = f"on {quoted(topic)}" if topic else "at the broker"
        where = where if share >= MOSTLY else f"on several topics, most often {where}"
        text = f"{episode.count} malformed messages ({', '.join(ways).replace('_', ' ')}) {where}"
        advice = "the console's rejected messages, and whether firmware was changed"
        topics = tuple(sorted(filter(None, episode.sources), key=lambda each: -episode.sources[each])[:MAX_NAMED])
        figures = episode.since, episode.count, surge.peak
        return Suspicion(Kind.MALFORMED, grade, text, surge.usual_text(), advice, *figures, names=topics)
