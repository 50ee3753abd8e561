"""A device sends far more than it ever does.

The level is a count of messages that fades over a minute. It is compared with the highest level of earlier,
quiet windows, so a flood's own ramp does not raise the bar.
"""

from math import exp

from msgspec import Struct

from quadwatch.detect.contract import PerDevice, Results, report
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry, Event, Link
from quadwatch.domain.findings import Evidence
from quadwatch.domain.kinds import Kind
from quadwatch.domain.times import DAY, MINUTE

WINDOW = 2 * MINUTE
TIMES_PEAK, MARGIN = 5.0, 30.0
PEAK_FADES_OVER = 30 * DAY
ACCEPT_AFTER = DAY
BACKLOG_TIME = 5 * MINUTE  # after a reconnect the broker hands over its queue at once
FILLED_WITHIN = DAY
REPORT_EVERY = 5.0


class Rate(Struct, array_like=True, gc=False):
    window_start: float
    level: float = 0.0
    window_peak: float = 0.0
    peak: float = 0.0
    flooding_since: float = 0.0
    reported: float = 0.0
    backlog_until: float = 0.0
    backlog: int = 0  # the most messages that can still be waiting from the time away
    taken: float = 0.0  # the latest time that its readings have given
    gap_start: float = 0.0  # of a gap in those times, which a logger may fill after it has gone live again
    gap_end: float = 0.0

    def fill_gap(self, stamp: float) -> float:
        """The time that this reading covers. A gap can be filled only once, from either end."""
        early, late = stamp - self.gap_start, self.gap_end - stamp
        self.gap_start, self.gap_end = (stamp, self.gap_end) if early <= late else (self.gap_start, stamp)
        return min(early, late)


class Flood(PerDevice[Rate]):
    name = "flood"
    state_type = dict[int, Rate]

    def observe(self, entry: Entry, device: Device) -> Results:
        now = entry.time
        rate = self.state.get(device.id)
        if rate is None:
            rate = self.state[device.id] = Rate(now)
        if rate.backlog and now < rate.backlog_until:
            rate.backlog -= 1
            return None
        gap, stamp = now - device.last_seen, entry.rows[0].timestamp
        if rate.taken < stamp <= now:  # a logger's backlog comes at once, but was taken at its usual pace
            step = stamp - rate.taken
            if rate.taken and (step > rate.gap_end - rate.gap_start or now - rate.gap_end >= FILLED_WITHIN):
                rate.gap_start, rate.gap_end = rate.taken, stamp
            gap, rate.taken = step if step > gap else gap, stamp
        elif rate.gap_start < stamp < rate.gap_end:
            gap = max(gap, rate.fill_gap(stamp))
        level = rate.level = rate.level * exp(-gap / MINUTE) + 1
        if now - rate.window_start >= WINDOW:
            self._close_window(rate, now)
        if level > rate.window_peak:
            rate.window_peak = level
        if level > (peak := rate.peak) + MARGIN and level > TIMES_PEAK * peak > 0:
            return self._flooding(entry, device, rate)
        return None

    def apply(self, event: Event) -> None:
        if isinstance(event, Link) and event.up:
            for device in self.site.devices.values():
                if rate := self.state.get(device.id):
                    missed = (event.time - device.last_seen) / MINUTE * rate.peak
                    if missed > MARGIN / 3:
                        rate.backlog_until, rate.backlog = event.time + BACKLOG_TIME, round(2 * missed)

    def _close_window(self, rate: Rate, now: float) -> None:
        if rate.reported < rate.window_start - WINDOW:
            rate.flooding_since = 0.0
        if not rate.flooding_since or now - rate.flooding_since > ACCEPT_AFTER:
            faded = rate.peak * exp((rate.window_start - now) / PEAK_FADES_OVER)
            rate.peak = faded if faded > rate.window_peak else rate.window_peak
        rate.window_start, rate.window_peak = now, 0.0

    def _flooding(self, entry: Entry, device: Device, rate: Rate) -> Results:
        if entry.time - rate.reported < REPORT_EVERY or not device.is_ready(entry.time):
            return None
        rate.flooding_since = rate.flooding_since or entry.time
        rate.reported = entry.time
        text = f"about {rate.level:.0f} messages in the last minute, and until now at most {rate.peak:.0f}. "
        text += "Check whether it is stuck in a loop, or whether someone else sends in its name."
        evidence = Evidence(self.name, device.name, None, round(rate.level), 0, round(rate.peak, 1))
        return report(self.site, entry, Kind.FLOOD, "high" if rate.level > 2 * MARGIN else "medium", text, evidence)
