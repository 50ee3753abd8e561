"""Gives the pipeline as it was at the last checkpoint, or as near to that as the store allows.

Theory of operation

1. A damaged or missing checkpoint gives way to the older one. The log after that is never trimmed.
2. With no checkpoint left, a short and whole log is run again from its start, which gives the same state.
3. Otherwise each part that is lost is salvaged, and the others are loaded as they are:
   - the devices and their series come from the table of series;
   - the numeric series keep their indexes, and relearn from the history in the background (`relearning.py`);
   - the open incidents come from their table (`Engine.reconcile`);
   - any other part comes from a replay: a pipeline of its own, which is given all that operators decided, all
     claims, and on a small site the last stretch of the log.

So the time that a start takes does not grow with the log.
"""

import gc
import logging
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from math import inf
from pathlib import Path

from quadwatch.detect.numeric.bank import Bank
from quadwatch.detect.numeric.relearning import reserve
from quadwatch.domain.commands import ForgetDevice
from quadwatch.domain.events import Entry, Event, Tick
from quadwatch.domain.times import DAY
from quadwatch.incidents.tracker import Tracker
from quadwatch.inventory.registry import Registry
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.risk.readings import Readings
from quadwatch.runtime.relearning import Relearning
from quadwatch.store import checkpoints, incidents, log, log_search, series
from quadwatch.store.database import Database, fact, folder_of

logger = logging.getLogger(__name__)

SHORT_LOG = 200_000  # events, a few seconds of work
REPLAYED_EVENTS, REPLAYED_TIME, REPLAYED_BYTES = 200_000, 35 * DAY, 10_000_000  # whichever is least
# With more series, that stretch holds too few of each device's messages to teach anything, and is slow to set up.
MOST_SERIES_REPLAYED = 20_000
BATCH = 2_000
_NOT_REPLAYED = {Registry.name, Bank.name, Tracker.name, Readings.name, Relearning.name}


@dataclass(frozen=True)
class Loaded:
    pipeline: Pipeline
    relearning: Relearning
    is_salvaged: bool = False  # it differs from its checkpoint, so it needs a new one


def load(db: Database, new_pipeline: Callable[[], Pipeline]) -> Loaded:
    """The pipeline that is given is the last that was made. The log after the newest checkpoint is still to be run."""
    positions = checkpoints.positions(db)
    for at in positions:
        source, pipeline, relearning = checkpoints.path(folder_of(db), at), new_pipeline(), Relearning()
        try:
            lost = checkpoints.load(source, pipeline, [*pipeline.parts.values(), relearning])
        except checkpoints.Unusable as error:
            logger.warning("The saved state cannot be used: %s. Rebuilding it from what else is stored.", error)
            continue
        _forget(db, positions[: positions.index(at)])
        if not lost:
            return Loaded(pipeline, relearning)
        for name, why in lost.items():
            logger.warning("The saved state of %r does not fit this version (%s). Learning it again.", name, why)
        del pipeline
        return _salvage(db, new_pipeline, source, lost.keys())
    is_short = log.end(db) <= SHORT_LOG and not fact(db, log.TRIMMED)
    if positions and series.has_any(db) and not is_short:
        return _salvage(db, new_pipeline, None, new_pipeline().parts.keys())
    _forget(db, positions)
    return Loaded(new_pipeline(), Relearning())


def _forget(db: Database, positions: Iterable[int]) -> None:
    """Their history stops counting, and comes back as the log is run again."""
    for at in positions:
        checkpoints.forget(db, at)


def _salvage(db: Database, new_pipeline: Callable[[], Pipeline], source: Path | None, lost: Collection[str]) -> Loaded:
    replayed = _replay(db, new_pipeline(), wanted) if (wanted := set(lost) - _NOT_REPLAYED) else {}
    gc.collect()
    pipeline, relearning = new_pipeline(), Relearning()
    must_relearn = any(name in lost for name in (Registry.name, Bank.name, Relearning.name))
    skipped = {Tracker.name, Readings.name, Registry.name}.intersection(lost)
    if must_relearn:
        skipped |= {Bank.name, Relearning.name}
    if Registry.name in lost:
        _seed(db, pipeline.registry)
    if source:  # some parts were lost only for want of the registry
        parts = [part for part in (*pipeline.parts.values(), relearning) if part.name not in skipped]
        lost = checkpoints.load(source, pipeline, parts).keys()
    for name, part in pipeline.parts.items():
        if name in lost and name in replayed:
            part.load(replayed[name])
    if must_relearn:
        devices = pipeline.registry.devices.values()
        reserve(pipeline.bank, devices)
        relearning.begin(devices, urgent={name for incident in incidents.since(db, inf) for name in incident.devices})
    return Loaded(pipeline, relearning, is_salvaged=True)


def _seed(db: Database, registry: Registry) -> None:
    devices, state = series.devices(db), registry.state
    registry.devices.update(devices)
    state.next_id = 1 + max((device.id for device in devices.values()), default=-1)
    state.series = state.changes = sum(len(device.series) for device in devices.values())


def _replay(db: Database, pipeline: Pipeline, wanted: Collection[str]) -> dict[str, bytes]:
    """The wanted parts' state, after the decisions of all time and the last stretch before the checkpoint."""
    logger.info("Learning from operators' decisions and the last messages")
    devices, end = pipeline.registry.devices, checkpoints.position(db)
    _seed(db, pipeline.registry)
    is_large = pipeline.registry.state.series > MOST_SERIES_REPLAYED
    if is_large:
        for device in devices.values():
            device.series, device.commanded = {}, {}
    reserve(pipeline.bank, devices.values())

    def fitted(events: Iterable[Event]) -> Iterator[Event]:
        """Every device must keep its id, since the parts' state is taken to another pipeline."""
        for event in events:
            if type(event) is Entry:
                if is_large:
                    yield Tick(event.time)
                elif (device := devices.get(event.device)) and event.time >= device.first_seen:
                    device.last_seen = min(device.last_seen, event.time)
                    yield event
            elif not (isinstance(event, ForgetDevice) and event.device in devices):
                yield event

    start = log_search.start_of_stretch(db, end, 0 if is_large else REPLAYED_EVENTS, REPLAYED_TIME, REPLAYED_BYTES)
    stretch = (event for page in log.pages(db, start, up_to=end) for event in page)
    events = fitted(chain(log_search.decisions(db, start), stretch))
    while batch := list(islice(events, BATCH)):
        pipeline.process(batch)
    return {name: part.dump() for name, part in pipeline.parts.items() if name in wanted}
