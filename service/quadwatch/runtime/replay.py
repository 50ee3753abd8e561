"""The pipeline over recorded traffic, on the recording's clock."""

import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.events import Entry, Event, Tick
from quadwatch.domain.models import ASK_EVERY
from quadwatch.domain.rows import Message, Rejection
from quadwatch.domain.times import iso
from quadwatch.operations.models.jobs import JOBS, finish
from quadwatch.pipeline.output import Output
from quadwatch.runtime.bookmark import Bookmark
from quadwatch.runtime.engine import Engine, Step
from quadwatch.store import incidents
from quadwatch.store import log as activity_log
from quadwatch.store.database import REPLAYED, set_fact

log = logging.getLogger(__name__)

BATCH = 2_000
CHECKPOINT_EVENTS = 500_000


Item = Message | Rejection | Event


def replay(engine: Engine, items: Iterable[Message | Rejection], batch_size: int = BATCH) -> Iterator[Step]:
    """If the same items were being replayed into this folder before, it goes on where that stopped."""
    left, rest = Bookmark.left_in(engine.db), iter(items)
    player = Player(engine, batch_size)
    if left:
        _skip(rest, left)
        log.info("Going on with an interrupted replay, after its first %d messages", left.items)
        yield from _stored_steps(engine, left)
    player.bookmark = left or Bookmark(activity_log.end(engine.db), engine.pipeline.state.now)
    yield from player.play(rest)
    yield from player.finish()


class Player:
    """A training is done before the first message after it was asked for, whatever the batch size."""

    def __init__(self, engine: Engine, batch_size: int = BATCH) -> None:
        engine.db.execute("PRAGMA synchronous = NORMAL")  # the recording can be replayed after a power cut
        if step := engine.reconcile():
            engine.commit(step)
        engine.relearn()
        self.bookmark: Bookmark | None = None  # for a replay that can be run again
        self._engine, self._batch_size, self._next_pause = engine, batch_size, 0.0

    def play(self, items: Iterable[Item]) -> Iterator[Step]:
        """It may be called again with later items."""
        batch: list[Item] = []
        next_pause, batch_size = self._next_pause, self._batch_size
        for item in items:
            when = item.received if isinstance(item, (Message, Rejection)) else item.time
            if when >= next_pause and isinstance(item, (Message, Entry)):
                if not next_pause:
                    self._begin(when)
                self._next_pause = next_pause = (when // ASK_EVERY + 1) * ASK_EVERY
                yield self._commit(batch, [Tick(when)])
                yield from self._train()
                batch = []
            batch.append(item)
            if len(batch) >= batch_size:
                yield self._commit(batch)
                batch = []
        yield self._commit(batch)

    def finish(self) -> Iterator[Step]:
        """Leave the folder ready for a live gateway."""
        yield from self._train()
        self._engine.checkpoint()
        Bookmark.remove(self._engine.db)

    def _begin(self, first: float) -> None:
        engine = self._engine
        if first < (stored_until := self.bookmark.since if self.bookmark else engine.pipeline.state.now):
            raise QuadwatchError(
                f"the recording starts at {iso(first)}, but the data folder already reaches {iso(stored_until)}; "
                "replay into an empty folder, with all the files at once"
            )
        if not (self.bookmark and self.bookmark.items):
            Bookmark.remove(engine.db)
        set_fact(engine.db, REPLAYED, "yes")

    def _commit(self, items: Sequence[Item], events: Sequence[Event] = ()) -> Step:
        engine, bookmark = self._engine, self.bookmark
        if bookmark:
            bookmark.advance(items)
        step = engine.process([*items, *events])
        engine.commit(step, bookmark.save if bookmark and self._next_pause else None)
        if engine.unsaved_events >= CHECKPOINT_EVENTS:
            engine.checkpoint()
        return step

    def _train(self) -> Iterator[Step]:
        engine = self._engine
        engine.relearn()
        for request in engine.pipeline.models.waiting:
            engine.checkpoint()
            began = time.monotonic()
            result = JOBS[request.job].run(engine.db, engine.settings, request)
            log.info("Training took %.1f s", time.monotonic() - began)
            yield self._commit([], [finish(engine.db, request, result, engine.pipeline.state.now)])


def _skip(items: Iterator[Message | Rejection], left: Bookmark) -> None:
    seen, done = Bookmark(left.log_start, left.since), islice(items, left.items)
    while batch := list(islice(done, BATCH)):
        seen.advance(batch)
    if seen != left:
        raise QuadwatchError(
            "the data folder holds an interrupted replay of other files, or with other options; "
            "run that one again, or replay into an empty folder"
        )


def _stored_steps(engine: Engine, left: Bookmark) -> Iterator[Step]:
    """What the interrupted replay gave: its rows, and the latest revision of each incident."""
    for events in activity_log.pages(engine.db, left.log_start):
        yield Step(Output(events, rows=sum(len(event.rows) for event in events if isinstance(event, Entry))))
    told = [incident for incident in incidents.since(engine.db, left.since) if incident.updated_at > left.since]
    yield Step(Output(incidents=sorted(told, key=lambda incident: incident.updated_at)), left.items)
