"""Far more connections than the site ever has, with no new devices to account for them.

A building that comes back only restores the usual number. Its dead connections may linger for a while, so an
excess must last.
"""

from math import exp

from msgspec import Struct

from quadwatch.detect.security.surge import ACCEPT_AFTER
from quadwatch.detect.security.suspicion import Grade, Suspicion
from quadwatch.domain.kinds import Kind
from quadwatch.domain.times import DAY, HOUR, MINUTE

FAINT_FROM, ODD_FROM = 25, 100  # connections over the usual peak, to which the next are added
FAINT_SHARE, ODD_SHARE = 0.05, 0.25  # of that peak
FAINT_AFTER, ODD_AFTER = MINUTE, 3 * MINUTE
PEAK_FADES_OVER = 365 * DAY  # a building may be shut for the summer
GROSS_FROM = 100  # from one address that is new


class Idle(Struct):
    counted: float | None = None  # by the broker
    waiting: float = 0.0  # sockets that have not logged in
    peak: float = 0.0
    top: float = 0.0  # the highest count that is not yet learned
    excess: float = 0.0
    since: float = 0.0

    def measure(self, now: float, sessions: int, devices: int, new_topics: float, is_learning: bool) -> None:
        """`sessions` were seen to begin. Without the broker's count, any known device may have an older one."""
        count = max(sessions, self.counted or 0) + self.waiting
        usual = self.peak if self.counted is not None else max(self.peak, devices)
        is_faint = count - usual >= FAINT_FROM + FAINT_SHARE * usual
        is_accepted = is_faint and bool(self.since) and now - self.since >= ACCEPT_AFTER
        if is_learning or is_accepted or (is_faint and count - usual <= 2 * new_topics):
            self.peak, is_faint = max(self.peak, count), False
        if not is_faint:
            self.top = max(self.top, count)
        self.excess, self.since = (count - usual, self.since or now) if is_faint else (0.0, 0.0)

    def end_hour(self) -> None:
        self.peak, self.top = max(self.peak * exp(-HOUR / PEAK_FADES_OVER), self.top), 0.0

    def suspicion(self, now: float, from_one_stranger: int) -> Suspicion | None:
        if not self.since or now - self.since < FAINT_AFTER:
            return None
        grade, origin = Grade.FAINT, ""
        if self.excess >= ODD_FROM + ODD_SHARE * self.peak and now - self.since >= ODD_AFTER:
            grade = Grade.ODD
        if min(from_one_stranger, self.excess) >= GROSS_FROM:
            grade, origin = Grade.GROSS, f", {from_one_stranger} of them from one new address,"
        text = f"{self.excess:.0f} more connections than usual{origin} stay open with no new device speaking"
        advice = "where they come from, and how near the broker is to its limit on connections"
        usual = f"at most {self.peak:.0f} connections"
        return Suspicion(Kind.IDLE_CONNECTIONS, grade, text, usual, advice, self.since, self.excess, self.peak)
