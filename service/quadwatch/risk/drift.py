"""Decides when the risk model should be trained."""

from typing import TYPE_CHECKING

from msgspec import Struct

from quadwatch.domain.models import ASK_EVERY, RISK_JOB, TrainingRequest
from quadwatch.domain.parts import Part
from quadwatch.domain.times import DAY, HOUR, MINUTE

if TYPE_CHECKING:
    from river.drift import ADWIN

WINDOW = 10 * MINUTE
FIRST_MODEL_AFTER = 1.5 * DAY  # of readings from mature series
GROWTH = 3  # times the history of the last training
LOOK_BACK = 28 * DAY  # the trainer reads no further back
SHORTEST_PAUSE, LONGEST_PAUSE = DAY, 112 * DAY
MEMORY = 2000  # windows


class Progress(Struct):
    total: float = 0.0  # residual in this window, in thousandths
    count: int = 0
    windows: list[float] = []  # all that ADWIN has been fed, so that it can be made again
    history: float = 0.0  # seconds in which mature series were heard
    hour_is_heard: bool = False
    asked_at: float = 0.0
    history_then: float = 0.0
    has_drifted: bool = False


class DriftWatch(Part[Progress]):
    """river's ADWIN watches how far the site's readings are outside their expected bands."""

    name = "drift"
    state_type = Progress

    def __init__(self) -> None:
        self.state = Progress()
        self.events = 0
        self._adwin: ADWIN | None = None

    def add(self, total: float, count: int) -> None:
        self.state.total += total
        self.state.count += count

    def tick(self, now: float, has_model: bool) -> TrainingRequest | None:
        state = self.state
        if now % WINDOW == 0 and state.count:
            self._close_window()
        if now % HOUR == 0 and state.hour_is_heard:
            state.history, state.hour_is_heard = state.history + HOUR, False
        if now % ASK_EVERY or state.history == state.history_then:
            return None
        # A model that has seen much of a site is seldom bettered.
        pause = min(max(SHORTEST_PAUSE, state.history / 2, state.history - LOOK_BACK), LONGEST_PAUSE)
        if state.history < FIRST_MODEL_AFTER or now - state.asked_at < pause:
            return None
        if not has_model:
            reason = "there is enough history for a first model"
        elif state.has_drifted:
            reason = "readings have drifted"
        elif state.history >= GROWTH * state.history_then and state.history_then < LOOK_BACK / GROWTH:
            reason = "the history has tripled"
        else:
            return None
        state.asked_at, state.history_then, state.has_drifted = now, state.history, False
        return TrainingRequest(RISK_JOB, now, reason)

    def _close_window(self) -> None:
        state = self.state
        if len(state.windows) >= MEMORY:
            state.windows, self._adwin = state.windows[MEMORY // 2 :], None
        adwin = self._adwin = self._adwin or _fed_adwin(state.windows)
        state.windows.append(state.total / state.count / 1000)
        state.total, state.count, state.hour_is_heard = 0.0, 0, True
        adwin.update(state.windows[-1])
        if adwin.drift_detected:
            state.has_drifted, state.windows, self._adwin = True, [], None
            self.events += 1


def _fed_adwin(values: list[float]) -> "ADWIN":
    from river.drift import ADWIN  # slow to import, and not needed while all series are learning

    adwin = ADWIN(clock=6)
    for value in values:
        adwin.update(value)
    return adwin
