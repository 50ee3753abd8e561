"""Decoder, pipeline and store together. `run`, `replay` and `demo` all drive this."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

from quadwatch.decoders.decoder import Decoder
from quadwatch.detectors.numeric.layout import Table
from quadwatch.domain.events import Event, ModelChange
from quadwatch.domain.models import TrainingRequest, TrainingResult
from quadwatch.domain.rows import Message, Rejection
from quadwatch.pipeline.pipeline import Output, Pipeline
from quadwatch.runtime.jobs import JOBS
from quadwatch.runtime.recorders import RECORDERS
from quadwatch.settings import Settings
from quadwatch.store import checkpoints, decoder_memory, history, incidents, log, models, rejections
from quadwatch.store.database import Database, open_for_writing, transaction

logger = logging.getLogger(__name__)

CHECKPOINT_EVENTS = 100_000  # bounds what a restart must run again


@dataclass
class Step:
    """One batch, processed in memory and not yet committed."""

    output: Output
    messages: int = 0
    rejections: list[Rejection] = field(default_factory=list)


class Engine:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.db = open_for_writing(settings.data_dir)
        self.decoder = Decoder(settings, decoder_memory.read(self.db))
        self.recent_history: list[Table] = []  # since the checkpoint
        self.unsaved_events = 0
        self.pipeline = self._restore()

    def process(self, items: Iterable[Message | Rejection | Event]) -> Step:
        events: list[Event] = []
        rejected: list[Rejection] = []
        messages, decode, is_traffic = 0, self.decoder.decode, self.decoder.is_traffic
        for item in items:
            if isinstance(item, Message):
                if is_traffic(item.topic):
                    messages += 1
                    decoded = decode(item)
                    if isinstance(decoded, list):
                        events += decoded
                    else:
                        rejected.append(decoded)
            elif isinstance(item, Rejection):
                messages += 1
                rejected.append(item)
            else:
                events.append(item)
        output = self._run(events)
        return Step(output, messages, rejected + output.rejections)

    def commit(self, step: Step, also: Callable[[Database, Output], None] | None = None) -> None:
        """Store a step whole or not at all. After a failure, call it again with the same step."""
        with transaction(self.db):
            log.append(self.db, step.output.events)
            decoder_memory.update(self.db, self.decoder.changes)
            rejections.add(self.db, step.rejections)
            for incident in step.output.incidents:
                incidents.save(self.db, incident)
            for record in (*RECORDERS, also) if also else RECORDERS:
                record(self.db, step.output)
        self.decoder.changes.clear()

    def checkpoint(self) -> None:
        """Call it only when every processed step is committed."""
        with transaction(self.db):
            history.append(self.db, self.recent_history)
            checkpoints.save(self.db, self.pipeline, log.end(self.db))
        self.recent_history, self.unsaved_events = [], 0

    def finish_training(self, request: TrainingRequest, result: TrainingResult, now: float) -> ModelChange:
        """Store a run, and return the event that tells the pipeline."""
        with transaction(self.db):
            name = models.add(self.db, JOBS[request.job].prefix, request, result)
        logger.info("Model %s %s: %s", name, result.outcome, result.reason)
        return ModelChange(now, request.job, name if result.outcome == "promoted" else None, result.reason)

    def close(self) -> None:
        self.db.close()

    def _run(self, events: list[Event]) -> Output:
        output = self.pipeline.process(events)
        self.recent_history += filter(len, output.history)
        self.unsaved_events += len(events)
        return output

    def _restore(self) -> Pipeline:
        fresh = partial(Pipeline, self.settings, partial(models.artifact, self.db))
        self.pipeline, position = fresh(), checkpoints.position(self.db)
        try:
            checkpoints.restore(self.db, self.pipeline)
        except checkpoints.Unusable as error:
            logger.warning("The saved state cannot be used: %s. Rebuilding it from the activity log.", error)
            self.pipeline, position = fresh(), 0
            history.clear(self.db)
        for events in log.pages(self.db, position):
            self._run(events)  # what these gave was committed with them
        return self.pipeline
