"""Receive time that survives a jump of the machine's clock.

The pipeline's time cannot go back, and its detectors read a gap as silence and a standstill as a flood. So this
clock runs on the monotonic one. When the machine's is behind, it runs a little slow until they meet. When the
machine's is ahead, and stays so, it jumps too, and the gateway logs the gap as time that it did not watch.
"""

import logging
import time
from collections.abc import Callable

from quadwatch.domain.times import DAY, HOUR, MINUTE, duration

log = logging.getLogger(__name__)

TOLERANCE = 5.0  # a smaller step forward is just followed
SLOW_PACE = 0.9
BELIEVE_AFTER, BELIEVE_DAYS_AFTER = MINUTE, HOUR  # a jump forward cannot be undone


class Clock:
    def __init__(
        self,
        not_before: float,
        wall: Callable[[], float] = lambda: time.time(),
        steady: Callable[[], float] = time.monotonic,
    ) -> None:
        self._wall, self._steady = wall, steady
        self._reading = max(wall(), not_before), steady()
        self._ahead_since: float | None = None
        self._is_guess = not_before > wall() + TOLERANCE  # the machine started without the time
        self._told = False
        self.offset = 0.0  # how far the machine's clock is ahead

    def now(self) -> float:
        """From any thread."""
        then, steady_then = self._reading
        return then + SLOW_PACE * (self._steady() - steady_then)

    def follow(self) -> bool:
        """Compare with the machine's clock. Answers whether time has jumped forward."""
        (then, steady_then), wall, steady = self._reading, self._wall(), self._steady()
        elapsed = steady - steady_then
        self.offset = wall - (then + elapsed)
        if self.offset <= TOLERANCE:
            self._reading, self._ahead_since = (max(wall, then + SLOW_PACE * elapsed), steady), None
            if self.offset < -TOLERANCE and not self._told:
                log.warning(
                    "This machine's clock is %s behind the activity log. Scoring goes on, and the gateway's time "
                    "runs slow until they agree.",
                    duration(-self.offset),
                )
            self._told, self._is_guess = self.offset < -TOLERANCE, self._is_guess and self.offset < -TOLERANCE
            return False
        wait = 0.0 if self._is_guess else BELIEVE_AFTER if self.offset < DAY else BELIEVE_DAYS_AFTER
        if self._ahead_since is None:
            self._ahead_since = steady
            log.warning(
                "This machine's clock jumped %s ahead. The gateway follows in %s, unless it is set back.",
                *(duration(self.offset), duration(wait)),
            )
        jumps = steady - self._ahead_since >= wait
        self._reading = wall if jumps else then + elapsed, steady
        if jumps:
            self._ahead_since, self._is_guess = None, False
        return jumps
