"""Decoder, pipeline and store together. `run`, `replay` and `demo` all drive this."""

import gc
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from math import inf

from msgspec.structs import replace

from quadwatch.domain.arrays import Array
from quadwatch.domain.events import Described, Entry, Event, Recalled, Rejected, Tick
from quadwatch.domain.operations import modules_named
from quadwatch.domain.rows import Message, Recall, Rejection
from quadwatch.ingest.decoders.decoder import Decoder
from quadwatch.operations.action import record_actions
from quadwatch.operations.audit.auditor import record_audit
from quadwatch.operations.labels.held_labels import record_held_labels
from quadwatch.operations.notify.acknowledgements import record_acknowledgements
from quadwatch.operations.reports.announcements import record_announcements
from quadwatch.operations.verdicts.service import record_verdicts
from quadwatch.pipeline.output import Output
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.runtime import backfill, recovery, saving
from quadwatch.runtime.relearning import Relearning
from quadwatch.settings import Settings
from quadwatch.store import checkpoints, decoder_memory, history, incidents, log, models, reasons, rejections
from quadwatch.store.database import Database, open_for_writing, transaction
from quadwatch.store.failures import explained, is_damage, may_pass
from quadwatch.store.folder import Lock

logger = logging.getLogger(__name__)

LONG_REBUILD = 1_000_000  # events
RELEARNED_AT_START = 2_000_000  # readings, a second or two of work: all of a small site
MAX_CULPRITS = 3  # each costs a reload

CommitHook = Callable[[Database, Output], None]  # stores more in a batch's transaction, and may be called again


@dataclass
class Step:
    """One batch, processed in memory and not yet committed."""

    output: Output
    messages: int = 0
    rejections: list[Rejection] = field(default_factory=list)


