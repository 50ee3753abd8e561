"""Decides when a live gateway makes a checkpoint, and gives relearning its turns."""

import time

from quadwatch.runtime.engine import Engine

CHECKPOINT_EVERY, CHECKPOINT_RETRY = 1800.0, 30.0
CHECKPOINT_EVERY_WHILE_RELEARNING = 300.0
# These bound what a restart must run again. A larger state is written more rarely, so a message's share stays small.
CHECKPOINT_EVENTS, CHECKPOINT_EVENTS_PER_SERIES, MOST_EVENTS = 300_000, 7, 700_000
ROWS_PER_EVENT = 4  # so many rows cost as much to run again as one small message
RELEARNED_AT_ONCE = 40_000  # readings, about 30 ms of work


class Checkpointer:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._saved, self._may_save, self._is_wanted = engine, time.monotonic(), 0.0, False

    def request(self) -> None:
        self._is_wanted = not self._engine.is_saving

    def step(self) -> None:
        engine, now = self._engine, time.monotonic()
        most = events_between_checkpoints(engine.pipeline.registry.state.series)
        every = CHECKPOINT_EVERY_WHILE_RELEARNING if engine.relearning.state.total else CHECKPOINT_EVERY
        is_due = max(engine.unsaved_events, engine.unsaved_rows / ROWS_PER_EVENT) >= most or now - self._saved >= every
        try:
            if engine.is_saving:
                engine.continue_checkpoint()
            elif (is_due or self._is_wanted) and now >= self._may_save:
                self._saved, self._is_wanted = now, False
                engine.begin_checkpoint()
            elif now >= self._may_save:
                engine.relearn(RELEARNED_AT_ONCE)
        except Exception:
            self._may_save = now + CHECKPOINT_RETRY
            raise


def events_between_checkpoints(series: int) -> int:
    return max(CHECKPOINT_EVENTS, min(CHECKPOINT_EVENTS_PER_SERIES * series, MOST_EVENTS))
