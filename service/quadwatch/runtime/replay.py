"""The pipeline over recorded traffic, on the recording's clock."""

import logging
import time
from collections.abc import Iterable, Iterator

from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.events import Event, Tick
from quadwatch.domain.rows import Message, Rejection
from quadwatch.domain.times import HOUR, iso
from quadwatch.operations.models.jobs import JOBS, finish
from quadwatch.runtime.engine import Engine, Step
from quadwatch.store.database import REPLAYED, set_fact

log = logging.getLogger(__name__)

BATCH = 2_000
CHECKPOINT_EVENTS = 500_000


def replay(engine: Engine, items: Iterable[Message | Rejection], batch_size: int = BATCH) -> Iterator[Step]:
    """Training is asked for on the hour, and done before that hour's first message, whatever the batch size."""
    engine.db.execute("PRAGMA synchronous = NORMAL")  # the recording can be replayed after a power cut
    if step := engine.reconcile():
        engine.commit(step)
    batch: list[Message | Rejection | Event] = []
    stored_until, next_hour = engine.pipeline.state.now, 0.0
    for item in items:
        if isinstance(item, Message) and item.received >= next_hour:
            if not next_hour:
                _begin(engine, item.received, stored_until)
            next_hour = (item.received // HOUR + 1) * HOUR
            yield _commit(engine, [*batch, Tick(item.received)])
            yield from _train(engine)
            batch = []
        batch.append(item)
        if len(batch) >= batch_size:
            yield _commit(engine, batch)
            batch = []
    yield _commit(engine, batch)
    yield from _train(engine)
    engine.checkpoint()


def _begin(engine: Engine, first: float, stored_until: float) -> None:
    if first < stored_until:
        raise QuadwatchError(
            f"the recording starts at {iso(first)}, but the data folder already reaches {iso(stored_until)}; "
            "replay into an empty folder, with all the files at once"
        )
    set_fact(engine.db, REPLAYED, "yes")


def _commit(engine: Engine, items: list[Message | Rejection | Event]) -> Step:
    step = engine.process(items)
    engine.commit(step)
    if engine.unsaved_events >= CHECKPOINT_EVENTS:
        engine.checkpoint()
    return step


def _train(engine: Engine) -> Iterator[Step]:
    for request in engine.pipeline.models.waiting:
        engine.checkpoint()
        began = time.monotonic()
        result = JOBS[request.job].run(engine.db, engine.settings, request)
        log.info("Training took %.1f s", time.monotonic() - began)
        yield _commit(engine, [finish(engine.db, request, result, engine.pipeline.state.now)])
