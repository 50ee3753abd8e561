"""A device that reports like clockwork starts to speak between its turns."""

from msgspec import Struct

from quadwatch.detect.contract import CHECK_SENDER, PerDevice, Results, report
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry
from quadwatch.domain.findings import Evidence
from quadwatch.domain.kinds import Kind
from quadwatch.domain.times import DAY, duration

BURST = 2.0  # messages closer than this are one report
TRUSTED_AFTER = 300.0  # turns kept, net of early ones
MOST_TRUST = 2 * TRUSTED_AFTER
COST_OF_EARLY = 30.0
EARLY_TO_REPORT = 6.0
ACCEPT_AFTER = DAY


class Beat(Struct, array_like=True, gc=False):
    period: float
    trust: float = 0.0
    early: float = 0.0  # a fading count
    off_since: float = 0.0


class Cadence(PerDevice[Beat]):
    name = "cadence"
    state_type = dict[int, Beat]

    def observe(self, entry: Entry, device: Device) -> Results:
        gap, first = entry.time - device.last_seen, entry.rows[0]
        is_backlog = first.timestamp < device.last_seen - BURST
        if gap < BURST or is_backlog or first.message != "data":
            return None
        beat = self.state.get(device.id)
        if beat is None:
            self.state[device.id] = Beat(gap)
        elif gap < 0.6 * beat.period:
            return self._early(entry, beat, gap)
        else:
            if gap < 1.2 * beat.period:
                beat.period += 0.05 * (gap - beat.period)
                beat.trust = beat.trust + 1 if beat.trust + 1 < MOST_TRUST else MOST_TRUST
            if beat.early:
                beat.early = max(0.0, beat.early - 0.1)
                beat.off_since = beat.off_since if beat.early else 0.0
            if beat.trust < 10:
                beat.period += 0.2 * (gap - beat.period)
        return None

    def _early(self, entry: Entry, beat: Beat, gap: float) -> Results:
        beat.early = min(beat.early + 1, 2 * EARLY_TO_REPORT)
        if beat.trust < TRUSTED_AFTER or (beat.off_since and entry.time - beat.off_since > ACCEPT_AFTER):
            beat.trust, beat.early, beat.off_since = max(0.0, min(beat.trust, TRUSTED_AFTER) - COST_OF_EARLY), 0.0, 0.0
            if not beat.trust:
                beat.period = gap
        elif beat.early >= EARLY_TO_REPORT:
            beat.off_since = beat.off_since or entry.time
            text = f"a message after {duration(gap)}, expected one every {duration(beat.period)}. {CHECK_SENDER}"
            evidence = Evidence(self.name, entry.device, None, round(gap, 1), round(0.6 * beat.period, 1))
            return report(self.site, entry, Kind.OFF_SCHEDULE, "medium", text, evidence)
        else:
            beat.trust = max(TRUSTED_AFTER if beat.early > 1.5 else 0.0, beat.trust - COST_OF_EARLY)
        return None
