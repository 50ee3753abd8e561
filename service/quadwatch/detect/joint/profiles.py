"""The default method: a profile of each panel, and the rules for when its score becomes a finding.

People and weather keep making mildly new combinations, so a broken relation must last, and must clearly pass the
worst that the panel has lately been through. A reading that is odd by itself is left to the numeric detectors.
Each episode is reported once, so it holds no incident open.
"""

from math import floor, log10

from msgspec import Struct, field

from quadwatch.detect.joint.judge import LASTING, WARM_UP, Judge, sources
from quadwatch.detect.joint.roster import Panel
from quadwatch.domain.arrays import Array
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.methods.profile import Judgement, Profile
from quadwatch.settings.detection import Sensitivity

RELATION_BARS: dict[Sensitivity, float] = {"low": 2.5, "normal": 1.7, "high": 1.25}
STATE_BARS: dict[Sensitivity, float] = {"low": 9.0, "normal": 6.0, "high": 2.0}
EPISODE_FROM = 0.5
LEAST_GAP = 1.5  # standard deviations of the reading: a tight relation may break by too little to matter
RECORD_MARGIN = 1.25
RECORD_DELAY = 12 * HOUR
RECORD_HALF_LIFE = 60 * DAY
MAX_STATES = 48


class WorstEpisode(Struct, array_like=True, gc=False):
    """The worst of a panel's earlier episodes. One counts only after a delay, or a fault could grow by steps unseen."""

    height: float = 0.0
    waiting: float = 0.0
    time: float = 0.0
    last_reported: float = 0.0

    def at(self, now: float) -> float:
        if now - self.time >= RECORD_DELAY:
            self.height = max(self.waiting, self.height * 0.5 ** ((now - self.time) / RECORD_HALF_LIFE))
            self.waiting, self.time = 0.0, now
        return self.height

    def add(self, height: float, was_reported: bool, now: float) -> None:
        """What was reported once is reported again, and only then taken as usual."""
        self.at(now)
        self.waiting = max(self.waiting, min(height, self.last_reported) if was_reported else height)
        self.last_reported = height if was_reported else self.last_reported


class Watch(Struct, array_like=True, gc=False):
    serials: tuple[int, ...]
    profile: Profile
    episode: tuple[float, ...] = ()  # the latest relation scores, while they are high
    since: float = 0.0
    height: float = 0.0  # the highest that this episode has kept up
    reported: bool = False
    record: WorstEpisode = field(default_factory=WorstEpisode)
    state: int = -1
    state_rows: int = 0  # in a row


class Watches(Struct):
    panels: dict[int, Watch] = {}


class Profiles(Judge[Watches]):
    learned_type = Watches

    def judge(self, panel: Panel, row: Array, now: float) -> float:
        watch = self.learned.panels.get(panel.id)
        if watch is None:
            watch = self.learned.panels[panel.id] = Watch(panel.serials, Profile.empty(len(row), MAX_STATES))
        elif watch.serials != panel.serials:
            watch.profile = watch.profile.rearranged(sources(watch.serials, panel.serials))
        watch.serials = panel.serials
        judgement = watch.profile.see(row, int(WARM_UP / panel.interval))
        if judgement.relation > EPISODE_FROM or watch.episode:
            self._follow_relation(panel, watch, judgement, row, now)
        if judgement.state or watch.state_rows:
            self._follow_state(panel, watch, judgement, now)
        return judgement.score

    def drop(self, panel: int) -> None:
        self.learned.panels.pop(panel, None)

    def describe(self, panel: Panel) -> str:
        watch = self.learned.panels.get(panel.id)
        return "ready" if watch and watch.profile.age() * panel.interval >= WARM_UP else "learning"

    def _follow_relation(self, panel: Panel, watch: Watch, judgement: Judgement, row: Array, now: float) -> None:
        if judgement.relation <= EPISODE_FROM:
            watch.record.add(watch.height, watch.reported, now)
            watch.episode, watch.height, watch.reported = (), 0.0, False
            return
        if not watch.episode:
            watch.since = now
        needed = max(2, round(LASTING / panel.interval))
        watch.episode = (*watch.episode[1 - needed :], judgement.relation)
        if len(watch.episode) < needed or judgement.level > 1:
            return
        watch.height = max(watch.height, min(watch.episode))
        bar = max(RELATION_BARS[self.site.settings.sensitivity], RECORD_MARGIN * watch.record.at(now))
        if watch.reported or min(watch.episode) <= bar:
            return
        channels = [index for index in (judgement.channel, judgement.partner, judgement.second_partner) if index >= 0]
        gap, spread = abs(row[judgement.channel] - judgement.expected), watch.profile.spread(judgement.channel)
        if gap > max(judgement.margin, LEAST_GAP * spread) and self.is_vouched_for(panel, channels, watch.since):
            watch.reported = True
            self._report_relation(panel, channels, judgement, watch.since)

    def _report_relation(self, panel: Panel, channels: list[int], judgement: Judgement, since: float) -> None:
        if panel.slots[channels[0]] in self.roster.words:
            self.report(panel, channels, "relation", "each is usual alone, but not together", since)
            return
        digits = max(0, 1 - floor(log10(judgement.margin)))
        low, high = (round(judgement.expected + side * judgement.margin, digits) for side in (-1, 1))
        why = f"each is usual alone, but together they imply {panel.attributes[channels[0]]} {low:.12g} to {high:.12g}"
        self.report(panel, channels, "relation", why, since, (low, high))

    def _follow_state(self, panel: Panel, watch: Watch, judgement: Judgement, now: float) -> None:
        # The score counts rows between new states, and a longer interval has fewer rows to a week.
        is_odd = judgement.state * max(1.0, panel.interval / (5 * MINUTE)) > STATE_BARS[self.site.settings.sensitivity]
        watch.state_rows = (watch.state_rows if judgement.slot == watch.state else 0) + 1 if is_odd else 0
        watch.state, needed = judgement.slot, max(2, round(LASTING / panel.interval))
        if watch.state_rows >= needed and watch.profile.visits(watch.state) < watch.state_rows + needed:
            channels, since = watch.profile.clash(watch.state), now - watch.state_rows * panel.interval
            if len(channels) > 1 and self.is_vouched_for(panel, channels, since):
                self.report(panel, channels, "state", "each is usual alone, but they were never seen together", since)
                watch.state_rows = 0