class Engine:
    decoder: Decoder
    pipeline: Pipeline
    recent_history: list[Array]  # since the checkpoint
    relearning: Relearning
    unsaved_events: int
    unsaved_rows: int
    _teaching: Iterator[int]

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.hooks: list[CommitHook] = [record_actions, record_verdicts, record_held_labels, record_audit]
        self.hooks += record_announcements, record_acknowledgements
        self._saving: saving.Steps | None = None
        with ExitStack() as stack, explained(settings.data_dir):
            stack.enter_context(closing(Lock(settings.data_dir)))
            self.db = stack.enter_context(closing(open_for_writing(settings.data_dir)))
            self.reload()
            self._opened = stack.pop_all()

    def reload(self) -> None:
        """Forget what is in memory, and take the state from the checkpoint and the log."""
        self._cancel_checkpoint()
        self.decoder = Decoder(self.settings, decoder_memory.read(self.db))
        self.recent_history, self.unsaved_events, self.unsaved_rows = [], 0, 0
        self._take(self._new_pipeline(), Relearning())  # or a large site would be in memory twice
        with _collector_paused():
            loaded = recovery.load(self.db, self._new_pipeline)
        self._take(loaded.pipeline, loaded.relearning)
        self._is_salvaged = loaded.is_salvaged
        self.pipeline.resume()
        for leftover in checkpoints.leftovers(self.db):
            leftover.unlink()
        self.relearn(RELEARNED_AT_START)
        self._run_log_again()

    def reconfigure(self, settings: Settings) -> None:
        """Between batches: go on as a restart with these settings would, or else raise and keep the old ones."""
        self.checkpoint()
        old, self.settings = self.settings, settings
        try:
            self.reload()
        except Exception:
            self.settings = old
            self.reload()
            raise

    def relearn(self, most_readings: float = inf) -> None:
        """Go on teaching new rules, and series whose state was lost. Call it between batches."""
        try:
            for count in self._teaching:
                if (most_readings := most_readings - count) <= 0:
                    return
        except Exception:
            self._teaching = self._lessons()
            raise
        if self.pipeline.detectors.rules.state.unfilled:  # a correction has added to them
            self._teaching = self._lessons()
            self.relearn(most_readings)

    @property
    def is_relearning(self) -> bool:
        return bool(self.relearning.state.total or self.pipeline.detectors.rules.state.unfilled)

    def _lessons(self) -> Iterator[int]:
        yield from self.relearning.steps(self.db, self.pipeline, self.recent_history)
        yield from backfill.steps(self.db, self.pipeline, self.recent_history)

    def process(self, items: Iterable[Message | Rejection | Event], most_refreshed: float = inf) -> Step:
        events: list[Event] = []
        rejected: list[Rejection] = []
        messages, decode, is_traffic = 0, self.decoder.decode, self.decoder.is_traffic
        claims = self.decoder.claims
        for item in items:
            if isinstance(item, Message):
                if is_traffic(item.topic):
                    messages += type(item) is not Recall
                    decoded = decode(item)
                    if claims:
                        events.append(Described(item.received, claims.copy()))
                        claims.clear()
                    if type(item) is Recall:
                        events += _recalled(decoded) if isinstance(decoded, list) else ()
                    elif isinstance(decoded, list):
                        if item.limits_only:
                            decoded = [replace(entry, limits_only=True) for entry in decoded]
                        events += decoded
                    else:
                        rejected.append(decoded)
                        if not item.retain:
                            events.append(Rejected(decoded.received, decoded.topic, decoded.reason))
                else:
                    events += self.decoder.broker_entries(item)
            elif isinstance(item, Rejection):
                messages += 1
                rejected.append(item)
            else:
                events.append(item)
        output = self._run(events, most_refreshed)
        output.retained_wanted += self._unread_alarms()
        return Step(output, messages, rejected + output.rejections)

    def _unread_alarms(self) -> list[str]:
        """The topics of series that were heard before a discovery message said that they are alarms."""
        inventory, devices, described = (
            self.pipeline.inventory,
            self.pipeline.registry.devices,
            self.decoder.state_topics,
        )
        topics = [
            topic
            for (device, attribute), topic in described.items()
            if (device in inventory.state.retained or device in devices) and inventory.flag(device, attribute)
        ]
        described.clear()
        return topics

    def commit(self, step: Step, also: Callable[[Database], None] | None = None) -> None:
        """Store a step whole or not at all. After a failure, call it again with the same step."""
        with transaction(self.db):
            self._store(step)
            if also:
                also(self.db)
        self.decoder.changes.clear()

    def culprits(self, items: Sequence[Message | Rejection | Event]) -> list[int]:
        """The places of the items that cannot be processed and stored. It leaves memory and the store as they were."""
        found = []
        for place, item in enumerate(items):
            self.db.execute("BEGIN IMMEDIATE")
            try:
                self._store(self.process([item]))
            except Exception as error:
                if not (may_pass(error) or is_damage(error)):
                    found.append(place)
                    self.db.rollback()
                    self.reload()  # or what it left behind would make the next ones fail
                    if len(found) >= MAX_CULPRITS:
                        return found
            finally:
                self.db.rollback()
        self.reload()
        return found

    def checkpoint(self) -> None:
        """Call it only when every processed step is committed."""
        self._cancel_checkpoint()
        list(self._save(in_child=False))

    def begin_checkpoint(self) -> None:
        """The same without a pause: call `continue_checkpoint` between batches while `is_saving`."""
        self._saving = self._save(in_child=True)
        self.continue_checkpoint()

    def continue_checkpoint(self) -> None:
        steps, self._saving = self._saving, None
        for _ in steps or ():
            self._saving = steps
            break

    @property
    def is_saving(self) -> bool:
        return self._saving is not None

    def reconcile(self) -> Step | None:
        """Make the pipeline agree with the stored incidents. If that gives a step, commit it and make a checkpoint."""
        revisions = self.pipeline.tracker.reconcile(incidents.since(self.db, inf), self.pipeline.state.now)
        self.pipeline.resume()
        if revisions is None and not self._is_salvaged:
            return None
        self._is_salvaged = False
        step = self.process([Tick(self.pipeline.state.now)])  # a checkpoint needs a position of its own
        step.output.incidents[:0] = revisions or ()
        return step

    def close(self) -> None:
        self._cancel_checkpoint()
        self._opened.close()

    def _store(self, step: Step) -> None:
        log.append(self.db, step.output.events)
        decoder_memory.update(self.db, self.decoder.changes)
        rejections.add(self.db, step.rejections)
        reasons.add(self.db, step.output.reasons)
        for incident in (*step.output.incidents, *step.output.refreshed):
            incidents.save(self.db, incident)
        for hook in self.hooks:
            hook(self.db, step.output)

    def _save(self, in_child: bool, keep_history: bool = False) -> saving.Steps:
        readings, events, rows = list(self.recent_history), self.unsaved_events, self.unsaved_rows
        if not keep_history:
            history.drop_unfinished(self.db)
        yield from saving.save(self.db, self.pipeline, self.relearning, readings, in_child)
        del self.recent_history[: len(readings)]
        self.unsaved_events -= events
        self.unsaved_rows -= rows

    def _cancel_checkpoint(self) -> None:
        if self._saving:
            self._saving.close()
            self._saving = None

    def _run(self, events: list[Event], most_refreshed: float = inf) -> Output:
        output = self.pipeline.process(events, most_refreshed)
        self.recent_history += filter(len, output.history)
        self.unsaved_events += len(events)
        self.unsaved_rows += output.rows
        return output

    def _run_log_again(self) -> None:
        """What its events gave was committed with them. A long log's history would not fit in memory."""
        db, stretches = self.db, 0
        for events in log.pages(db, checkpoints.position(db)):
            self._run(events)
            if self.unsaved_events >= (stretches + 1) * LONG_REBUILD:
                logger.info("Rebuilding: %d events done", self.unsaved_events)
                if not stretches:
                    self.relearn()  # it could not see history that is written and does not count yet
                    history.drop_unfinished(db)
                list(saving.write_history(db, self.recent_history))
                self.recent_history.clear()
                stretches += 1
        if stretches:
            list(self._save(in_child=False, keep_history=True))

    def _new_pipeline(self) -> Pipeline:
        reviewers = [module.REVIEWER() for module in modules_named("reviewer")]
        return Pipeline(self.settings, partial(models.artifact, self.db), reviewers)

    def _take(self, pipeline: Pipeline, relearning: Relearning) -> None:
        self.pipeline, self.relearning = pipeline, relearning
        self._teaching = self._lessons()


def _recalled(entries: list[Entry]) -> Iterator[Recalled]:
    for entry in entries:
        if rows := [row for row in entry.rows if type(row.value) is not float]:  # which is never an alarm
            yield Recalled(entry.time, replace(entry, rows=rows))


@contextmanager
def _collector_paused() -> Iterator[None]:
    """It would walk the growing state again and again. A live gateway has frozen the old state, which must go first."""
    was_frozen = gc.get_freeze_count()
    if was_frozen:
        gc.unfreeze()
        gc.collect()
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
        if was_frozen:
            gc.freeze()
