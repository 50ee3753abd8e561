"""Teaches numeric series again from their stored history, a little at a time, while the gateway runs.

Until its turn a series is "learning": it is stored and meets its hard limits, and is not judged otherwise. Who is
still waiting is saved in each checkpoint beside the bank, so a restart goes on from there.
"""

import logging
from collections.abc import Collection, Iterator, Sequence
from typing import cast

import numpy as np
from msgspec import Struct

from quadwatch.detect.numeric.relearning import ShadowState
from quadwatch.domain.arrays import HISTORY, Array
from quadwatch.domain.devices import Device
from quadwatch.domain.parts import Part
from quadwatch.domain.times import DAY
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.risk.readings import Readings
from quadwatch.store import history, series
from quadwatch.store.database import Database

log = logging.getLogger(__name__)

LOOK_BACK = 35 * DAY  # from a series' last reading; the kernel remembers less than this
SERIES_TOGETHER = 1_024  # they share one pass over the readings that are not saved yet
CHUNK_COST = 200  # opening a chunk or naming a series takes as long as teaching this many readings
REPORTS = 10  # lines of progress in the log


class Backlog(Struct):
    waiting: dict[str, float] = {}  # each device's `first_seen` by its name, the most urgent first
    total: int = 0  # devices; 0 when there is nothing to relearn


class Relearning(Part[Backlog]):
    name, state_type = "relearning", Backlog

    @property
    def progress(self) -> tuple[int, int]:
        """The devices that are done, and all that are to be. Any thread may ask."""
        return self.state.total - len(self.state.waiting), self.state.total

    def begin(self, devices: Collection[Device], urgent: Collection[str]) -> None:
        """Apart from the urgent, they go by their indexes, since neighbours share the history's chunks."""
        turns = sorted(
            (device.name not in urgent, index, device.name, device.first_seen)
            for device in devices
            if (index := max([-1, *device.series.values(), *device.commanded.values()])) >= 0
        )
        self.state = Backlog({name: first_seen for _, _, name, first_seen in turns}, len(turns))

    def steps(self, db: Database, pipeline: Pipeline, unsaved: list[Array]) -> Iterator[int]:
        """Gives the work of each step, in readings. `unsaved` is the history since the checkpoint, kept up to date."""
        state, reported = self.state, -1
        group: list[series.Series] = []
        names: list[str] = []
        for name in list(state.waiting):
            own = [each for each in series.find(db, name) if each.number is not None]
            group += own
            names.append(name)
            if len(group) >= SERIES_TOGETHER or len(names) == len(state.waiting):
                done, total = self.progress
                if done * REPORTS // total > reported:
                    reported = done * REPORTS // total
                    log.info("Relearning from the stored history: %d of %d devices done", done, total)
                yield from self._teach(db, pipeline, group, unsaved)
                for taught in names:
                    del state.waiting[taught]
                group, names = [], []
            yield CHUNK_COST
        if state.total:
            log.info("Relearning is done: %d devices", state.total)
            state.total = 0

    def _teach(
        self, db: Database, pipeline: Pipeline, group: Sequence[series.Series], unsaved: list[Array]
    ) -> Iterator[int]:
        if not (own := self._still_there(pipeline, group)):
            return
        recognise = cast(Readings, pipeline.parts[Readings.name]).recognise
        for each in own.values():  # what a series is decides how it learns
            recognise(pipeline.registry.devices[each.device], each.attribute)
        shadow_state = ShadowState(pipeline.bank, {index: each.first for index, each in own.items()})
        since: dict[int, float] = {}
        for index, each in own.items():
            shard, start = index // history.SERIES_PER_SHARD, max(each.first, each.last - LOOK_BACK)
            since[shard] = min(start, since.get(shard, start))
        taught = 0
        while taught < (end := history.end(db)):  # a checkpoint may add to it between two steps
            for shard, start in since.items():
                for readings in history.pieces(db, shard, start, taught, end):
                    shadow_state.teach(readings)
                    yield CHUNK_COST + len(readings)
            taught = end
        recent = np.frombuffer(b"".join([batch.view(np.uint8).data for batch in unsaved]), HISTORY)
        shadow_state.teach(recent)
        shadow_state.take_over(list(self._still_there(pipeline, group)))

    def _still_there(self, pipeline: Pipeline, group: Sequence[series.Series]) -> dict[int, series.Series]:
        """By index. A device may have been forgotten meanwhile, and its indexes given to others."""
        found = {}
        for each in group:
            device = pipeline.registry.devices.get(each.device)
            if device and device.first_seen == self.state.waiting[each.device]:
                index = (device.commanded if each.is_command else device.series).get(each.attribute, -1)
                if index == each.number:
                    found[index] = each
        return found
