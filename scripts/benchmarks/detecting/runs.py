"""Runs the product over messages."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from heapq import merge
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from quadwatch.domain.events import Entry, TrainingEnded
from quadwatch.domain.incidents import Incident
from quadwatch.domain.rows import Message
from quadwatch.ingest.decoders.decoder import Decoder
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.runtime.engine import Engine
from quadwatch.runtime.replay import replay
from quadwatch.settings import Settings
from quadwatch.store import models


@dataclass
class Run:
    revisions: list[Incident] = field(default_factory=list)
    promotions: list[TrainingEnded] = field(default_factory=list)
    artifacts: dict[str, bytes] = field(default_factory=dict)


def learning(messages: Sequence[Message], **settings: Any) -> Run:
    """As `quadwatch replay` does it, training included."""
    run = Run()
    with TemporaryDirectory() as folder, closing(Engine(Settings(data_dir=Path(folder), **settings))) as engine:
        for step in replay(engine, messages):
            run.revisions += step.output.incidents
            for event in step.output.events:
                if isinstance(event, TrainingEnded) and event.model:
                    run.promotions.append(event)
                    run.artifacts[event.model] = models.artifact(engine.db, event.model)
    return run


def with_models_of(trained: Run, messages: Sequence[Message], **options: Any) -> Run:
    """Each model of an earlier run takes over at the time when it did there."""
    settings, run = Settings(**options), Run()
    decoder, pipeline = Decoder(settings), Pipeline(settings, trained.artifacts.__getitem__)
    entries = (entry for decoded in map(decoder.decode, messages) if isinstance(decoded, list) for entry in decoded)
    events = merge(trained.promotions, entries, key=lambda event: event.time)
    while batch := list[Entry | TrainingEnded](islice(events, 5_000)):
        run.revisions += pipeline.process(batch).incidents
    return run
