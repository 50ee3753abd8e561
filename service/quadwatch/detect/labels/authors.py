"""What is remembered of those who send labels."""

from msgspec import Struct, field

from quadwatch.detect.fading import Fading
from quadwatch.domain.times import DAY, HOUR

RECORD_LENGTH = 60  # labels; older ones fade
KNOWN_LABELS, KNOWN_AGE = 5, DAY
PRIOR_LABELS = 3  # how many labels the reputation of newcomers counts for in a newcomer's own
USUAL_LIE_SHARE, LIAR_FROM = 0.1, 0.45
STRIKES_FADE_OVER = 6 * HOUR
PARDON = 0.25  # of a strike, for each label that passes


def credit(lie_share: float) -> float:
    """The weight of an author's examples: whole for a usual record, and next to nothing for a liar's."""
    return min(1.0, (0.5 - lie_share) / (0.5 - USUAL_LIE_SHARE)) ** 2


class Reputation(Struct, array_like=True, gc=False):
    """Of one author, or of all the newcomers to a room."""

    since: float = 0.0
    labels: float = 0.0
    contradictions: float = 0.0
    passes: Fading = field(default_factory=Fading)  # labels in the last hour, as is the next
    holds: Fading = field(default_factory=Fading)
    strikes: Fading = field(default_factory=Fading)

    def note(self, contradiction: float) -> None:
        kept = 1 - 1 / RECORD_LENGTH
        self.labels, self.contradictions = kept * self.labels + 1, kept * self.contradictions + contradiction

    def strike(self, score: float, now: float) -> float:
        """A blatant lie is a whole strike, and a label that only just failed hardly any."""
        return self.strikes.add(min(1.0, 2.5 * (score - 0.5)) if score > 0.5 else -PARDON, now, STRIKES_FADE_OVER)

    def lie_share(self, prior: float = USUAL_LIE_SHARE) -> float:
        return (self.contradictions + PRIOR_LABELS * prior) / (self.labels + PRIOR_LABELS)

    def is_known(self, now: float) -> bool:
        """A name costs nothing, so a voice of one's own takes time and labels that fit."""
        return self.labels - self.contradictions >= KNOWN_LABELS and now - self.since >= KNOWN_AGE
